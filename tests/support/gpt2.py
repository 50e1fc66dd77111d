"""GPT-2 checkpoints as GGUF files, so that the tests have a second family of models."""

import gguf

from thatsmine.model.convert import add_tokenizer, finish_file, read_json, read_tensors, start_file

CAUSAL_MASKS = (".attn.bias", ".attn.masked_bias")
STORED_TRANSPOSED = (".c_attn.weight", ".c_proj.weight", ".c_fc.weight")


def convert_gpt2(checkpoint, target, name):
    config = read_json(checkpoint / "config.json")
    writer = start_file(target, gguf.MODEL_ARCH.GPT2, name)
    writer.add_block_count(config["n_layer"])
    writer.add_context_length(config["n_ctx"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    add_tokenizer(writer, checkpoint, "gpt-2")
    tensors = (
        (key, values.T if key.endswith(STORED_TRANSPOSED) else values)
        for key, values in read_tensors(checkpoint)
        if not key.endswith(CAUSAL_MASKS)
    )
    finish_file(writer, gguf.MODEL_ARCH.GPT2, config["n_layer"], tensors)
