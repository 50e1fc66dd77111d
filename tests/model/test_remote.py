import asyncio
import socket
import threading

import numpy as np
import pytest
from aiohttp import web
from scipy.special import log_softmax

from model.mocks import serving
from model.tiny import TOKENS, write_model
from support.servers import LOCALHOST, llama_server
from thatsmine.errors import EndpointError, InputError
from thatsmine.model import Loader, RemoteModel

KEY = "sk-0wner5secret"
PROMPTS = [[1, 260 + n % 4, 3 + n] for n in range(100)] + [[1, 260, 3]]


def test_real_llama_server_gives_the_local_logits(smollm):
    texts = ["Describe the river.", "Name a colour.", "Describe the river."]
    prompts = [smollm.prompt(text, "chat") for text in texts]
    expected = log_softmax(smollm.logits_of_tokens(prompts), axis=1)
    with llama_server(smollm.path) as url, Loader(logits_url=url).open(smollm.path) as remote:
        assert [remote.prompt(text, "chat") for text in texts] == prompts
        logits = remote.logits_of_tokens(prompts)
    known = ~np.isnan(logits)
    assert known.sum(axis=1).tolist() == [Loader.logits_top] * 3
    np.testing.assert_allclose(logits[known], expected[known], atol=0.05)
    assert (np.where(known, -np.inf, expected).max(axis=1) < np.nanmin(logits, axis=1) + 0.05).all()
    assert (remote.sha256, remote.file_type) == (smollm.sha256, "F16")
    assert (remote.computation.engine, remote.can_quantize) == ("llamacpp", False)


