"""From prompts' hits to the evidence on the share kept, beside the formulas in plain NumPy."""

import random
from collections.abc import Sequence
from functools import partial

import numpy as np

from thatsmine.auditing.rules import OTHERS_KEEP
from thatsmine.benchmarking.contest import Contest, Contests, Setup
from thatsmine.benchmarking.plain_evidence import plain_log_evidence
from thatsmine.evidence.kept import Look
from thatsmine.options import USUAL_DRAWS
from thatsmine.probes.pool import PROBES, ROUND, TWINS

DRAWS = USUAL_DRAWS["audit"]
HIT_RATE = 0.8

Round = tuple[list[int], list[int]]
"""Whether each probe of a conversation hit, and each twin."""


def match_evidence(setup: Setup, rng: random.Random) -> Contests:
    def timed(rounds: list[Round], *, ours: bool) -> int:
        return ROUND * len((accumulate if ours else accumulate_plainly)(rounds))

    while True:
        rounds = rounds_of(DRAWS, rng)
        note = f"{ROUND * len(rounds):,} draws, judged after every {ROUND}"
        yield Contest(partial(timed, rounds, ours=True), partial(timed, rounds, ours=False), note)


def rounds_of(draws: int, rng: random.Random) -> list[Round]:
    def hits(count: int) -> list[int]:
        return [int(rng.random() < HIT_RATE) for _ in range(count)]

    return [(hits(PROBES), hits(TWINS)) for _ in range(draws // ROUND)]


def accumulate(rounds: Sequence[Round]) -> list[float]:
    """The evidence for `match` after each round."""
    look, trace = Look(1), []
    for probes, twins in rounds:
        look.probes.add(probes, [1] * PROBES)
        look.twins.add(twins, [1] * TWINS)
        trace.append(look.log_evidence(OTHERS_KEEP, above=True))
    return trace


def accumulate_plainly(rounds: Sequence[Round]) -> list[float]:
    probes, twins = (np.array(side, float) for side in zip(*rounds, strict=True))
    return plain_log_evidence(probes, twins, OTHERS_KEEP)
