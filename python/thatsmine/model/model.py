"""A GGUF model as the audit sees it: prompts in, first-token logits out."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from thatsmine import _core
from thatsmine.cache import cache_folder
from thatsmine.errors import InputError
from thatsmine.model.copies import known_kind, quantize
from thatsmine.model.cores import usable_cores
from thatsmine.model.description import DescribedModel
from thatsmine.model.loading import LoadedFile
from thatsmine.model.source import Computation, Progress
from thatsmine.model.vocabulary import Ids

_ALL_LAYERS = -1
_MAX_THREADS = 512  # GGML_MAX_N_THREADS


class Model(DescribedModel):
    """A GGUF file, loaded through llama.cpp. Threads may share it; their calls take turns.

    `threads` defaults to the cores that this process may use, and `gpu_layers` to every layer if
    llama-cpp-python was built for a GPU.
    """

    can_quantize = True

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        threads: int | None = None,
        gpu_layers: int | None = None,
    ) -> None:
        if threads is not None and not 1 <= threads <= _MAX_THREADS:
            raise InputError(f"Cannot run on {threads} threads; ask for 1 to {_MAX_THREADS}.")
        self._threads = threads or min(usable_cores(), _MAX_THREADS)
        self._gpu_layers = gpu_layers
        file = LoadedFile(
            Path(path), weights=True, gpu_layers=_ALL_LAYERS if gpu_layers is None else gpu_layers
        )
        self._open_engine: _core.Engine | None = file.engine(self._threads)
        self.computation = Computation("llama.cpp", threads=self._threads)
        super().__init__(file)

    def close(self) -> None:
        super().close()
        self._open_engine = None

    @property
    def tokens_computed(self) -> int:
        """How many tokens have gone through the network so far: the cost of all calls."""
        return self._engine.tokens_computed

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
        return self.top_logits_of_tokens(self._tokenize_all(prompts), k, progress)

    def top_logits_of_tokens(
        self, token_lists: Sequence[Ids], k: int, progress: Progress | None = None
    ) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """`top_logits` for prompts that are already tokens."""
        return self._engine.top_logits(token_lists, k, progress)

    @contextmanager
    def quantized(self, kind: str) -> Iterator["Model"]:
        """A copy at quantization `kind`, deleted after the block: it can be gigabytes."""
        with tempfile.TemporaryDirectory(dir=cache_folder("scratch")) as folder:
            path = Path(folder) / f"{known_kind(kind)}.gguf"
            quantize(self._shards[0], kind, path, self._threads)
            with Model(path, threads=self._threads, gpu_layers=self._gpu_layers) as copy:
                yield copy

    def _tokenize_all(self, prompts: Sequence[str]) -> list[list[int]]:
        if isinstance(prompts, str):
            raise InputError("Prompts must be a list of strings; put a single one in brackets.")
        return [self.tokenize(prompt) for prompt in prompts]

    @property
    def _engine(self) -> _core.Engine:
        if (engine := self._open_engine) is None:
            raise self._closed()
        return engine