def test_llama_servers_settings_and_stray_bytes_do_not_matter(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("OWN_KEY", KEY)
    no_weights = write_model(tmp_path / "vocabulary.gguf", change_tensors=dict.clear)
    expected = log_softmax(tiny.logits_of_tokens(PROMPTS), axis=1)
    assert any(b"\xc2" <= tiny.vocabulary.pieces[top] <= b"\xf4" for top in expected.argmax(axis=1))
    flags = "--api-key", KEY, "--temp", "0.3", "--top-k", "2", "--repeat-penalty", "2"
    with llama_server(tiny.path, *flags) as url:
        with RemoteModel(no_weights, url.removesuffix("/v1"), api_key_env="OWN_KEY") as remote:
            np.testing.assert_allclose(remote.logits_of_tokens(PROMPTS), expected, atol=0.02)
        with pytest.raises(EndpointError, match="--logits-key-env"):
            RemoteModel(no_weights, url)
        other = write_model(tmp_path / "other.gguf", tokens=[*TOKENS[:-1], ("▁ba", TOKENS[-1][1])])
        with pytest.raises(InputError, match="another vocabulary"):
            RemoteModel(other, url, api_key_env="OWN_KEY")


class Vllm:
    """vLLM's replies for `model`. `spoil` may change one, or raise an HTTP error."""

    def __init__(self, model, most=20, spoil=lambda reply: None):
        self.model, self.most, self.spoil = model, most, spoil
        self.keys, self.prompts = set(), []

    async def models(self, request):
        self.keys.add(request.headers.get("Authorization"))
        return web.json_response({"data": [{"id": name, "owned_by": "vllm"} for name in "ab"]})

    async def complete(self, request):
        body = await request.json()
        self.prompts.append(body["prompt"])
        if (wanted := body["logprobs"]) > self.most:
            said = f"Requested sample logprobs of {wanted}, which is greater than max allowed: 20"
            return web.json_response({"error": {"message": said}}, status=400)
        assert body["model"] == "b" and body["return_tokens_as_token_ids"]
        row = log_softmax(self.model.logits_of_tokens([body["prompt"]])[0])
        ids = np.argsort(-row)[:wanted]
        top = {f"token_id:{token}": float(row[token]) for token in reversed(ids)}
        logprobs = {"tokens": [f"token_id:{ids[0]}"], "top_logprobs": [top]}
        text = self.model.vocabulary.pieces[ids[0]].decode(errors="replace")
        reply = {
            "choices": [{"text": text, "logprobs": logprobs}],
            "usage": {"prompt_tokens": len(body["prompt"])},
        }
        self.spoil(reply)
        return web.json_response(reply)

    def serving(self):
        return serving(
            web.get("/v1/models", self.models), web.post("/v1/completions", self.complete)
        )


def opened(server, url, **options):
    return RemoteModel(server.model.path, url, **{"served_name": "b", "top": 20} | options)


def test_vllms_replies_inside_a_running_loop(tiny, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server, seen = Vllm(tiny), []
    whole = log_softmax(tiny.logits_of_tokens(PROMPTS), axis=1)

    async def notebook_cell():
        with opened(server, url) as remote:
            top = remote.top_logits_of_tokens(PROMPTS, 30, lambda *step: seen.append(step))
            return top, remote.logits_of_tokens(PROMPTS[:1], top[0][0, [3, 25, 3]])

    with server.serving() as url:
        (ids, logits), chosen = asyncio.run(notebook_cell())
    np.testing.assert_allclose(logits[:, :20], -np.sort(-whole)[:, :20], atol=0.02)
    np.testing.assert_allclose(logits[:, :20], np.take_along_axis(whole, ids[:, :20], 1), atol=0.02)
    assert np.isnan(logits[:, 20:]).all() and all(len(set(row)) == 30 for row in ids)
    np.testing.assert_allclose(chosen[0], logits[0, [3, 25, 3]], atol=0.02)
    assert seen[-1] == (101, 101) and len(server.prompts) == 1 + 100 + 1
    assert server.keys == {None}


def test_passing_fault_is_retried(tiny):
    faults = [web.HTTPServiceUnavailable(headers={"Retry-After": "0.01"}) for _ in range(3)]

    def spoil(reply):
        if faults:
            raise faults.pop()

    server = Vllm(tiny, spoil=spoil)
    with server.serving() as url, opened(server, url):
        assert len(server.prompts) == 4


def choice(**fields):
    return lambda reply: reply["choices"][0].update(fields)


def sampled(token, text):
    name = f"token_id:{token}"
    return choice(text=text, logprobs={"tokens": [name], "top_logprobs": [{name: -1.0}]})


def echo_key(reply):
    raise web.HTTPUnauthorized(text=f"\x1b[2J{KEY} is wrong")


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (None, {"top": 21}, "max allowed: 20.*--max-logprobs"),
        (None, {"served_name": None}, "serves a, b; name one in --logits-model"),
        (choice(logprobs=None), {}, "no log-probabilities"),
        (choice(logprobs={"tokens": ["a"], "top_logprobs": [{"a": -1}]}), {}, "does not answer"),
        (lambda reply: reply["usage"].update(prompt_tokens=99), {}, "as they are"),
        (sampled(len(TOKENS), "a"), {}, "another vocabulary"),
        (sampled(len(TOKENS) - 1, " ba"), {}, "another vocabulary"),
        (echo_key, {"api_key_env": "OWN_KEY"}, r"\*\*\* is wrong"),
    ],
)
def test_unusable_servers_are_refused_on_opening(tiny, monkeypatch, spoil, options, message):
    monkeypatch.setenv("OWN_KEY", KEY)
    server = Vllm(tiny, spoil=spoil or (lambda reply: None))
    with server.serving() as url:
        threads = threading.active_count()
        with pytest.raises((InputError, EndpointError), match=message) as caught:
            opened(server, url, **options)
        assert threading.active_count() == threads
    assert KEY not in str(caught.value) and str(caught.value).isprintable()


def test_server_that_is_not_there(tiny_path):
    with socket.socket() as deaf:
        deaf.bind((LOCALHOST, 0))
        with pytest.raises(EndpointError, match=r"cannot be reached.*--logits-url"):
            RemoteModel(tiny_path, f"http://{LOCALHOST}:{deaf.getsockname()[1]}")
    with pytest.raises(InputError, match="--logits-url"):
        RemoteModel(tiny_path, "not a url")


def test_bad_calls_and_ctrl_c_send_little(tiny):
    def interrupt(*_):
        raise KeyboardInterrupt

    server = Vllm(tiny)
    with server.serving() as url, opened(server, url) as remote:
        for call in (
            lambda: remote.logits_of_tokens([[3], []]),
            lambda: remote.logits_of_tokens([[3]], [-1]),
            lambda: remote.top_logits_of_tokens([[len(TOKENS)]], 1),
            lambda: remote.top_logits_of_tokens([[3]], 0),
            lambda: remote.quantized("Q4_0"),
        ):
            with pytest.raises(InputError):
                call()
        assert len(server.prompts) == 1
        with pytest.raises(KeyboardInterrupt):
            remote.logits_of_tokens(PROMPTS, progress=interrupt)
        assert remote.logits_of_tokens(PROMPTS[:2], [0]).shape == (2, 1)
    assert len(server.prompts) < len(PROMPTS) / 2
    with pytest.raises(InputError, match="closed"):
        remote.logits_of_tokens([[3]])
