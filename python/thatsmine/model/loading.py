"""Opening a GGUF file through llama.cpp."""

import ctypes
import os
from collections.abc import Sequence
from pathlib import Path

from thatsmine import _core
from thatsmine.errors import InputError
from thatsmine.model.devices import Gpu
from thatsmine.model.files import checked_shards
from thatsmine.model.library import FILE_TYPES, llama_cpp, start_llama, take_error
from thatsmine.model.vocabulary import Vocabulary

MAX_PROMPT_TOKENS = 4096


class LoadedFile:
    """A file that llama.cpp has accepted. Its memory is freed with the last engine made from it."""

    def __init__(
        self, path: Path, *, weights: bool, gpus: Sequence[Gpu] = (), gpu_layers: int = 0
    ) -> None:
        self.path = path
        self.has_weights = weights
        self.shards = checked_shards(path, need_weights=weights)
        api = start_llama()
        # Always listed, or llama.cpp would send large batches to a GPU that holds no layer.
        devices = (ctypes.c_void_p * (len(gpus) + 1))(*(gpu.handle for gpu in gpus))
        params = llama_cpp.llama_model_default_params()
        params.vocab_only = not weights
        params.devices = ctypes.cast(devices, ctypes.c_void_p)
        params.n_gpu_layers = gpu_layers
        take_error()
        pointer = llama_cpp.llama_model_load_from_file(os.fsencode(path), params)
        if not pointer:
            raise load_error(path, take_error())
        self.core = _core.LoadedModel(api, pointer)
        self.pointer = pointer
        vocab = llama_cpp.llama_model_get_vocab(pointer)
        if vocab is None or not llama_cpp.llama_vocab_type(vocab):
            raise InputError(f"{path} has no tokenizer; give the file of a text model.")
        self._vocab = vocab

    def file_type(self) -> str:
        # llama.cpp guesses an unstated type from the tensors, but only when it loads them.
        if (stated := self._metadata("general.file_type")).isdecimal():
            code = int(stated)
        elif self.has_weights:
            code = llama_cpp.llama_model_ftype(self.pointer) & ~llama_cpp.LLAMA_FTYPE_GUESSED
        else:
            return "unknown"
        return next((name for name, value in FILE_TYPES.items() if value == code), "unknown")

    def layers(self) -> int:
        """How many layers can go on a GPU: the blocks, and the output."""
        blocks = self._metadata(f"{self._metadata('general.architecture')}.block_count")
        return 1 + (int(blocks) if blocks.isdecimal() else 0)

    def vocabulary(self) -> Vocabulary:
        shown, written = self.core.pieces(special=False), self.core.pieces(special=True)
        control = [
            w.decode(errors="replace") for s, w in zip(shown, written, strict=True) if w != s
        ]
        return Vocabulary(shown, control)

    def chat_template(self) -> str | None:
        source = llama_cpp.llama_model_chat_template(self.pointer, None)
        return source.decode(errors="replace") if source else None

    def bos(self) -> int | None:
        token = int(llama_cpp.llama_vocab_bos(self._vocab))
        return token if token >= 0 else None

    def adds_bos(self) -> bool:
        return bool(llama_cpp.llama_vocab_get_add_bos(self._vocab))

    def bos_and_eos_texts(self) -> list[str]:
        vocab = self._vocab
        return [
            llama_cpp.llama_vocab_get_text(vocab, token).decode(errors="replace")
            if token >= 0
            else ""
            for token in (llama_cpp.llama_vocab_bos(vocab), llama_cpp.llama_vocab_eos(vocab))
        ]

    def _metadata(self, key: str) -> str:
        value = ctypes.create_string_buffer(256)
        llama_cpp.llama_model_meta_val_str(self.pointer, key.encode(), value, len(value))
        return value.value.decode(errors="replace")


def load_vocabulary(path: str | os.PathLike[str]) -> Vocabulary:
    """The vocabulary of a full or vocabulary-only GGUF file. No weights are read."""
    return LoadedFile(Path(path), weights=False).vocabulary()


def load_error(path: Path, reason: str) -> InputError:
    if "split" in reason:
        advice = "give the first shard, with the same model's other shards beside it, unrenamed"
    elif "unknown model architecture" in reason or "unknown pre-tokenizer" in reason:
        advice = "give a text model that this version of llama.cpp supports"
    elif "allocate" in reason:
        advice = "free some memory, lower --gpu-layers or use a smaller quantization"
    else:
        advice = "it is truncated or damaged, so download or convert it again"
    return InputError(f"llama.cpp cannot load {path} ({reason}); {advice}.")
