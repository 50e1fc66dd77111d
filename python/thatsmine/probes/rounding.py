"""How far quantization moves the owner's logits, measured on the owner's own coarse copies."""

import re
from collections.abc import Collection

import numpy as np
from scipy.special import softmax

from thatsmine.arrays import Flags, Floats
from thatsmine.offsets import centred, distance, on_cycles, roughly_without_offsets
from thatsmine.probes.table import Rounding, rounded

REACH = 3.0  # nats below the top token, as far as llama.cpp's default min-p lets a host go
ARITHMETIC_ERROR = 0.25  # one quantized file on two machines differs by up to 0.15
UNMEASURED = Rounding(0.8, (0.5, 1))  # without copies: worse than any 4-bit copy that we measured
# A quantized owner's file has errors of its own, which copies made from it cannot reveal.
OWN_ERROR_FACTORS = {r"[IT]?Q[1-3]": 3.0, r"I?Q[45]|[A-Z]+FP4": 1.5}
COMMON_TOKENS = 256
PERSISTENCE = 0.5  # how much of a probe's roughness in these copies to expect in another


def measure_rounding(
    owner: Floats, copies: Collection[Floats], in_prompt: Flags, file_type: str
) -> Rounding:
    errors, slopes = [ARITHMETIC_ERROR], [1.0]
    for logits in copies:
        probes, columns = np.nonzero((logits > logits.max(axis=1)[:, None] - REACH) & ~in_prompt)
        kept = on_cycles(probes, columns)
        probes, columns = probes[kept], columns[kept]
        freedom = len(probes) - len(set(probes)) - len(set(columns))
        if freedom > 0:
            ours, copy = (
                roughly_without_offsets(probes, columns, values[probes, columns].astype(float))
                for values in (owner, logits)
            )
            errors.append(distance(ours, copy) / freedom**0.5)
            slopes.append(float(ours @ copy) / max(float(ours @ ours), 1e-9))
    found = Rounding(max(errors), (min(slopes), max(slopes))) if copies else UNMEASURED
    factor = next((f for kind, f in OWN_ERROR_FACTORS.items() if re.match(kind, file_type)), 1)
    return Rounding(factor * found.error, found.slopes)


def measure_roughness(owner: Floats, copies: Collection[Floats]) -> Floats:
    """Some prompts magnify rounding of every kind, and others hardly feel it."""
    owner = owner[:, :COMMON_TOKENS]
    weights = softmax(owner / 2, axis=1)
    squares = [
        (weights * centred(logits[:, :COMMON_TOKENS] - owner, weights) ** 2).sum(axis=1) + 1e-9
        for logits in copies
    ] or [np.ones(len(owner))]
    relative = np.mean([square / square.mean() for square in squares], axis=0)
    return rounded(np.sqrt(1 - PERSISTENCE + PERSISTENCE * relative))
