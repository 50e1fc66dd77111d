"""Invented models, for tests that need whole runs at once and do not judge the statistics."""

import numpy as np
from scipy.special import log_softmax

from support.rehearsal import Host, Weights, like_llama_server
from thatsmine.model import Computation, Rendering
from thatsmine.probes.pool import PROBES as PROBES_A_ROUND
from thatsmine.probes.pool import ROUND, Choice, Pool, Reference
from thatsmine.probes.table import Origin, ProbeTable, Rounding, rounded

PROBES, FAMILIES, TOKENS = 96, 32, 24
WORDS = tuple(f"w{token}" for token in range(TOKENS))
_PLAIN = np.random.default_rng(0).normal(0, 0.5, (FAMILIES, TOKENS))[np.arange(PROBES) % FAMILIES]

LISTED, CHOICES = ("ant", "bee", "cow", "dog"), 16 * ROUND
PROMPTS = [("Pick one.", "ant", f"list {row}") for row in range(CHOICES)]
_IS_TWIN = np.arange(CHOICES) % ROUND >= PROBES_A_ROUND


def logits(model, error=0.0):
    """Models, which are numbers, share the plain logits and no quirk. `error` is quantization."""
    quirks = np.random.default_rng([1, model]).normal(0, 1.5, _PLAIN.shape)
    noise = np.random.default_rng([2, model, int(error * 100)]).normal(0, error, _PLAIN.shape)
    return rounded(_PLAIN + quirks + noise)


def _favourites(model):
    """Models with neighbouring numbers share exactly one in four."""
    rows = np.arange(CHOICES)
    return np.where(_IS_TWIN, 0, (rows + model * (rows // 4 + 1)) % 4)


def logprobs(model):
    """Each model has a favourite in each list, and all share it in a twin."""
    return log_softmax(3.0 * (_favourites(model)[:, None] == np.arange(4)), axis=1)


def origin(model, name, file_type="F16"):
    return Origin(
        name=name,
        sha256=f"{model:064x}",
        shards={name: f"{model:064x}"},
        file_type=file_type,
        rendering=Rendering(),
        computation=Computation("llama-cpp-python", "0.3.38", "CPU"),
    )


def table(model, name, *, error=0.1, words=WORDS, file_type="F16"):
    return ProbeTable(
        origin=origin(model, name, file_type),
        api="chat",
        rounding=Rounding(error),
        shown=words,
        token_ids=tuple(range(TOKENS)),
        texts=tuple(f"probe {probe}" for probe in range(PROBES)),
        families=np.arange(PROBES) % FAMILIES,
        prompt_tokens=np.ones(PROBES, int),
        in_prompt=np.zeros(_PLAIN.shape, bool),
        owner=logits(model),
    )


def pool(model, name, *, rivals=None, size=CHOICES, file_type="F16"):
    roles = [("owner", name, model), ("copy", "Its copy", model), ("control", "small", model + 101)]
    roles += [("rival", *rival) for rival in (rivals or {}).items()]
    found = np.stack([logprobs(number) for *_, number in roles], axis=1).round(2).tolist()
    choices = {
        row: Choice(
            prompt=PROMPTS[row],
            words=LISTED,
            aim=int(_favourites(model)[row]),
            twin=bool(_IS_TWIN[row]),
            prompt_tokens=1,
            logprobs=tuple(map(tuple, found[row])),
        )
        for row in range(size)
    }
    models = tuple(Reference(own, role, f"{number:064x}") for role, own, number in roles)
    return Pool(
        origin=origin(model, name, file_type), api="chat", models=models, size=size, choices=choices
    )


def audit_tables(model, name, *, words=WORDS, file_type="F16", **of_pool):
    settings = table(model, name, words=words, file_type=file_type)
    return [settings, pool(model, name, file_type=file_type, **of_pool)]


def weights(model, error=0.0, words=WORDS, listed=LISTED):
    texts = [*(f"probe {probe}" for probe in range(PROBES)), *PROMPTS]
    found = np.full((len(texts), TOKENS + len(listed)), -np.inf, np.float32)
    found[:PROBES, :TOKENS], found[PROBES:, TOKENS:] = logits(model, error), logprobs(model)
    return Weights(texts, [w.encode() for w in (*words, *listed)], found, [[-1]] * len(texts))


def host(model, error=0.0, words=WORDS, listed=LISTED, **settings):
    found = weights(model, error, words, listed)
    return Host(found, like_llama_server(**settings), np.random.default_rng(3))
