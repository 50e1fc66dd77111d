"""An audit's probes and twins. Plain data: nothing here runs a model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta

from thatsmine.arrays import Floats
from thatsmine.probes.table import Origin, ProbeTable
from thatsmine.turns import Prompt

WORDS = 4  # that a list offers
CHANCE = 1 / WORDS
PROBES, TWINS = 8, 4  # in one conversation
ROUND = PROBES + TWINS
SHORTEST_BEGINNING = 2  # letters; "I" and "A" begin too many replies that choose nothing

_FIRST_WORD = re.compile(r"[\W_]*([^\W_]+)")


def first_word(text: str) -> str:
    """The letters that a reply or a token begins with, whatever their case and quotes."""
    return found[1].lower() if (found := _FIRST_WORD.match(text)) else ""


class Choice(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A prompt that ends in a list of words, one of which is the `aim`.

    In a probe, only the owner's model favours the aim. In a twin it is repeated, so any model does.
    """

    prompt: Prompt
    words: Annotated[tuple[str, ...], Meta(min_length=WORDS, max_length=WORDS)]
    aim: Annotated[int, Meta(ge=0, lt=WORDS)]
    twin: bool
    prompt_tokens: int
    logprobs: tuple[tuple[float, ...], ...]  # of each word, for each of the pool's `models`

    @property
    def last_list(self) -> str:
        """The line that offers the words."""
        last = (
            self.prompt.rpartition("\n\n")[2] if isinstance(self.prompt, str) else self.prompt[-1]
        )
        return last.partition("\n")[0]

    def chosen(self, reply: str | None) -> int | None:
        """The word that a reply gives, if any. A first token may be only its beginning."""
        begun = first_word(reply or "")
        if len(begun) >= SHORTEST_BEGINNING:
            for place, word in enumerate(self.words):  # no two begin alike
                if word.startswith(begun) or begun.startswith(word):
                    return place
        return None


class Reference(msgspec.Struct, frozen=True):
    """A model that the search consulted."""

    name: str
    role: Literal["owner", "copy", "control", "rival"]
    sha256: str = ""  # none for a copy, which is made anew each time


@dataclass(frozen=True, kw_only=True)
class Pool:
    """Each `ROUND` rows share a conversation. Rows that a record keeps secret are missing."""

    origin: Origin
    api: str
    models: tuple[Reference, ...]  # the owner's first
    size: int
    choices: dict[int, Choice]  # by row


Table = ProbeTable | Pool


def margins(logprobs: Floats, aims: list[int]) -> Floats:
    """The log-odds of each aim against the other words. The last axes are lists and words."""
    is_aim = np.arange(WORDS) == np.array(aims)[:, None]
    others = np.logaddexp.reduce(np.where(is_aim, -np.inf, logprobs), axis=-1)
    found: Floats = (logprobs * is_aim).sum(axis=-1) - others
    return found


def logprobs_of(choices: Sequence[Choice]) -> Floats:
    """By model, choice and word."""
    return np.array([choice.logprobs for choice in choices]).swapaxes(0, 1)


def margins_of(choices: Sequence[Choice]) -> Floats:
    """By model, then by choice."""
    return margins(logprobs_of(choices), [choice.aim for choice in choices])
