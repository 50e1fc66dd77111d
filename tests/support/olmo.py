"""OLMo 2 checkpoints as GGUF files: a family of chat models that shares nothing with SmolLM."""

import gguf

from thatsmine.model.convert import add_tokenizer, finish_file, read_json, read_tensors, start_file


def convert_olmo(checkpoint, target, name):
    config = read_json(checkpoint / "config.json")
    writer = start_file(target, gguf.MODEL_ARCH.OLMO2, name)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    add_tokenizer(writer, checkpoint, "dbrx")
    writer.add_add_bos_token(False)
    size = len(writer.kv_data[0][gguf.Keys.Tokenizer.LIST].value)
    # The checkpoint pads its embeddings past the last token.
    tensors = (
        (key, values[:size] if len(values) == config["vocab_size"] else values)
        for key, values in read_tensors(checkpoint)
    )
    finish_file(writer, gguf.MODEL_ARCH.OLMO2, config["num_hidden_layers"], tensors)
