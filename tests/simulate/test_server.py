import asyncio
import json
from collections import Counter
from contextlib import asynccontextmanager

import aiohttp
import pytest
from scipy import stats

from thatsmine.errors import InputError
from thatsmine.simulate import host
from thatsmine.simulate.sampling import Sampler
from thatsmine.simulate.server import serve
from thatsmine.simulate.settings import LLAMA_SERVER_DEFAULTS, Settings
from thatsmine.simulate.wire import MAX_REPLY_TOKENS

GREEDY = Settings(temperature=0)


def chat(text="How are you?", **fields):
    body = {"messages": [{"role": "user", "content": text}], "max_tokens": 1, **fields}
    return "chat/completions", body


def raw(text, **fields):
    return "completions", {"prompt": text, "max_tokens": 1, **fields}


@asynccontextmanager
async def client(model, settings, headers=None, **options):
    async def send(route, body=None):
        data = json.dumps(body) if isinstance(body, dict) else body
        async with session.request("POST" if body else "GET", f"{url}/{route}", data=data) as reply:
            is_json = reply.content_type == "application/json"
            return reply.status, await (reply.json() if is_json else reply.text())

    async with (
        serve(model, settings, **options) as url,
        aiohttp.ClientSession(headers=headers) as session,
    ):
        yield send


def ask(model, settings, *requests, **options):
    """The status and body of each request, all sent at once."""

    async def main():
        async with client(model, settings, **options) as send:
            return await asyncio.gather(*(send(*request) for request in requests))

    return asyncio.run(main())


def texts(reply):
    return [choice.get("text") or choice["message"]["content"] for choice in reply[1]["choices"]]


@pytest.fixture
def batches(model, monkeypatch):
    """The size of each batch that the model computes."""
    sizes, compute = [], model.logits_of_tokens
    monkeypatch.setattr(
        model, "logits_of_tokens", lambda *args: sizes.append(len(args[0])) or compute(*args)
    )
    return sizes


def test_draws_follow_the_hidden_settings_not_the_request(model, batches):
    text = "river seven blue window"
    requests = [chat(text, n=128, seed=seed, temperature=0) for seed in range(40)]
    replies = ask(model, LLAMA_SERVER_DEFAULTS, *requests)
    assert batches == [1]
    counts = Counter(shown.encode() for reply in replies for shown in texts(reply))
    pieces = model.vocabulary.pieces
    logits = model.logits([model.render(text, "chat")])[0]
    ids, shares = Sampler(LLAMA_SERVER_DEFAULTS, pieces).distribution(logits)
    assert len(ids) > 2
    assert stats.chisquare([counts[pieces[token]] for token in ids], 5120 * shares).pvalue > 1e-4


def test_seeds(model):
    same, again, other = ask(model, Settings(), *(chat(n=64, seed=s) for s in (-7, -7, 8)))
    assert texts(same) == texts(again) != texts(other)
    same, again, other = (ask(model, Settings(), chat(n=64), seed=s)[0] for s in (1, 1, 2))
    assert texts(same) == texts(again) != texts(other)


def test_concurrent_requests_share_batches_and_get_their_own_replies(model, batches):
    prompts = [f"{n}, {n}, {n}, {n}, {n}, {n}, " for n in range(10)]
    replies = ask(model, GREEDY, *map(raw, prompts))
    assert sum(batches) == 10 and max(batches) > 1
    assert [texts(reply) for reply in replies] == [[str(n)] for n in range(10)]


def test_the_cache_drops_the_least_recently_used(model, batches, monkeypatch):
    monkeypatch.setattr(host, "CACHE_BYTES", 2.5 * 12 * len(model.vocabulary))  # holds two

    async def main():
        async with client(model, Settings()) as send:
            return [await send(*raw(prompt)) and len(batches) for prompt in "abacab"]

    assert asyncio.run(main()) == [1, 2, 2, 3, 3, 4]


def test_a_request_that_hangs_up_leaves_the_others_their_reply(model):
    async def main():
        simulated = host.Host(model, GREEDY, None)
        leaves, stays = (asyncio.create_task(simulated.generate([100], 1, 1, 0)) for _ in "ab")
        await asyncio.sleep(0)
        leaves.cancel()
        worker = asyncio.create_task(simulated.run())
        reply = await asyncio.wait_for(stays, 60)
        worker.cancel()
        return reply

    assert asyncio.run(main()) == [(model.logits_of_tokens([[100]]).argmax(),)]


