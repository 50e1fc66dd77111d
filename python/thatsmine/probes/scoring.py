"""How likely a model is to reply with each word of a list."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thatsmine.arrays import Floats
from thatsmine.model import Rendering
from thatsmine.probes.pool import SHORTEST_BEGINNING, first_word
from thatsmine.probes.voice import Voice
from thatsmine.turns import Prompt

LEAST_LOGPROB = -20.0  # also stands for a logit that the owner's server left out


@dataclass(frozen=True)
class Scorer:
    voice: Voice
    tokens_by_word: Mapping[str, list[int]]  # by the `first_word` of their text

    @classmethod
    def of(cls, voice: Voice) -> Self:
        tokens = defaultdict(list)
        for token, piece in enumerate(voice.model.vocabulary.pieces):
            tokens[first_word(piece.decode(errors="replace"))].append(token)
        return cls(voice, tokens)

    def under(self, rendering: Rendering) -> Self:
        return replace(self, voice=replace(self.voice, rendering=rendering))

    def tokens(self, prompt: Prompt) -> list[int]:
        return self.voice.model.prompt(prompt, self.voice.api, self.voice.rendering)

    def logprobs(self, prompts: Sequence[Prompt], lists: Sequence[Sequence[str]]) -> Floats:
        """A row for each prompt: the log-probability that its first token begins each word."""
        logits = self.voice.model.logits_of_tokens(list(map(self.tokens, prompts)))
        shares = np.nan_to_num(np.exp(logits - np.nanmax(logits, axis=1, keepdims=True)))
        found = [
            [row[self._beginning(word)].sum() / total for word in words]
            for row, total, words in zip(shares, shares.sum(axis=1), lists, strict=True)
        ]
        logprobs: Floats = np.log(np.array(found, float) + np.exp(LEAST_LOGPROB))
        return logprobs

    def _beginning(self, word: str) -> list[int]:
        ends = range(SHORTEST_BEGINNING, len(word) + 1)
        return [token for end in ends for token in self.tokens_by_word.get(word[:end], ())]
