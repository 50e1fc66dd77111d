"""Every API that Ollama serves, against the real one: `pytest bench/test_ollama.py`.

It needs `ollama` on PATH, for instance from conda-forge.
"""

import asyncio
import shutil

import pytest

from support import models, servers
from thatsmine.connection import Connection
from thatsmine.draws import Ask
from thatsmine.errors import EndpointError
from thatsmine.suspect import Endpoint

PROMPT = "Once upon a time there lived a girl named Anna and her brother,"
PROMPT_TOKENS = {"chat": 23, "completions": 14}  # Ollama's own template has no system prompt


@pytest.fixture(scope="module")
def base_url():
    if not shutil.which("ollama"):
        pytest.skip("ollama is not on PATH")
    # Its OpenAI routes override the temperature, and top-k is left to make every route greedy.
    with servers.ollama(models.path("135m", "Q8_0"), "PARAMETER top_k 1") as url:
        yield url


def draw(base_url, thinking="default", **options):
    async def run():
        connection = Connection(base_url=base_url, **options)
        async with Endpoint(connection, thinking=thinking) as suspect:
            (answer,) = await suspect.draw([Ask(PROMPT, 2)])
        assert suspect.draws == 2 and not answer.longer
        assert answer.prompt_tokens == PROMPT_TOKENS[connection.prompt_kind]
        return answer

    return asyncio.run(run())


@pytest.mark.parametrize("way", ["limit", "stream"])
@pytest.mark.parametrize("api", ["ollama", "ollama-raw", "chat", "responses", "anthropic"])
def test_each_api_gives_the_likeliest_token(base_url, api, way):
    native = api if api == "ollama-raw" else "ollama"
    logprobs = draw(base_url, api=native, first_token=way, logprobs=True).logprobs
    answer = draw(
        base_url, api=api, first_token=way, thinking="off" if way == "stream" else "default"
    )
    assert answer.texts == (max(logprobs, key=logprobs.get),) * 2


def test_its_completions_route_is_refused(base_url):
    with pytest.raises(EndpointError, match="--api ollama-raw"):
        draw(base_url, api="completions")
