"""What tokens look like in a reply, and scans over all of them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from thatsmine import _core

Ids = Sequence[int] | NDArray[np.integer]


class Vocabulary:
    """`pieces[id]` is the bytes that a token displays as.

    Control tokens display as nothing; `control_texts` is how prompts spell them.
    """

    def __init__(self, pieces: Iterable[bytes], control_texts: Iterable[str] = ()) -> None:
        self.pieces = list(pieces)
        self.control_texts = sorted(filter(None, control_texts), key=len, reverse=True)
        self._index = _core.PieceIndex(self.pieces)

    def __len__(self) -> int:
        return len(self.pieces)

    def ids_showing(self, text: str) -> list[int]:
        """Every token that displays as exactly `text`, lowest id first."""
        return self._index.ids_showing(text.encode(errors="surrogatepass"))

    def lookalikes(self, *, ignore_whitespace: bool = False) -> NDArray[np.int32]:
        """For each token, the lowest id that displays alike, or alike once both are stripped."""
        return (self._index_of(str.strip) if ignore_whitespace else self._index).lookalikes()

    def prefix_classes(self, *, whole_characters: bool = False) -> NDArray[np.int32]:
        """For each token, the shortest token that its text begins with.

        However long a reply is, its text gives away the class of its first token. The class is -1
        for tokens that display as nothing and, with `whole_characters`, for parts of characters.
        """
        return self._index.prefix_classes(whole_characters)

    def atomic(self, *, whole_characters: bool = False) -> NDArray[np.int32]:
        """The tokens that neither begin another token nor begin with one."""
        return self._index.atomic(whole_characters)

    def control_text_in(self, text: str) -> str | None:
        """The first control token that `text` spells out, if any."""
        match = self._control_pattern.search(text)
        return match[0] if match else None

    def echoes(self, rendered_prompt: str, prompt_tokens: Ids) -> NDArray[np.intp]:
        """The prompt's own tokens, and those that begin one of its words.

        Case and the spaces around a token are ignored. A word is a run of letters, digits and
        accents; the names of control tokens are not words.
        """
        return np.flatnonzero(self.echo_mask([rendered_prompt], [prompt_tokens], range(len(self))))

    def echo_mask(
        self, prompts: Sequence[str], token_lists: Sequence[Ids], columns: Ids
    ) -> NDArray[np.bool_]:
        """For each prompt, which of `columns` are among its `echoes`."""
        words = [self._control_pattern.sub(" ", text).translate(_WORDS_ONLY) for text in prompts]
        return self._caseless_index.echo_mask(words, token_lists, columns)

    @cached_property
    def _control_pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, self.control_texts)) or "(?!)")

    @cached_property
    def _caseless_index(self) -> _core.PieceIndex:
        return self._index_of(lambda text: text.strip().casefold())

    def _index_of(self, change: Callable[[str], str]) -> _core.PieceIndex:
        keep = "surrogateescape"  # parts of characters pass through unchanged
        return _core.PieceIndex(
            [change(piece.decode(errors=keep)).encode(errors=keep) for piece in self.pieces]
        )


class _WordsOnly(dict[int, str]):
    """A `str.translate` table that folds case and turns all but words into spaces."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        self[code] = character.casefold() if unicodedata.category(character)[0] in "LMN" else " "
        return self[code]


_WORDS_ONLY = _WordsOnly()
