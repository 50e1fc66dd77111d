"""Invented models, for tests that need whole runs at once and do not judge the statistics."""

import numpy as np

from support.rehearsal import Host, Weights, like_llama_server
from thatsmine.model import Computation, Rendering
from thatsmine.probes.table import Origin, ProbeTable, Rounding, rounded

PROBES, FAMILIES, TOKENS = 96, 32, 24
WORDS = tuple(f"w{token}" for token in range(TOKENS))
_PLAIN = np.random.default_rng(0).normal(0, 0.5, (FAMILIES, TOKENS))[np.arange(PROBES) % FAMILIES]


def logits(model, error=0.0):
    """Models, which are numbers, share the plain logits and no quirk. `error` is quantization."""
    quirks = np.random.default_rng([1, model]).normal(0, 1.5, _PLAIN.shape)
    noise = np.random.default_rng([2, model, int(error * 100)]).normal(0, error, _PLAIN.shape)
    return rounded(_PLAIN + quirks + noise)


def table(model, name, *, rivals=None, copies=(0.1, 0.25), error=0.25, words=WORDS):
    nowhere = np.zeros(_PLAIN.shape, bool)
    return ProbeTable(
        origin=Origin(
            name=name,
            sha256=f"{model:064x}",
            shards={name: f"{model:064x}"},
            file_type="F16",
            rendering=Rendering(),
            computation=Computation("llama-cpp-python", "0.3.38", "CPU"),
        ),
        api="chat",
        rounding=Rounding(error),
        shown=words,
        token_ids=tuple(range(TOKENS)),
        texts=tuple(f"probe {probe}" for probe in range(PROBES)),
        families=np.arange(PROBES) % FAMILIES,
        searched=np.ones(PROBES, bool),
        prompt_tokens=np.ones(PROBES, int),
        roughness=np.ones(PROBES, np.float32),
        in_prompt=nowhere,
        echoes=nowhere,
        owner=logits(model),
        plain=rounded(_PLAIN),
        bare=rounded(_PLAIN),
        meaning=np.zeros(_PLAIN.shape, np.float32),
        copies={f"Q{size}": logits(model, size) for size in copies},
        rivals={rival: logits(number) for rival, number in (rivals or {}).items()},
    )


def host(model, error=0.0, words=WORDS, **settings):
    texts, pieces = [f"probe {probe}" for probe in range(PROBES)], [w.encode() for w in words]
    weights = Weights(texts, pieces, logits(model, error), [[-1]] * PROBES)
    return Host(weights, like_llama_server(**settings), np.random.default_rng(3))
