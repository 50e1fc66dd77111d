"""A GGUF model as the audit sees it: prompts in, first-token logits out."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from thatsmine import _core
from thatsmine.cache import scratch_folder
from thatsmine.errors import InputError
from thatsmine.model.context import start_engine
from thatsmine.model.copies import known_kind, quantize
from thatsmine.model.cores import usable_cores
from thatsmine.model.description import DescribedModel
from thatsmine.model.devices import Gpu, choose_gpus, find_gpus, share_that_fits
from thatsmine.model.files import checked_shards
from thatsmine.model.loader import MOST_THREADS, Loader
from thatsmine.model.loading import LoadedFile
from thatsmine.model.source import LogitSource, Progress
from thatsmine.model.vocabulary import Ids

_ALL_LAYERS = 2**31 - 1


class Model(DescribedModel):
    """A GGUF file, loaded through llama.cpp. Threads may share it; their calls take turns.

    `device`, `gpu_layers` and `threads` are those of `Loader`, and `computation` tells what they
    came to. `name` is what results call the model, if not by its file's name.
    """

    can_quantize = True

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        name: str | None = None,
        device: str = "auto",
        gpu_layers: int | None = None,
        threads: int | None = None,
    ) -> None:
        threads = min(usable_cores(), MOST_THREADS) if threads is None else threads
        self._loader = Loader(device=device, gpu_layers=gpu_layers, threads=threads)
        gpus = choose_gpus(find_gpus(), device, gpu_layers)
        if gpu_layers is None:
            gpu_layers = _layers_that_fit(Path(path), gpus)
        file = LoadedFile(Path(path), weights=True, gpus=gpus, gpu_layers=gpu_layers)
        engine, self.computation = start_engine(file, threads, gpus, gpu_layers)
        self._open_engine: _core.Engine | None = engine
        super().__init__(file, name)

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
    def quantized(self, kind: str) -> Iterator[LogitSource]:
        """A copy at quantization `kind`, deleted after the block: it can be gigabytes."""
        with scratch_folder() as folder:
            path = folder / f"{known_kind(kind)}.gguf"
            quantize(self._shards[0], kind, path, self._loader.threads)
            with self._loader.open(path) as copy:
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


def _layers_that_fit(path: Path, gpus: list[Gpu]) -> int:
    if not gpus:
        return 0
    size = sum(shard.stat().st_size for shard in checked_shards(path, need_weights=True))
    share = share_that_fits(gpus, size)
    return _ALL_LAYERS if share == 1 else int(share * LoadedFile(path, weights=False).layers())
