"""Opening a GGUF file through llama.cpp."""

import os
from pathlib import Path

import llama_cpp

from thatsmine import _core
from thatsmine.errors import InputError
from thatsmine.model.files import checked_shards
from thatsmine.model.library import FILE_TYPES, start_llama, take_error
from thatsmine.model.vocabulary import Vocabulary

MAX_PROMPT_TOKENS = 4096

# Tokens and sequences in a batch. Attention scans every cell in use, so on a CPU batches of 512
# tokens were 3-5% slower than these, as were those of 128. A GPU needs more to be kept busy.
_CPU_BATCH = 256, 128
_GPU_BATCH = 2048, 256


class LoadedFile:
    """A file that llama.cpp has accepted. Its memory is freed with the last engine made from it."""

    def __init__(self, path: Path, *, weights: bool, gpu_layers: int = 0) -> None:
        self.path = path
        self.shards = checked_shards(path, need_weights=weights)
        api = start_llama()
        params = llama_cpp.llama_model_default_params()
        params.vocab_only = not weights
        params.n_gpu_layers = gpu_layers
        take_error()
        pointer = llama_cpp.llama_model_load_from_file(os.fsencode(path), params)
        if not pointer:
            raise _load_error(path, take_error())
        self.core = _core.LoadedModel(api, pointer)
        self._pointer = pointer
        self._on_gpu = gpu_layers != 0 and llama_cpp.llama_supports_gpu_offload()
        vocab = llama_cpp.llama_model_get_vocab(pointer)
        if vocab is None or not llama_cpp.llama_vocab_type(vocab):
            raise InputError(f"{path} has no tokenizer; give the file of a text model.")
        self._vocab = vocab

    def file_type(self) -> str:
        code = llama_cpp.llama_model_ftype(self._pointer) & ~llama_cpp.LLAMA_FTYPE_GUESSED
        return next((name for name, value in FILE_TYPES.items() if value == code), "unknown")

    def vocabulary(self) -> Vocabulary:
        shown, written = self.core.pieces(special=False), self.core.pieces(special=True)
        control = [
            w.decode(errors="replace") for s, w in zip(shown, written, strict=True) if w != s
        ]
        return Vocabulary(shown, control)

    def chat_template(self) -> str | None:
        source = llama_cpp.llama_model_chat_template(self._pointer, None)
        return source.decode(errors="replace") if source else None

    def bos(self) -> int | None:
        token = int(llama_cpp.llama_vocab_bos(self._vocab))
        return token if token >= 0 else None

    def adds_bos(self) -> bool:
        return llama_cpp.llama_vocab_get_add_bos(self._vocab)

    def bos_and_eos_texts(self) -> list[str]:
        vocab = self._vocab
        return [
            llama_cpp.llama_vocab_get_text(vocab, token).decode(errors="replace")
            if token >= 0
            else ""
            for token in (llama_cpp.llama_vocab_bos(vocab), llama_cpp.llama_vocab_eos(vocab))
        ]

    def engine(self, threads: int) -> _core.Engine:
        model = self._pointer
        if llama_cpp.llama_model_has_encoder(model) or llama_cpp.llama_model_is_diffusion(model):
            raise self._not_generative()
        rewinds = not (
            llama_cpp.llama_model_is_recurrent(model) or llama_cpp.llama_model_is_hybrid(model)
        )
        longest = min(llama_cpp.llama_model_n_ctx_train(model), MAX_PROMPT_TOKENS)
        if longest < 1:
            raise _load_error(self.path, f"its context length is {longest}")
        batch_tokens, sequences = _GPU_BATCH if self._on_gpu else _CPU_BATCH

        params = llama_cpp.llama_context_default_params()
        params.n_ctx = longest + batch_tokens
        params.n_batch = params.n_ubatch = batch_tokens
        params.n_seq_max = params.n_outputs_max = sequences if rewinds else 2
        params.n_threads = params.n_threads_batch = threads
        params.kv_unified = True
        params.swa_full = True  # keeps what has left a sliding window, for prompts that branch off
        take_error()
        context = llama_cpp.llama_init_from_model(model, params)
        if not context:
            raise _load_error(self.path, take_error())
        engine = _core.Engine(self.core, context, longest, rewinds)
        if (
            llama_cpp.llama_pooling_type(context) != llama_cpp.LLAMA_POOLING_TYPE_NONE
            or not llama_cpp.llama_get_causal_attn(context)
            or not llama_cpp.llama_get_memory(context)
        ):
            raise self._not_generative()
        return engine

    def _not_generative(self) -> InputError:
        return InputError(
            f"{self.path} is an embedding, encoder or diffusion model; give one that writes text "
            "a token at a time."
        )


def load_vocabulary(path: str | os.PathLike[str]) -> Vocabulary:
    """The vocabulary of a full or vocabulary-only GGUF file. No weights are read."""
    return LoadedFile(Path(path), weights=False).vocabulary()


def _load_error(path: Path, reason: str) -> InputError:
    if "split" in reason:
        advice = "give the first shard, with the same model's other shards beside it, unrenamed"
    elif "unknown model architecture" in reason or "unknown pre-tokenizer" in reason:
        advice = "give a text model that this version of llama.cpp supports"
    elif "allocate" in reason:
        advice = "free some memory or use a smaller quantization"
    else:
        advice = "it is truncated or damaged, so download or convert it again"
    return InputError(f"llama.cpp cannot load {path} ({reason}); {advice}.")
