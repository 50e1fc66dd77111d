"""Everyday requests with a tail of nonsense, on which every model has logits of its own."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from thatsmine.probes import phrases

FAMILIES = 36


@dataclass(frozen=True, slots=True)
class TailedRequest:
    family: int  # the request's number
    request: str
    tail: str

    @property
    def text(self) -> str:
        return self.request + self.tail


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
