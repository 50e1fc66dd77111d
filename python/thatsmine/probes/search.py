"""The search for prompts on which the owner's model leaves the path that their meaning sets.

A family starts from one request. Its *plain* probes add a random tail of nonsense, and their mean
logits show what the request alone calls for. Its *searched* probes grow, a piece at a time,
the tail that takes the owner furthest from that. Another model follows the request, not the quirk.
"""

import random
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from thatsmine.arrays import Flags, Floats, Ints
from thatsmine.probes import phrases
from thatsmine.probes.columns import echo_mask, filled, likeliest_tokens
from thatsmine.probes.table import stranger_logits
from thatsmine.probes.voice import Voice

FAMILIES = 36
STEPS = 12
CANDIDATES = 15  # tried for each family at each step; they share all but their last piece
FINALISTS = 4  # of those, the ones that other models are asked about at every other step
FRIENDS_WEIGHT = 0.3
KEPT_STEPS = 10  # the last ones, whose winners become probes
PIECES_PER_STEP = 1
PLAIN_PIECES = (2, 4, 7, 10)
COLUMNS = 512  # the tokens whose logits steer the search
USUAL_SECONDS = 50.0
USUAL_EVALUATIONS = 4500  # a slow model is given the time for this many
SHARPNESS = 1.25  # hosts usually run cooler than temperature 1, and truncate
LARGEST_SURPRISE = 5.0  # beyond this many nats, a token is no more telling

Opinion = Callable[[Sequence[str], Sequence[bytes]], Floats]
"""Another model's logits for some texts, on the tokens that display as the given pieces."""


@dataclass(frozen=True, slots=True)
class Probe:
    family: int
    request: str
    tail: str
    searched: bool

    @property
    def text(self) -> str:
        return self.request + self.tail


