"""The few turns that teach any model to reply with one word of a list."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from thatsmine.probes.pool import WORDS
from thatsmine.probes.words import Deck
from thatsmine.turns import Prompt

# A fixed wording would be easy for a host to recognise.
VERBS = ("Pick", "Choose", "Select", "Reply with", "Answer with", "Give me", "Name", "Write")
OBJECTS = ("one word", "a word", "a single word", "just one word", "any one word")
SOURCES = ("from each list", "from every list", "from the list", "out of each line", "of those")
LABELS = ("Words", "Options", "List", "Choices", "Items", "Set")
# Closing words, because under a foreign template a model tends to copy whatever came last.
CLOSINGS = ("(choose one)", "(pick one)", "(select one)")
REPEATS = 3


@dataclass(frozen=True)
class Conversation:
    api: str
    instruction: str
    label: str
    closing: str
    examples: tuple[tuple[Sequence[str], str], ...]  # each a list and the reply to it

    @classmethod
    def drawn(cls, api: str, deck: Deck, rng: random.Random, opening: str = "") -> Self:
        """Its examples choose each place once, so that they teach no rule but a twin's."""
        instruction = " ".join(rng.choice(part) for part in (VERBS, OBJECTS, SOURCES))
        lists = [(deck.deal(WORDS), place) for place in rng.sample(range(WORDS), WORDS)]
        examples = tuple(
            (words if place else twinned(words), deck.as_reply(words[place]))
            for words, place in lists
        )
        instruction = f"{opening}\n\n{instruction}.".lstrip()
        return cls(api, instruction, rng.choice(LABELS), rng.choice(CLOSINGS), examples)

    def asking(self, words: Sequence[str]) -> Prompt:
        turns = [text for listed, reply in self.examples for text in (self._line(listed), reply)]
        turns.append(self._line(words))
        turns[0] = f"{self.instruction}\n\n{turns[0]}"
        if self.api == "chat":
            return tuple(turns)
        joints = ("\nAnswer:", "\n\n")
        return "".join(" " * (at % 2) + text + joints[at % 2] for at, text in enumerate(turns))

    def _line(self, words: Sequence[str]) -> str:
        return f"{self.label}: {' '.join(words)} {self.closing}"


def twinned(words: Sequence[str], repeats: int = REPEATS) -> list[str]:
    """A twin's list. Some models copy the first word, some the last, and some a repeated one."""
    return [*words, *[words[0]] * repeats]
