"""Logits from the owner's own llama-server or vLLM, for models that outgrow one machine."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from thatsmine import _core
from thatsmine.errors import InputError
from thatsmine.model.description import DescribedModel
from thatsmine.model.loader import Loader
from thatsmine.model.loading import MAX_PROMPT_TOKENS, LoadedFile
from thatsmine.model.logprob_server import LogprobServer, Top
from thatsmine.model.source import Computation, LogitSource, Progress
from thatsmine.model.vocabulary import Ids
from thatsmine.text import printable


class RemoteModel(DescribedModel):
    """A model that runs on a trusted server, which is sent tokens and returns log-probabilities.

    The vocabulary and template come from the GGUF file at `path`, whose weights are not read and
    may be absent. Only each prompt's `top` likeliest tokens are known; the others are NaN.
    """

    can_quantize = False

    def __init__(
        self,
        path: str | os.PathLike[str],
        url: str,
        *,
        name: str | None = None,
        served_name: str | None = None,
        api_key_env: str | None = None,
        top: int = Loader.logits_top,
    ) -> None:
        super().__init__(LoadedFile(Path(path), weights=False), name)
        top = min(top, len(self.vocabulary))
        self._server = LogprobServer(url, api_key_env, self.vocabulary, top)
        try:
            served = self._server.choose_model(served_name)
            [trial] = self._server.tops([self.tokenize("Hello")])
        except BaseException:
            self.close()
            raise
        self.computation = Computation(
            engine=printable(served.owned_by),
            version=trial.build and printable(trial.build),
            served_name=printable(served.id),
            known_logits=top,
        )

    def close(self) -> None:
        super().close()
        self._server.close()

    def logits_of_tokens(
        self,
        token_lists: Sequence[Ids],
        columns: Ids | None = None,
        progress: Progress | None = None,
    ) -> NDArray[np.float32]:
        size = len(self.vocabulary)
        wanted = np.arange(size) if columns is None else np.array(columns, dtype=np.intp)
        _core.check_ids(wanted, size)
        result = np.empty((len(token_lists), len(wanted)), np.float32)
        for rows, top in self._tops(token_lists, progress):
            whole = np.full(size, np.nan, np.float32)
            whole[top.ids] = top.logprobs
            result[rows] = whole[wanted]
        return result

    def top_logits_of_tokens(
        self, token_lists: Sequence[Ids], k: int, progress: Progress | None = None
    ) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """Past the tokens that are known, a row goes on with other ids and NaN."""
        _core.check_top(k, len(self.vocabulary))
        ids = np.empty((len(token_lists), k), np.int32)
        logits = np.full(ids.shape, np.nan, np.float32)
        for rows, top in self._tops(token_lists, progress):
            known = top.ids[:k]
            ids[rows] = np.concatenate([known, np.setdiff1d(np.arange(k), known)])[:k]
            logits[rows, : len(known)] = top.logprobs[:k]
        return ids, logits

    def quantized(self, kind: str) -> AbstractContextManager[LogitSource]:
        raise InputError(f"Cannot make a {kind} copy of a model on a server; drop --logits-url.")

    def _tops(
        self, token_lists: Sequence[Ids], progress: Progress | None
    ) -> Iterator[tuple[list[int], Top]]:
        """Each distinct prompt's rows and answer, in the order that suits a prompt cache."""
        if self._core is None:
            raise self._closed()
        rows_of: dict[tuple[int, ...], list[int]] = {}
        for row, tokens in enumerate(token_lists):
            _core.check_prompt(tokens, MAX_PROMPT_TOKENS, len(self.vocabulary))
            rows_of.setdefault(tuple(map(int, tokens)), []).append(row)
        prompts, done = sorted(rows_of), 0
        with closing(self._server.tops(prompts)) as tops:
            for prompt, top in zip(prompts, tops, strict=True):
                yield rows_of[prompt], top
                done += len(rows_of[prompt])
                if progress:
                    progress(done, len(token_lists))