@dataclass(frozen=True)
class Search:
    """Steps ask one of the `friends` and one of the `foes` in turn about their finalists.

    A friend is the same model disturbed, so a quirk that it keeps survives quantization and a
    system prompt. A foe is a rival, whose favourite tokens earn nothing.
    """

    voice: Voice
    rng: random.Random
    friends: Sequence[Opinion] = ()
    foes: Sequence[Opinion] = ()

    def run(
        self,
        report: Callable[[float], object],
        seconds: float | None = None,
        own_requests: Sequence[str] = (),
    ) -> list[Probe]:
        """Probes found in about `seconds`. `report` is told the share that is done."""
        began, rng = time.monotonic(), self.rng
        requests = choose_requests(rng, own_requests)
        found = [
            Probe(family, request, grown("", rng, pieces), searched=False)
            for family, request in enumerate(requests)
            for pieces in PLAIN_PIECES
        ]
        samples = self.voice.prompts([probe.text for probe in found[:: len(PLAIN_PIECES)]])
        columns = likeliest_tokens(self.voice.model, samples, COLUMNS)

        def evaluate(probes: list[Probe], step: int) -> Floats:
            logits = self.voice.logits(
                [probe.text for probe in probes],
                columns,
                lambda done, total: report((step + done / total) / (STEPS + 1)),
            )
            return filled(logits).reshape(FAMILIES, -1, len(columns))

        started = time.monotonic()
        expected = evaluate(found, 0).mean(axis=1, keepdims=True)
        seconds_each = (time.monotonic() - started) / len(found)
        judge = _Judge(expected, filled(self.voice.logits(requests, columns))[:, None], rng)
        deadline = began + (seconds or max(USUAL_SECONDS, USUAL_EVALUATIONS * seconds_each))

        tails, winners = [""] * FAMILIES, deque[Probe](maxlen=KEPT_STEPS * FAMILIES)
        for step in range(1, STEPS + 1):
            affordable = (deadline - time.monotonic()) / seconds_each / FAMILIES
            if step > 1 and affordable < FINALISTS:
                break
            width = int(np.clip(affordable / (STEPS + 1 - step), FINALISTS, CANDIDATES))
            candidates = [
                Probe(family, requests[family], grown(tail, rng, PIECES_PER_STEP), searched=True)
                for family, tail in enumerate(tails)
                for _ in range(width)
            ]
            started = time.monotonic()
            best = self._best(candidates, evaluate(candidates, step), columns, judge, step)
            seconds_each = (time.monotonic() - started) / len(candidates)
            tails = [probe.tail for probe in best]
            winners += best
        plain_texts = {probe.text for probe in found}
        return found + [probe for probe in winners if probe.text not in plain_texts]

    def _best(
        self, candidates: list[Probe], logits: Floats, columns: Ints, judge: "_Judge", step: int
    ) -> list[Probe]:
        """Each family's best candidate."""
        model, width = self.voice.model, logits.shape[1]
        echoes = echo_mask(model, [p.text for p in candidates], columns).reshape(logits.shape)
        chosen = judge.rank(logits, echoes)[:, :FINALISTS]
        finalists = [[candidates[f * width + i] for i in row] for f, row in enumerate(chosen)]
        kept = np.arange(FAMILIES)[:, None], chosen
        logits, echoes = logits[kept], echoes[kept]

        def opinion(of: Sequence[Opinion]) -> Floats:
            texts = [probe.text for family in finalists for probe in family]
            pieces = [model.vocabulary.pieces[token] for token in columns]
            return of[step // 2 % len(of)](texts, pieces).reshape(logits.shape)

        if self.friends and step % 2 == 0:
            logits = logits + FRIENDS_WEIGHT * (opinion(self.friends) - logits)
        order = judge.rank(logits, echoes, opinion(self.foes) if self.foes and step % 2 else None)
        return [family[row[0]] for family, row in zip(finalists, order, strict=True)]


class _Judge:
    """Ranks candidates by how far their likely replies lead a stranger's."""

    def __init__(self, expected: Floats, bare: Floats, rng: random.Random) -> None:
        self._handicaps = _handicaps(expected, rng)
        self._expected = expected + self._handicaps
        self._undistracted = softmax(SHARPNESS * (bare + self._handicaps), axis=-1)
        self._favoured = np.zeros((FAMILIES, expected.shape[-1]))

    def rank(self, logits: Floats, echoes: Flags, foe: Floats | None = None) -> Ints:
        """Arrays run over family, candidate and token."""
        logits = logits + self._handicaps
        log_p = log_softmax(SHARPNESS * logits, axis=-1)
        p = np.exp(log_p)
        shared = softmax(SHARPNESS * stranger_logits(logits, self._expected), axis=-1)
        shared = np.maximum(shared, self._undistracted)
        if foe is not None:
            shared = np.maximum(shared, softmax(SHARPNESS * (foe + self._handicaps), axis=-1))
        # The gains are what an audit bets on. The divergence gives a slope where they are flat.
        gains = np.maximum(p - shared, 0)
        usual = (softmax(SHARPNESS * self._expected, axis=-1) + self._undistracted) / 2
        surprise = log_p - np.log(usual + 1e-30)
        surprise = np.clip(surprise, -LARGEST_SURPRISE, LARGEST_SURPRISE)
        order = np.empty(logits.shape[:2], np.intp)
        for family, favoured in enumerate(self._favoured):
            # A token that other families already lead on is worth less, so bans defeat few probes.
            worth = ~echoes[family] / np.sqrt(1 + self._favoured.sum(axis=0) - favoured)
            divergence = p[family] * np.minimum(surprise[family], surprise[family] * worth)
            merit = np.log((worth * gains[family] ** 2).sum(axis=-1) + 1e-3)
            order[family] = np.argsort(-merit - 0.3 * divergence.sum(axis=-1))
            favoured[:] = gains[family, order[family, 0]]
        return order


def _handicaps(expected: Floats, rng: random.Random) -> Floats:
    """Some families are searched as if the commonest tokens were banned, in case they are."""
    commonest = np.argsort(-softmax(expected, axis=-1).mean(axis=(0, 1)))
    handicaps = np.zeros_like(expected)
    for family in handicaps:
        family[:, commonest[: rng.choice((0, 0, 3, 10))]] = -30
    return handicaps


def choose_requests(rng: random.Random, own: Sequence[str]) -> list[str]:
    distinct = list(dict.fromkeys(own))
    chosen = rng.sample(distinct, min(len(distinct), FAMILIES))
    patterns = rng.sample(phrases.REQUESTS, FAMILIES - len(chosen))
    return chosen + [pattern.format(*rng.sample(phrases.NOUNS, 2)) for pattern in patterns]


def grown(tail: str, rng: random.Random, pieces: int) -> str:
    return " " + (tail + "".join(_piece(rng) for _ in range(pieces))).lstrip()


def _piece(rng: random.Random) -> str:
    # Syllables never join each other, so that no word arises by chance.
    syllable, word = rng.choice(phrases.SYLLABLES), rng.choice(phrases.FILLERS)
    spaced = (word, word, word.capitalize(), syllable, syllable.capitalize(), syllable.upper())
    return rng.choice((*(" " + piece for piece in spaced), rng.choice(phrases.MARKS)))
