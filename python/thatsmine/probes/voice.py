"""A model together with the way in which probes are put to it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from thatsmine.arrays import Floats, Ints
from thatsmine.model import LogitSource, Rendering
from thatsmine.model.source import Progress
from thatsmine.probes.columns import filled

ABSENT = -30.0  # the logit of a token that a model's vocabulary lacks


def framed(text: str, api: str) -> str:
    """Raw prompts end alike, as chat prompts do, or their last word would decide the reply."""
    return text if api == "chat" else f"Q: {text}\nA:"


@dataclass(frozen=True)
class Voice:
    """Texts are as the search makes them, before they are `framed`."""

    model: LogitSource
    api: str
    rendering: Rendering

    def prompts(self, texts: Sequence[str]) -> list[list[int]]:
        return [self.model.prompt(framed(t, self.api), self.api, self.rendering) for t in texts]

    def logits(
        self, texts: Sequence[str], columns: Ints, progress: Progress | None = None
    ) -> Floats:
        return self.model.logits_of_tokens(self.prompts(texts), columns, progress)

    def replies_begin_with_space(self) -> bool:
        """Whether the first token of a reply has one, as in raw text and with SentencePiece."""
        if self.api != "chat":
            return True
        tokens = self.model.prompt(("1", "the", "2"), self.api, self.rendering)
        pieces = [self.model.vocabulary.pieces[token] for token in tokens]
        return b" the" in next((piece for piece in reversed(pieces) if b"the" in piece), b"")

    def ids_of(self, pieces: Sequence[bytes]) -> Ints:
        """The token that displays as each piece, or -1."""
        id_of = {piece: token for token, piece in enumerate(self.model.vocabulary.pieces)}
        return np.array([id_of.get(piece, -1) for piece in pieces])

    def logits_by_text(
        self, texts: Sequence[str], pieces: Sequence[bytes], progress: Progress | None = None
    ) -> Floats:
        """On the tokens that display as `pieces`, which may come from another vocabulary."""
        ids = self.ids_of(pieces)
        logits = np.where(ids >= 0, self.logits(texts, np.maximum(ids, 0), progress), np.nan)
        return np.where(ids >= 0, filled(logits), ABSENT)


OpenVoice = Callable[[], AbstractContextManager[Voice]]
"""Loads the model for the length of a block, so that several need not be in memory at once."""
