"""The search for prompts on which several files disagree about tokens that stay likely.

Every file runs every generation, one file in memory at a time. Each generation extends the tails
of the probes that best separate the hardest pairs of files so far.
"""

import random
import time
from collections.abc import Callable, Sequence
from itertools import zip_longest

import numpy as np
from scipy.special import softmax

from thatsmine.arrays import Floats, Ints
from thatsmine.probes.columns import likeliest_tokens
from thatsmine.probes.separation import Separation
from thatsmine.probes.tails import TailedRequest, choose_requests, grown
from thatsmine.probes.voice import OpenVoice

COLUMNS = 1024  # of each file
COMPARED_COLUMNS = 64
SHARPNESS = 1.25  # hosts usually run cooler than temperature 1, and truncate
DEEPEST = -12.0
NOISE = 0.13  # a gap in one logit that is not worth having
STARTS_PER_FAMILY = 3
GENERATIONS = 8
CHILDREN = 8
# How many probes are chosen as if so many of the commonest tokens were banned, in case they are.
PARENTS = {0: 12, 3: 1, 8: 1}
KEPT = {0: 44, 2: 14, 8: 14}
TABULATING = 240  # what tabulating the kept probes costs, in probes of the search
USUAL_SECONDS = 70.0
USUAL_EVALUATIONS = 800  # slow files are given the time for this many


def search_lineup(
    voices: Sequence[OpenVoice],
    rng: random.Random,
    report: Callable[[float], object],
    seconds: float | None = None,
    own_requests: Sequence[str] = (),
) -> tuple[list[TailedRequest], list[bytes]]:
    """Probes, the most useful first, and every file's likeliest tokens."""
    began = time.monotonic()
    requests = choose_requests(rng, own_requests)
    pieces = _likeliest_pieces(voices, requests)
    seconds_each = (time.monotonic() - began) / len(requests)
    deadline = began + (seconds or max(USUAL_SECONDS, USUAL_EVALUATIONS * seconds_each))

    def affordable() -> float:
        return (deadline - time.monotonic()) / seconds_each - TABULATING

    starts = int(np.clip(affordable() / 3 / len(requests), 1, STARTS_PER_FAMILY))
    new = [
        TailedRequest(family, request, grown("", rng, 1 + start))
        for family, request in enumerate(requests)
        for start in range(starts)
    ]
    probes: list[TailedRequest] = []
    logits = np.empty((len(voices), 0, len(pieces)), np.float32)
    for generation in range(GENERATIONS + 1):
        started = time.monotonic()
        rows: list[Floats] = []
        new = [probe for probe in dict.fromkeys(new) if probe not in probes]
        for open_voice in voices:
            report((generation + len(rows) / len(voices)) / (GENERATIONS + 1))
            with open_voice() as voice:
                rows.append(voice.logits_by_text([probe.text for probe in new], pieces))
        probes += new
        logits = np.concatenate([logits, np.stack(rows)], axis=1)
        seconds_each = (time.monotonic() - started) / len(new)
        children = min(int(affordable() / sum(PARENTS.values())), CHILDREN)
        if children < 2:
            break
        new = [
            TailedRequest(p.family, p.request, grown(p.tail, rng, rng.randint(1, 3)))
            for p in (probes[index] for index in _best(probes, logits, PARENTS, each=2))
            for _ in range(children)
        ]
    return [probes[index] for index in _best(probes, logits, KEPT, each=4)], pieces


def _likeliest_pieces(voices: Sequence[OpenVoice], requests: list[str]) -> list[bytes]:
    rankings = []
    for open_voice in voices:
        with open_voice() as voice:
            tokens = likeliest_tokens(voice.model, voice.prompts(requests), COLUMNS)
            rankings.append([voice.model.vocabulary.pieces[token] for token in tokens])
    return list(dict.fromkeys(piece for rank in zip_longest(*rankings) for piece in rank if piece))


def _best(probes: list[TailedRequest], logits: Floats, quotas: dict[int, int], each: int) -> Ints:
    families = np.array([probe.family for probe in probes])
    allowed, chosen = np.ones(len(probes), bool), []
    for banned, count in quotas.items():
        parts = [_separation(logits, served, banned) for served in range(len(logits))]
        chosen.append(Separation.joined(parts).choose(count, allowed, families, each))
        allowed[chosen[-1]] = False
    return np.concatenate(chosen)


def _separation(logits: Floats, served: int, banned: int) -> Separation:
    commonest = np.argsort(-softmax(logits[served], axis=1).sum(axis=0))
    layers = logits[:, :, commonest[banned : banned + COMPARED_COLUMNS]]
    layers = np.maximum(layers - layers.max(axis=2, keepdims=True), DEEPEST)
    own = layers[served]
    rivals = [(layer, NOISE) for file, layer in enumerate(layers) if file != served]
    return Separation.between(softmax(SHARPNESS * own, axis=1), own, rivals)
