"""A GGUF model as the audit sees it: prompts in, first-token logits out."""

import hashlib
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from thatsmine import _core
from thatsmine.errors import InputError
from thatsmine.model.cores import usable_cores
from thatsmine.model.loading import MAX_PROMPT_TOKENS, LoadedFile
from thatsmine.model.vocabulary import Ids

Progress = Callable[[int, int], object]
"""Called after each batch with the prompts done and their total."""

_ALL_LAYERS = -1
_MAX_THREADS = 512  # GGML_MAX_N_THREADS
_MAX_PROMPT_CHARACTERS = 32 * MAX_PROMPT_TOKENS  # refused without waiting for the tokenizer


class Model:
    """A GGUF file, loaded through llama.cpp. Threads may share it; their calls take turns.

    `threads` defaults to the cores that this process may use, and `gpu_layers` to every layer if
    llama-cpp-python was built for a GPU.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        threads: int | None = None,
        gpu_layers: int | None = None,
    ) -> None:
        if threads is not None and not 1 <= threads <= _MAX_THREADS:
            raise InputError(f"Cannot run on {threads} threads; ask for 1 to {_MAX_THREADS}.")
        self.path = Path(path)
        self.name = self.path.name
        file = LoadedFile(
            self.path, weights=True, gpu_layers=_ALL_LAYERS if gpu_layers is None else gpu_layers
        )
        self._loaded: tuple[_core.LoadedModel, _core.Engine] | None = (
            file.core,
            file.engine(threads or min(usable_cores(), _MAX_THREADS)),
        )
        self._shards = [shard.absolute() for shard in file.shards]
        self._template = file.chat_template()
        self.file_type = file.file_type()
        self.vocabulary = file.vocabulary()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the weights, as soon as any call in progress has ended."""
        self._loaded = None

    @cached_property
    def sha256(self) -> str:
        """The hash of the file, or of its shards one after another."""
        digest = hashlib.sha256()
        for shard in self._shards:
            with shard.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return digest.hexdigest()

    @property
    def has_chat_template(self) -> bool:
        return self._template is not None

    @property
    def tokens_computed(self) -> int:
        """How many tokens have gone through the network so far: the cost of all calls."""
        return self._engine.tokens_computed

    def render(self, text: str, api: str) -> str:
        """The prompt that a server makes of `text`: as a user's message, or unchanged."""
        if api == "completions":
            return text
        if api != "chat":
            raise InputError(f"Cannot render a prompt for API {api!r}; use chat or completions.")
        if self._template is None:
            raise InputError(f"{self.name} has no chat template; use --api completions.")
        if control := self.vocabulary.control_text_in(text):
            raise InputError(f"A prompt contains the control token {control!r}; remove it.")
        return self._template.render(text)

    def tokenize(self, prompt: str) -> list[int]:
        """The tokens of a rendered prompt. If the file asks for BOS, it comes exactly once."""
        if len(prompt) > _MAX_PROMPT_CHARACTERS:
            raise InputError(
                f"A prompt has {len(prompt)} characters; shorten it to {_MAX_PROMPT_CHARACTERS} "
                "or fewer."
            )
        try:
            return self._open()[0].tokenize(prompt.encode())
        except UnicodeEncodeError:
            raise InputError("A prompt is not valid Unicode; remove its lone surrogates.") from None

    def logits(
        self, prompts: Sequence[str], columns: Ids | None = None, progress: Progress | None = None
    ) -> NDArray[np.float32]:
        """First-token logits: a row for each rendered prompt, over `columns` or every token.

        Shared prefixes are computed once, so one large call beats many small ones. As in any
        server, rounding depends on what else is in the batch.
        """
        return self.logits_of_tokens(self._tokenize_all(prompts), columns, progress)

    def logits_of_tokens(
        self,
        token_lists: Sequence[Ids],
        columns: Ids | None = None,
        progress: Progress | None = None,
    ) -> NDArray[np.float32]:
        """`logits` for prompts that are already tokens. Nothing is added to them."""
        return self._engine.logits(token_lists, columns, progress)

    def top_logits(
        self, prompts: Sequence[str], k: int, progress: Progress | None = None
    ) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """The ids and logits of each prompt's `k` likeliest first tokens, likeliest first."""
        return self._engine.top_logits(self._tokenize_all(prompts), k, progress)

    def _tokenize_all(self, prompts: Sequence[str]) -> list[list[int]]:
        if isinstance(prompts, str):
            raise InputError("Prompts must be a list of strings; put a single one in brackets.")
        return [self.tokenize(prompt) for prompt in prompts]

    @property
    def _engine(self) -> _core.Engine:
        return self._open()[1]

    def _open(self) -> tuple[_core.LoadedModel, _core.Engine]:
        if (loaded := self._loaded) is None:
            raise InputError(f"{self.name} has been closed; open it again.")
        return loaded
