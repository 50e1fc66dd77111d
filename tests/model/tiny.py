"""GGUF models with random weights, small enough to write in every test."""

import gguf
import numpy as np

WIDTH, HIDDEN, HEADS, LAYERS, WINDOW, EXPERTS = 64, 96, 2, 2, 8, 4
UNK, BOS, EOS = 0, 1, 2
TEMPLATE = "{{ bos_token }}{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}[bot]"

TOKENS = [("<unk>", gguf.TokenType.UNKNOWN)]
TOKENS += [(text, gguf.TokenType.CONTROL) for text in ("<s>", "</s>")]
TOKENS += [(f"<0x{byte:02X}>", gguf.TokenType.BYTE) for byte in range(256)]
TOKENS += [(text, gguf.TokenType.NORMAL) for text in ("▁", "a", "b", "ab", "▁ab")]

_ATTENTION = {f"attn_{part}.weight": (WIDTH, WIDTH) for part in ("q", "k", "v", "output")}
_FEED_FORWARD = {
    "ffn_norm.weight": (WIDTH,),
    "ffn_gate.weight": (HIDDEN, WIDTH),
    "ffn_up.weight": (HIDDEN, WIDTH),
    "ffn_down.weight": (WIDTH, HIDDEN),
}
_LLAMA = _ATTENTION | _FEED_FORWARD
_EXPERTS = _ATTENTION | {
    "ffn_norm.weight": (WIDTH,),
    "ffn_gate_inp.weight": (EXPERTS, WIDTH),
    "ffn_gate_exps.weight": (EXPERTS, HIDDEN, WIDTH),
    "ffn_up_exps.weight": (EXPERTS, HIDDEN, WIDTH),
    "ffn_down_exps.weight": (EXPERTS, WIDTH, HIDDEN),
}
_GEMMA = _LLAMA | {"post_attention_norm.weight": (WIDTH,), "post_ffw_norm.weight": (WIDTH,)}
_MAMBA = {
    "ssm_in.weight": (4 * WIDTH, WIDTH),
    "ssm_conv1d.weight": (2 * WIDTH, 4),
    "ssm_conv1d.bias": (2 * WIDTH,),
    "ssm_x.weight": (4 + 2 * 16, 2 * WIDTH),
    "ssm_dt.weight": (2 * WIDTH, 4),
    "ssm_dt.bias": (2 * WIDTH,),
    "ssm_a": (2 * WIDTH, 16),
    "ssm_d": (2 * WIDTH,),
    "ssm_out.weight": (WIDTH, 2 * WIDTH),
}
_LFM_CONVOLUTION = _FEED_FORWARD | {
    "shortconv.conv.weight": (WIDTH, 3),
    "shortconv.in_proj.weight": (3 * WIDTH, WIDTH),
    "shortconv.out_proj.weight": (WIDTH, WIDTH),
}
_HEAD_NORMS = {f"attn_{part}_norm.weight": (WIDTH // HEADS,) for part in "qk"}
_LFM_ATTENTION = _LLAMA | _HEAD_NORMS

# The layers and settings of each: plain, mixture-of-experts, sliding-window, recurrent and hybrid.
ARCHITECTURES = {
    "llama": ([_LLAMA] * LAYERS, {}),
    "qwen3moe": (
        [_EXPERTS | _HEAD_NORMS] * LAYERS,
        {"expert_count": EXPERTS, "expert_used_count": 2, "expert_feed_forward_length": HIDDEN},
    ),
    "gemma2": ([_GEMMA] * LAYERS, {"attention.sliding_window": WINDOW}),
    "mamba": (
        [_MAMBA] * LAYERS,
        {
            "ssm.conv_kernel": 4,
            "ssm.inner_size": 2 * WIDTH,
            "ssm.state_size": 16,
            "ssm.time_step_rank": 4,
        },
    ),
    "lfm2": (
        [_LFM_CONVOLUTION, _LFM_ATTENTION],
        {"shortconv.l_cache": 3, "attention.head_count_kv": [0, HEADS]},
    ),
}


def write_model(
    path,
    architecture="llama",
    *,
    settings=None,
    tokens=TOKENS,
    template=TEMPLATE,
    add_bos=True,
    change_tensors=None,
    tensors_per_shard=0,
):
    """Write a model, and return the path of its first file."""
    layers, own_settings = ARCHITECTURES[architecture]
    writer = gguf.GGUFWriter(path, architecture, split_max_tensors=tensors_per_shard)
    common = {
        "context_length": 8192,
        "embedding_length": WIDTH,
        "feed_forward_length": HIDDEN,
        "block_count": LAYERS,
        "attention.head_count": HEADS,
        "attention.layer_norm_rms_epsilon": 1e-5,
    }
    for key, value in (common | own_settings | (settings or {})).items():
        kind = gguf.GGUFValueType.UINT32 if type(value) is int else None
        writer.add_key_value(
            f"{architecture}.{key}", value, kind or gguf.GGUFValueType.get_type(value)
        )
    writer.add_tokenizer_model("llama")
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    writer.add_add_bos_token(add_bos)
    if template:
        writer.add_chat_template(template)

    final_norm = "token_embd_norm" if architecture == "lfm2" else "output_norm"
    shapes = {"token_embd.weight": (len(tokens), WIDTH), f"{final_norm}.weight": (WIDTH,)}
    for number, layer in enumerate(layers):
        for name, shape in ({"attn_norm.weight": (WIDTH,)} | layer).items():
            shapes[f"blk.{number}.{name}"] = shape
    random = np.random.default_rng(0)
    tensors = {name: _weights(name, shape, random) for name, shape in shapes.items()}
    if change_tensors:
        change_tensors(tensors)
    for name, tensor in tensors.items():
        writer.add_tensor(name, tensor.astype(np.float32))

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return writer.format_shard_names(path)[0]


def _weights(name, shape, random):
    if "norm" in name:
        return np.ones(shape)
    if name.endswith("ssm_a"):
        return -random.uniform(0.01, 0.5, shape)
    return random.normal(0, shape[-1] ** -0.5, shape)
