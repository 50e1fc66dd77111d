"""What the search for probes needs of the owner's model, wherever that model runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol

import msgspec

from thatsmine.model.rendering import USUAL, Rendering
from thatsmine.turns import Prompt

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from thatsmine.model.vocabulary import Ids, Vocabulary

Progress = Callable[[int, int], object]
"""Called now and then with the prompts done and their total."""


class Computation(msgspec.Struct, frozen=True):
    """How logits were computed, which decides their last digits. None means not known."""

    engine: str
    version: str | None = None
    backend: str | None = None
    gpu_layers: int | None = None
    threads: int | None = None
    flash_attention: bool | None = None
    cache_type: str | None = None
    batch_tokens: int | None = None
    batch_sequences: int | None = None
    served_name: str | None = None
    """What the owner's server calls the model, if the logits came from one."""
    known_logits: int | None = None
    """How many of a prompt's largest logits are known, if not all."""


class LogitSource(Protocol):
    """Prompts in, first-token logits out.

    A row's logits are known only up to a constant. A logit that the source does not know is NaN.
    """

    @property
    def name(self) -> str: ...

    @property
    def sha256(self) -> str:
        """The hash that names the weights."""

    @property
    def shard_hashes(self) -> Mapping[str, str]:
        """The SHA-256 of each of the model's files, by file name, in order."""

    @property
    def file_type(self) -> str:
        """The quantization, such as "F16" or "Q4_K_M"."""

    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def computation(self) -> Computation: ...

    @property
    def can_quantize(self) -> bool: ...

    def prompt(self, text: Prompt, api: str, rendering: Rendering = USUAL) -> list[int]:
        """The tokens that a server makes of `text` on "chat" or "completions".

        On "chat" it may be a tuple of messages, the user's and the assistant's in turn.
        """

    def tokenize(self, prompt: str) -> list[int]:
        """The tokens of text as it stands. If the model asks for BOS, it comes exactly once."""

    def logits_of_tokens(
        self,
        token_lists: Sequence[Ids],
        columns: Ids | None = None,
        progress: Progress | None = None,
    ) -> NDArray[np.float32]:
        """A row for each prompt, over `columns` or every token."""

    def top_logits_of_tokens(
        self, token_lists: Sequence[Ids], k: int, progress: Progress | None = None
    ) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """The ids and logits of each prompt's `k` likeliest first tokens, likeliest first."""

    def quantized(self, kind: str) -> AbstractContextManager[LogitSource]:
        """A copy at quantization `kind` that lasts for the block. Needs `can_quantize`."""
