"""The client against llama-server and llama-cpp-python's server."""

import asyncio
import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.stats import permutation_test

from support.servers import llama_cpp_python_server, llama_server, proxy
from thatsmine.connection import Connection
from thatsmine.draws import Ask
from thatsmine.errors import EndpointError
from thatsmine.suspect import Endpoint

KEY = "right-key"
PROMPT = "Once upon a time there lived a girl named Anna and her brother,"  # many names may follow

# The fixed seeds would make llama-server repeat one token, and llama-cpp-python one stream.
SERVERS = {
    "llama-server": lambda path: llama_server(
        path, "--seed", "1", "--api-key", KEY, "--parallel", "4"
    ),
    "llama-cpp-python": lambda path: llama_cpp_python_server(path, "--seed", "1", "--api_key", KEY),
}


@pytest.fixture(scope="module", params=SERVERS)
def server(request, models):
    with SERVERS[request.param](models.path("135m", "Q8_0")) as url:
        yield request.param, url


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("HOST_KEY", KEY)


def draw(url, *rounds, **options):
    async def run():
        async with Endpoint(Connection(base_url=url, api_key_env="HOST_KEY", **options)) as suspect:
            assert suspect.draws == 0
            return suspect, [await suspect.draw(asks) for asks in rounds]

    return asyncio.run(run())


@pytest.mark.parametrize("api", ["chat", "completions"])
def test_both_routes_give_tokens_and_what_n_does_is_found(server, api):
    name, url = server
    rounds = [[Ask(PROMPT, 8)], [Ask(PROMPT, 16)]]
    suspect, answers = draw(url.removesuffix("/v1"), *rounds, api=api, concurrency=1)
    assert suspect.url == url
    assert [len(answer.texts) for (answer,) in answers] == [8, 16]
    assert suspect.unusable.total() < 6 and answers[0][0].prompt_tokens >= 6
    if name == "llama-cpp-python":
        assert suspect.findings == ("The host ignores `n`, so each draw takes a request.",)
        assert suspect.draws == suspect.requests == 24
    elif api == "completions":  # where this prompt's first token is far from certain
        assert "at most 4" in suspect.findings[0] and suspect.requests < 24


def test_seeded_draws_are_independent(server):
    """Neighbouring slots, which share a request where `n` works, agree only as strangers do."""

    def agreeing_neighbours(codes):
        return sum(a == b for a, b in itertools.pairwise(codes))

    _, [[answer]] = draw(server[1], [Ask(PROMPT, 96)], api="completions")
    assert len(Counter(answer.texts)) >= 4
    codes = np.array([answer.texts.index(text) for text in answer.texts])
    # Seeds are fresh on each run. The least p-value is 1e-4, so that is the false alarm rate.
    test = permutation_test(
        [codes], agreeing_neighbours, permutation_type="pairings", alternative="greater"
    )
    assert test.pvalue > 1.5e-4


def test_a_wrong_key_or_route_fails_on_entering(server, monkeypatch):
    with pytest.raises(EndpointError, match=r"HTTP 404.*/v1"):
        draw(server[1].replace("/v1", "/nowhere"))
    monkeypatch.setenv("HOST_KEY", "wrong-key")
    with pytest.raises(EndpointError, match=r"HTTP 401.*--api-key-env"):
        draw(server[1])


@pytest.mark.parametrize("api", ["chat", "completions"])
def test_the_three_ways_see_the_same_first_token(server, api):
    # A prompt's first request rounds otherwise than its cached repeats, which can break a near tie.
    with proxy(server[1], {"temperature": 0}) as url:
        _, limit, stream, longer = (
            draw(url, [Ask(PROMPT, 1)], api=api, first_token=way)[1][0][0].texts[0]
            for way in ("limit", "limit", "stream", "atomic")
        )
    assert stream == limit
    assert longer.startswith(limit) and len(longer) > len(limit)
