"""A SmolLM2 checkpoint as an F16 GGUF file: what llama.cpp's converter makes, without torch."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import SafetensorsLocal
from numpy.typing import NDArray

from thatsmine.errors import InputError

Tensors = Iterable[tuple[str, NDArray[np.float32]]]

CHECKPOINT_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")

# llama.cpp knows how a tokenizer splits text only by a name, and "smollm" means these steps.
SMOLLM_SPLITTING = ["Digits", "ByteLevel"]


def convert_llama(checkpoint: Path, target: Path, name: str) -> None:
    """Write the Llama-architecture model in the folder `checkpoint` to `target`."""
    config = read_json(checkpoint / "config.json")
    splitting = read_json(checkpoint / "tokenizer.json")["pre_tokenizer"] or {}
    steps = [step["type"] for step in splitting.get("pretokenizers", [])]
    if config["model_type"] != "llama" or steps != SMOLLM_SPLITTING:
        raise InputError(
            f"{name} is not a SmolLM2 model; convert it with llama.cpp's convert_hf_to_gguf.py."
        )

    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
    head_size = config["hidden_size"] // heads
    writer = start_file(target, gguf.MODEL_ARCH.LLAMA, name)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    add_tokenizer(writer, checkpoint, "smollm")
    writer.add_add_space_prefix(False)
    writer.add_add_bos_token(False)
    writer.add_bool("tokenizer.ggml.clean_spaces", False)

    rotated = ("q_proj.weight", "k_proj.weight")
    tensors = (
        (key, interleave_halves(values, head_size) if key.endswith(rotated) else values)
        for key, values in read_tensors(checkpoint)
    )
    finish_file(writer, gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"], tensors)


def interleave_halves(weights: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """Reorder each head's rows: the checkpoint rotates row i with row i + half, GGUF with i + 1."""
    halves = weights.reshape(-1, 2, head_size // 2, weights.shape[1])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_tensors(checkpoint: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """Each tensor of the checkpoint by its own name, widened to float32."""
    for key, tensor in SafetensorsLocal(checkpoint / "model.safetensors").tensors.items():
        stored = gguf.GGMLQuantizationType[tensor.dtype]
        rows = tensor.mmap_bytes().reshape(*tensor.shape[:-1], -1)
        yield key, gguf.dequantize(rows, stored)


def start_file(target: Path, architecture: gguf.MODEL_ARCH, name: str) -> gguf.GGUFWriter:
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_type(gguf.GGUFType.MODEL)
    writer.add_name(name)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    return writer


def add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, splitting: str) -> None:
    """Add a byte-level BPE vocabulary with its merges, special tokens and chat template."""
    tokenizer = read_json(checkpoint / "tokenizer.json")
    tokens = {
        token: (text, gguf.TokenType.NORMAL) for text, token in tokenizer["model"]["vocab"].items()
    }
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    texts, kinds = zip(*(tokens[token] for token in range(len(tokens))), strict=True)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitting)
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(writer, quiet=True)


def finish_file(
    writer: gguf.GGUFWriter, architecture: gguf.MODEL_ARCH, blocks: int, tensors: Tensors
) -> None:
    """Write `tensors` under llama.cpp's names. A tied output layer is simply left out."""
    names = gguf.get_tensor_name_map(architecture, blocks)
    for key, values in tensors:
        name = names.get_name(key, try_suffixes=(".weight", ".bias"))
        if name is None:
            raise InputError(f"llama.cpp has no place for the tensor {key}; use its own converter.")
        # llama.cpp adds or scales by these tensors, and does that only in float32.
        stays_wide = values.ndim == 1 or name == "position_embd.weight"
        writer.add_tensor(name, np.ascontiguousarray(values, "<f4" if stays_wide else "<f2"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
