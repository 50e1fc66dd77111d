import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import gguf
import numpy as np
import pytest
from scipy.special import expit, softmax

from thatsmine.errors import InputError
from thatsmine.model import Model
from thatsmine.model.checkpoints import download_checkpoint, fetch_gguf
from thatsmine.model.convert import convert_llama, read_json, read_tensors

REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def checkpoint():
    return download_checkpoint(REPO)


@pytest.fixture(scope="module")
def converted(checkpoint, tmp_path_factory):
    """A fresh conversion: the cached file may be the work of older code."""
    path = tmp_path_factory.mktemp("converted") / "model.gguf"
    convert_llama(checkpoint, path, "fresh")
    yield path
    path.unlink()


def reference_logits(checkpoint, tokens):
    """The Llama architecture in plain NumPy, on the checkpoint's own layout."""
    config, weights = read_json(checkpoint / "config.json"), dict(read_tensors(checkpoint))
    size = config["hidden_size"] // config["num_attention_heads"]
    sharing = config["num_attention_heads"] // config["num_key_value_heads"]
    angles = np.outer(range(len(tokens)), config["rope_theta"] ** (-np.arange(0, size, 2) / size))
    future = np.triu(np.full((len(tokens), len(tokens)), -np.inf), 1)

    def norm(x, name):
        scale = np.sqrt((x**2).mean(-1, keepdims=True) + config["rms_norm_eps"])
        return x / scale * weights[f"model.{name}.weight"]

    def linear(x, name):
        return x.astype(np.float32) @ weights[f"model.{name}.weight"].T

    def heads(x, name):
        return linear(x, name).reshape(len(tokens), -1, size).swapaxes(0, 1)

    def rotate(x):
        turned = (x[..., : size // 2] + 1j * x[..., size // 2 :]) * np.exp(1j * angles)
        return np.concatenate([turned.real, turned.imag], -1)

    x = weights["model.embed_tokens.weight"][tokens]
    for layer in (f"layers.{index}" for index in range(config["num_hidden_layers"])):
        h = norm(x, f"{layer}.input_layernorm")
        q, k, v = (heads(h, f"{layer}.self_attn.{part}_proj") for part in "qkv")
        scores = rotate(q) @ rotate(k).repeat(sharing, 0).mT / np.sqrt(size) + future
        attended = (softmax(scores, -1) @ v.repeat(sharing, 0)).swapaxes(0, 1)
        x = x + linear(attended.reshape(x.shape), f"{layer}.self_attn.o_proj")
        h = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (linear(h, f"{layer}.mlp.{part}_proj") for part in ("gate", "up"))
        x = x + linear(gate * expit(gate) * up, f"{layer}.mlp.down_proj")
    return linear(norm(x[-1], "norm"), "embed_tokens")


def test_llama_cpp_computes_the_checkpoints_logits(checkpoint, converted):
    with Model(converted, threads=1) as model:
        prompt = model.render("Name 12 rivers.", "chat")
        tokens, logits = model.tokenize(prompt), model.logits([prompt])[0]
        pieces = [model.vocabulary.pieces[token] for token in tokens]
    assert pieces[:2] == [b"", b"system"]  # the template's own start token, and no added BOS
    assert b"|Name| |1|2| rivers|.|" in b"|".join(pieces)  # this tokenizer splits digits
    assert np.abs(logits - reference_logits(checkpoint, tokens)).max() < 0.1  # F16 arithmetic


def test_metadata_and_tensor_types(checkpoint, converted):
    reader = gguf.GGUFReader(converted)
    expected = {
        "ggml.pre": "smollm",
        "ggml.add_bos_token": False,
        "ggml.bos_token_id": 1,
        "ggml.eos_token_id": 2,
        "chat_template": read_json(checkpoint / "tokenizer_config.json")["chat_template"],
    }
    assert {key: reader.fields[f"tokenizer.{key}"].contents() for key in expected} == expected
    assert "output.weight" not in {tensor.name for tensor in reader.tensors}
    kinds = {(len(tensor.shape), tensor.tensor_type.name) for tensor in reader.tensors}
    assert kinds == {(1, "F32"), (2, "F16")}


@pytest.mark.parametrize("name", ["gpt2", "distilgpt2"])
def test_the_gpt2_conversion_can_count(models, name):
    with Model(models.path(name), threads=1) as model:
        likeliest = model.logits(["1, 2, 3, 4, 5, 6,"]).argmax()
        assert model.vocabulary.pieces[likeliest] == b" 7"


def test_other_models_are_refused(checkpoint, tmp_path):
    (tmp_path / "config.json").symlink_to(checkpoint / "config.json")
    (tmp_path / "tokenizer.json").write_text(json.dumps({"pre_tokenizer": None}))
    with pytest.raises(InputError, match="not a SmolLM2 model"):
        convert_llama(tmp_path, tmp_path / "model.gguf", "other")


def test_a_cached_file_is_not_made_again(models):
    assert models.path("135m") == fetch_gguf(REPO, convert=lambda *_: pytest.fail("converted"))


def test_a_failed_download_is_one_line_and_leaves_no_file(tmp_path):
    class Refusing(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(403)

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Refusing) as hub:
        Thread(target=hub.serve_forever).start()
        environment = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path / "hub"),
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "THATSMINE_CACHE": str(tmp_path),
        }
        code = f"from thatsmine.model.checkpoints import fetch_gguf; fetch_gguf({REPO!r})"
        result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
        hub.shutdown()
    last_line = result.stderr.decode().splitlines()[-1]
    assert last_line.startswith(f"thatsmine.errors.EndpointError: Cannot download {REPO}")
    assert not list((tmp_path / "models").iterdir())
