"""The baseline for logits: the best that a loop over llama-cpp-python's own `Llama` can do."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from thatsmine.arrays import Floats, Ints
from thatsmine.model.library import llama_cpp

CONTEXT = 2048  # llama.cpp attends only to the part in use


class PrefixLoop:
    def __init__(self, path: Path, threads: int, *, on_gpu: bool, flash_attention: bool) -> None:
        self.note = f"baseline with flash attention {'on' if flash_attention else 'off'}"
        self._llama = llama = llama_cpp.Llama(
            str(path),
            n_ctx=CONTEXT,
            n_threads=threads,
            n_threads_batch=threads,
            n_gpu_layers=-1 if on_gpu else 0,
            offload_kqv=on_gpu,
            op_offload=on_gpu,
            flash_attn=flash_attention,
            verbose=False,
        )
        self._rewinds = not (
            llama_cpp.llama_model_is_recurrent(llama.model)
            or llama_cpp.llama_model_is_hybrid(llama.model)
        )
        self._previous: list[int] = []

    def close(self) -> None:
        self._llama.close()

    def logits(self, prompts: Sequence[list[int]], columns: Ints) -> Floats:
        """Taken in sorted order, which shares as many tokens as a prefix tree does."""
        llama, rows = self._llama, np.empty((len(prompts), len(columns)), np.float32)
        for row in sorted(range(len(prompts)), key=prompts.__getitem__):
            tokens = prompts[row]
            llama.n_tokens = llama.longest_token_prefix(self._previous, tokens[:-1])
            llama.eval(tokens[llama.n_tokens :])
            logits = llama_cpp.llama_get_logits_ith(llama.ctx, -1)
            rows[row] = np.ctypeslib.as_array(logits, [llama.n_vocab()])[columns]
            self._previous = tokens if self._rewinds else []
        return rows
