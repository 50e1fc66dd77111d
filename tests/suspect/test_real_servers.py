"""The client against llama-server and llama-cpp-python's server."""

import asyncio
import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.stats import permutation_test

from support.servers import llama_cpp_python_server, llama_server
from thatsmine.connection import Connection
from thatsmine.draws import Ask
from thatsmine.errors import EndpointError
from thatsmine.methods import PROMPT_KINDS
from thatsmine.suspect import Endpoint
from thatsmine.suspect.checking import mismatch
from thatsmine.suspect.dialects import DIALECTS

KEY = "right-key"
PROMPT = "Once upon a time there lived a girl named Anna and her brother,"  # many names may follow
PROMPT_TOKENS = {"completions": 14, "chat": 44}

# The fixed seeds would make llama-server repeat one token, and llama-cpp-python one stream.
SERVERS = {
    "llama-server": lambda path: llama_server(
        path, "--seed", "1", "--api-key", KEY, "--parallel", "4"
    ),
    "llama-cpp-python": lambda path: llama_cpp_python_server(path, "--seed", "1", "--api_key", KEY),
}
APIS = {
    "llama-server": ["chat", "completions", "responses", "anthropic", "llama-server"],
    "llama-cpp-python": ["chat", "completions"],
}


@pytest.fixture(scope="module", params=SERVERS)
def server(request, models):
    with SERVERS[request.param](models.path("135m", "Q8_0")) as url:
        yield request.param, url


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("HOST_KEY", KEY)


def draw(url, ask, **options):
    async def run():
        connection = Connection(base_url=url, api_key_env="HOST_KEY", **options)
        async with Endpoint(connection, on_exchange=exchanges.append) as suspect:
            assert suspect.draws == 0
            (answer,) = await suspect.draw([ask])
        assert not any(mismatch(connection, ask, exchange) for exchange in exchanges)
        return suspect, answer

    exchanges = []
    return asyncio.run(run())


def test_every_api_shows_the_same_first_token_in_every_way(server):
    name, url = server
    for api in APIS[name]:
        options = {"api": api, "body": {"temperature": 0}}
        # A prompt's first request rounds otherwise than its cached repeats, which can break a tie.
        draw(url, Ask(PROMPT, 1), **options)
        _, limit = draw(url, Ask(PROMPT, 1), **options)
        suspect, stream = draw(url, Ask(PROMPT, 2), first_token="stream", **options)
        assert stream.texts == limit.texts * 2 and not (limit.longer or stream.longer)
        assert suspect.requests == 2
        assert limit.prompt_tokens == PROMPT_TOKENS[PROMPT_KINDS[api]]
        assert stream.prompt_tokens == (limit.prompt_tokens if name == "llama-server" else None)
    _, longer = draw(url, Ask(PROMPT, 1), first_token="atomic", **options)
    assert longer.longer and longer.texts[0].startswith(limit.texts[0])
    assert len(longer.texts[0]) > len(limit.texts[0])


def test_logprobs_come_through_or_their_lack_is_named(server):
    name, url = server
    if name == "llama-cpp-python":  # started without --logits_all
        with pytest.raises(EndpointError, match="logits_all"):
            draw(url, Ask(PROMPT, 1), api="completions", logprobs=True)
        return
    for api in ("completions", "llama-server", "chat"):
        _, answer = draw(url, Ask(PROMPT, 1), api=api, logprobs=True, body={"temperature": 0})
        assert max(answer.logprobs, key=answer.logprobs.get) == answer.texts[0]
        assert len(answer.logprobs) >= 15


def test_what_n_does_is_found_and_seeded_draws_are_independent(server):
    """Neighbouring slots, which share a request where `n` works, agree only as strangers do."""

    def agreeing_neighbours(codes):
        return sum(a == b for a, b in itertools.pairwise(codes))

    name, url = server
    native = name == "llama-server"
    api = "llama-server" if native else "completions"
    suspect, answer = draw(url, Ask(PROMPT, 64), api=api, concurrency=2)
    assert any("ignores `n`" in finding for finding in suspect.findings) != native
    assert (suspect.draws > 64) == native  # a trial of `n` costs a draw, if it is honoured
    assert len(Counter(answer.texts)) >= 4
    codes = np.array([answer.texts.index(text) for text in answer.texts])
    # Seeds are fresh on each run. The least p-value is 1e-4, so that is the false alarm rate.
    test = permutation_test(
        [codes], agreeing_neighbours, permutation_type="pairings", alternative="greater"
    )
    assert test.pvalue > 1.5e-4


def test_only_llama_server_reports_the_work_that_its_cache_saves(server):
    async def run():
        connection = Connection(base_url=url, api_key_env="HOST_KEY", concurrency=1)
        async with Endpoint(connection, on_exchange=exchanges.append) as suspect:
            await suspect.draw([Ask("Which river is longest?", 2)])

    (name, url), exchanges = server, []
    asyncio.run(run())
    new, repeated = (DIALECTS["chat"].parse_reply(exchange.reply).work for exchange in exchanges)
    if name == "llama-server":
        assert new.tokens > repeated.tokens == 1 and new.milliseconds > 0
    else:
        assert new is repeated is None


def test_a_wrong_key_or_route_fails_on_entering(server, monkeypatch):
    with pytest.raises(EndpointError, match=r"HTTP 404.*/v1"):
        draw(server[1].replace("/v1", "/nowhere"), Ask(PROMPT, 1))
    monkeypatch.setenv("HOST_KEY", "wrong-key")
    for api in APIS[server[0]]:
        with pytest.raises(EndpointError, match=r"HTTP 401.*--api-key-env"):
            draw(server[1], Ask(PROMPT, 0), api=api)
