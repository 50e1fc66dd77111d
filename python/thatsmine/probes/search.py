"""The search for prompts on which the owner's model leaves the path that their meaning sets.

A family starts from one request. Its *plain* probes add a random tail of nonsense, and their mean
logits show what the request alone calls for. Its *searched* probes grow, a few pieces at a time,
the tail that takes the owner furthest from that. Another model follows the request, not the quirk.
"""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from thatsmine.arrays import Flags, Floats, Ints
from thatsmine.model import Model
from thatsmine.probes import phrases
from thatsmine.probes.table import stranger_logits

FAMILIES = len(phrases.REQUESTS)
PLAIN_PER_FAMILY = 4
STEPS = 7
CANDIDATES = 24  # tried for each family at each step; they share all but their last pieces
FEWEST_CANDIDATES = 4
RUNNERS_UP_FROM = 4  # the step from which the second best candidate is kept too
PIECES_PER_STEP = 2
COLUMNS = 512  # the tokens whose logits steer the search
USUAL_SECONDS = 45.0
USUAL_EVALUATIONS = 4000  # a slow model is given the time for this many
SHARPNESS = 1.25  # hosts usually run cooler than temperature 1, and truncate
LARGEST_SURPRISE = 5.0  # beyond this many nats, a token is no more telling


@dataclass(frozen=True, slots=True)
class Probe:
    family: int
    request: str
    tail: str
    searched: bool

    @property
    def text(self) -> str:
        return self.request + self.tail


def search(
    model: Model,
    api: str,
    rng: random.Random,
    report: Callable[[float], object],
    seconds: float | None = None,
    own_requests: Sequence[str] = (),
) -> list[Probe]:
    """Probes for `model`, found in about `seconds`. `report` is told the share that is done."""
    began = time.monotonic()
    requests = _requests(rng, own_requests)

    def rendered(probes: list[Probe]) -> list[str]:
        return [model.render(framed(probe.text, api), api) for probe in probes]

    def evaluate(probes: list[Probe], step: int) -> Floats:
        logits = model.logits(
            rendered(probes),
            columns,
            lambda done, total: report((step + done / total) / (STEPS + 1)),
        )
        return logits.reshape(FAMILIES, -1, len(columns))

    found = [
        Probe(family, request, _grown("", rng, PIECES_PER_STEP * (1 + index)), searched=False)
        for family, request in enumerate(requests)
        for index in range(PLAIN_PER_FAMILY)
    ]
    columns = likeliest_tokens(model, rendered(found[::PLAIN_PER_FAMILY]), COLUMNS)
    started = time.monotonic()
    expected = evaluate(found, 0).mean(axis=1, keepdims=True)
    seconds_each = (time.monotonic() - started) / len(found)
    deadline = began + (seconds or max(USUAL_SECONDS, USUAL_EVALUATIONS * seconds_each))
    handicaps = _handicaps(expected, rng)

    tails = [""] * FAMILIES
    favoured = np.zeros((FAMILIES, len(columns)))
    for step in range(1, STEPS + 1):
        affordable = (deadline - time.monotonic()) / seconds_each / FAMILIES
        if step > 1 and affordable < FEWEST_CANDIDATES:
            break
        width = int(np.clip(affordable / (STEPS + 1 - step), FEWEST_CANDIDATES, CANDIDATES))
        candidates = [
            Probe(family, requests[family], _grown(tail, rng, PIECES_PER_STEP), searched=True)
            for family, tail in enumerate(tails)
            for _ in range(width)
        ]
        started = time.monotonic()
        logits = evaluate(candidates, step) + handicaps
        seconds_each = (time.monotonic() - started) / len(candidates)
        texts = [probe.text for probe in candidates]
        echoes = echo_mask(model, texts, columns).reshape(logits.shape)
        for family in range(FAMILIES):
            # A token that other families already lead on is worth less, so bans defeat few probes.
            worth = ~echoes[family] / np.sqrt(1 + favoured.sum(axis=0) - favoured[family])
            merit, gains = _merit(logits[family], expected[family] + handicaps[family], worth)
            best = np.argsort(-merit)[: 1 + (step >= RUNNERS_UP_FROM)]
            favoured[family] = gains[best[0]]
            tails[family] = candidates[family * width + best[0]].tail
            found += [candidates[family * width + index] for index in best]
    distinct: dict[str, Probe] = {}
    for probe in found:
        distinct.setdefault(probe.text, probe)
    return list(distinct.values())


def framed(text: str, api: str) -> str:
    """Raw prompts end alike, as chat prompts do, or their last word would decide the reply."""
    return text if api == "chat" else f"Q: {text}\nA:"


def likeliest_tokens(model: Model, prompts: Sequence[str], count: int) -> Ints:
    """The `count` tokens that a warm host would emit most often on these prompts."""
    count = min(count, len(model.vocabulary))
    ids, logits = model.top_logits(prompts, count)
    mass = np.bincount(ids.ravel(), softmax(logits / 1.5, axis=1).ravel(), len(model.vocabulary))
    return np.argsort(-mass, kind="stable")[:count]


def echo_mask(model: Model, texts: Sequence[str], columns: Ints) -> Flags:
    """Which tokens repeat each text. A template's words are the same for all, so they may stay."""
    return model.vocabulary.echo_mask(texts, [model.tokenize(text) for text in texts], columns)


def _merit(logits: Floats, expected: Floats, worth: Floats) -> tuple[Floats, Floats]:
    """How far each candidate's likely replies lead a stranger's, and which tokens lead."""
    log_p = log_softmax(SHARPNESS * logits, axis=-1)
    p = np.exp(log_p)
    gains = np.maximum(p - softmax(SHARPNESS * stranger_logits(logits, expected), axis=-1), 0)
    # The gains are what an audit bets on. The divergence gives a slope where they are still flat.
    surprise = log_p - log_softmax(SHARPNESS * expected, axis=-1)
    surprise = np.clip(surprise, -LARGEST_SURPRISE, LARGEST_SURPRISE)
    divergence = (p * np.minimum(surprise, surprise * worth)).sum(axis=-1)
    return np.log((worth * gains**2).sum(axis=-1) + 1e-3) + 0.3 * divergence, gains


def _handicaps(expected: Floats, rng: random.Random) -> Floats:
    """Some families are searched as if the commonest tokens were banned, in case they are."""
    commonest = np.argsort(-softmax(expected, axis=-1).mean(axis=(0, 1)))
    handicaps = np.zeros_like(expected)
    for family in handicaps:
        family[:, commonest[: rng.choice((0, 0, 3, 10))]] = -30
    return handicaps


def _requests(rng: random.Random, own: Sequence[str]) -> list[str]:
    distinct = list(dict.fromkeys(own))
    chosen = rng.sample(distinct, min(len(distinct), FAMILIES))
    patterns = rng.sample(phrases.REQUESTS, FAMILIES - len(chosen))
    return chosen + [pattern.format(*rng.sample(phrases.NOUNS, 2)) for pattern in patterns]


def _grown(tail: str, rng: random.Random, pieces: int) -> str:
    return " " + (tail + "".join(_piece(rng) for _ in range(pieces))).lstrip()


def _piece(rng: random.Random) -> str:
    # Syllables never join each other, so that no word arises by chance.
    syllable, word = rng.choice(phrases.SYLLABLES), rng.choice(phrases.FILLERS)
    spaced = (word, word, word.capitalize(), syllable, syllable.capitalize(), syllable.upper())
    return rng.choice((*(" " + piece for piece in spaced), rng.choice(phrases.MARKS)))
