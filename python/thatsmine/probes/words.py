"""The words that lists are made of. They come from the owner's vocabulary, so there are many."""

import random
import re
from collections.abc import Iterable, Sequence

from thatsmine.errors import InputError
from thatsmine.probes.pool import SHORTEST_BEGINNING
from thatsmine.probes.voice import Voice

FEWEST_WORDS = 128
FEWEST_BEGINNINGS = 32

_SPACED_WORD = re.compile(rb" ([a-z]{4,12})")
# A host's filter would refuse these, and a report should not show them.
_UNFIT = re.compile(
    r"^(anal|anus|arse|ass(es|hole)?$|cock|cum|dick|fag|homo|jew|kill|nazi|nig|nud|piss|rap(e|is)"
    r"|spic$|tit(s|t))|abus|bitch|bomb|boob|breast|cunt|dild|erot|escort|fetish|fuck|genit|incest"
    r"|milf|murder|naked|orgas|penis|porn|puss|retard|sex|shit|slave|slut|suicid|terror|vagin|whor"
)


class Deck:
    """Deals words that are one token as a reply, and another token in a list.

    So no penalty on the prompt's tokens touches a reply. Where replies begin with a space, as
    listed words do, that takes a capital letter.
    """

    def __init__(self, voice: Voice, rng: random.Random, spent: Iterable[str] = ()) -> None:
        pieces = voice.model.vocabulary.pieces
        self._capitals = voice.replies_begin_with_space()
        known, lead = set(pieces), " " * self._capitals
        spaced = (found[1].decode() for found in map(_SPACED_WORD.fullmatch, pieces) if found)
        whole = (word for word in spaced if (lead + self.as_reply(word)).encode() in known)
        self._words = sorted({word for word in whole if not _UNFIT.search(word)})
        if len(self._words) < FEWEST_WORDS or len(_beginnings(self._words)) < FEWEST_BEGINNINGS:
            raise InputError(
                f"The vocabulary of {voice.model.name} has too few whole words in Latin letters "
                "to make probes from; use `identify` or --method."
            )
        self._rng, self._spent = rng, set(spent)
        self._undealt: list[str] = []

    def as_reply(self, word: str) -> str:
        return word.capitalize() if self._capitals else word

    def deal(self, count: int) -> list[str]:
        """No word comes again until all have come."""
        dealt: list[str] = []
        while len(dealt) < count:
            if not self._undealt:
                self._undealt = self._rng.sample(self._words, len(self._words))
            if are_distinct([*dealt, word := self._undealt.pop()]):
                dealt.append(word)
        return dealt

    def spend(self, aims: Iterable[str]) -> None:
        self._spent.update(aims)

    def is_spent(self, word: str) -> bool:
        """Whether a probe aims at it. A second would repeat any other model's luck with it."""
        return word in self._spent


def are_distinct(words: Sequence[str]) -> bool:
    """Whether the first token of a reply tells them apart."""
    return len(_beginnings(words)) == len(words)


def _beginnings(words: Iterable[str]) -> set[str]:
    return {word[:SHORTEST_BEGINNING] for word in words}