def test_longer_replies_are_generated_and_streamed(model):
    question = "What is the capital of France?"
    fields = {"max_completion_tokens": 30, "stream_options": {"include_usage": True}}
    whole, streamed, endless = ask(
        model,
        GREEDY,
        chat(question, **fields),
        chat([{"type": "text", "text": question}], stream=True, **fields),
        raw("a a a a a a a a", max_tokens=10**6),
    )
    assert texts(whole) == ["The capital of France is Paris."]
    assert whole[1]["choices"][0]["finish_reason"] == "stop"
    prompt = len(model.tokenize(model.render(question, "chat")))
    usage = {"prompt_tokens": prompt, "completion_tokens": 8, "total_tokens": prompt + 8}
    assert whole[1]["usage"] == usage

    *events, done = (event.removeprefix("data: ") for event in streamed[1].strip().split("\n\n"))
    *chunks, last = map(json.loads, events)
    choices = [chunk["choices"][0] for chunk in chunks]
    assert ["".join(choice["delta"]["content"] for choice in choices)] == texts(whole)
    assert [choice["finish_reason"] for choice in choices] == [None] * 7 + ["stop"]
    assert (last["usage"], done) == (usage, "[DONE]")

    assert endless[1]["usage"]["completion_tokens"] == MAX_REPLY_TOKENS
    assert endless[1]["choices"][0]["finish_reason"] == "length"


def test_json_mode_ends_where_the_object_closes(model):
    pieces = model.vocabulary.pieces
    settings = Settings(json_mode=True, logit_bias={pieces.index(b"{}"): 100.0})
    (reply,) = ask(model, settings, chat(max_tokens=9))
    assert (texts(reply), reply[1]["choices"][0]["finish_reason"]) == (["{}"], "stop")


@pytest.mark.parametrize(
    ("piece", "shown", "finish_reason"),
    [(b" red", " red", "length"), (b"\xe2", "\ufffd", "length"), (b"", "", "stop")],
)
def test_awkward_tokens(model, piece, shown, finish_reason):
    forced = Settings(logit_bias={model.vocabulary.pieces.index(piece): 100.0})
    (reply,) = ask(model, forced, chat())
    assert (texts(reply), reply[1]["choices"][0]["finish_reason"]) == ([shown], finish_reason)


def test_bad_requests_get_json_errors_and_spare_the_good_ones(model):
    bad = [
        (400, ("completions", b"{")),
        (400, ("completions", b'{"prompt": "\xff"}')),
        (400, ("completions", b'{"x": ' + b"[" * 100_000)),
        (400, raw("")),
        (400, raw("a " * 5000)),
        (400, chat(n=129)),
        (400, chat(max_tokens=0)),
        (400, chat(messages=[])),
        (404, chat(model="another")),
        (404, ("embeddings", {"input": "a"})),
        (405, ("completions",)),
        (413, raw("a" * 2**20)),
    ]
    requests = [request for _, request in bad]
    *errors, good, listing = ask(
        model, GREEDY, *requests, chat(model="mine"), ("models",), name="mine"
    )
    assert [status for status, _ in errors] == [status for status, _ in bad]
    assert all(body["error"]["message"] for _, body in errors)
    assert texts(good) == ["I"]
    assert [entry["id"] for entry in listing[1]["data"]] == ["mine"]


@pytest.mark.parametrize(("key", "status"), [(None, 401), ("wröng", 401), ("secret", 200)])
def test_api_key(model, key, status):
    headers = key and {"Authorization": f"Bearer {key}"}
    replies = ask(model, GREEDY, ("models",), raw("a"), api_key="secret", headers=headers)
    assert [reply[0] for reply in replies] == [status, status]


def test_listens_on_localhost_and_refuses_a_port_in_use(model):
    async def main():
        async with serve(model, GREEDY) as url:
            port = int(url.removeprefix("http://127.0.0.1:").removesuffix("/v1"))
            async with serve(model, GREEDY, port=port):
                pass

    with pytest.raises(InputError, match="another address or port"):
        asyncio.run(main())
