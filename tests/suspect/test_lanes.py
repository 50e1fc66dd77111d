"""The order of requests to llama-server, each of whose slots caches only its last prompt."""

import asyncio
from collections import Counter

import pytest
from aiohttp import web

from support.mock_host import MockHost, completion, prompt_of
from thatsmine.draws import Ask
from thatsmine.suspect.rounds import FEW_DRAWS

PAIRS = [Ask(f"prompt {index % 9}", 2) for index in range(12)]


def host_with(properties, server="llama.cpp", failing_share=0):
    """Each reply names its prompt. `overlaps` counts requests that met another for that prompt."""
    under_way = Counter()

    def intercept(request):
        if request.path == "/v1/models":
            return web.json_response({"data": [{"id": "mock"}]}, headers={"Server": server})
        return web.json_response(properties) if request.path == "/props" else None

    async def reply(body):
        prompt = prompt_of(body)
        host.overlaps += under_way[prompt] > 0
        under_way[prompt] += 1
        await asyncio.sleep(0.005)
        under_way[prompt] -= 1
        if host.random.random() < failing_share:
            return web.Response(status=500)
        return completion([prompt[-1]])

    host = MockHost(reply, intercept=intercept)
    host.overlaps = 0
    return host


@pytest.mark.parametrize("failing_share", [0, 0.1])
@pytest.mark.parametrize(("slots", "most"), [(3, 3), (64, 8)])
def test_each_slot_gets_one_prompts_requests_in_a_row(slots, most, failing_share):
    host = host_with({"total_slots": slots}, failing_share=failing_share)
    _, answers = host.draw(PAIRS)
    assert [answer.texts for answer in answers] == [(ask.prompt[-1],) * 2 for ask in PAIRS]
    assert host.overlaps == 0 and 1 < host.most_in_flight <= most


def test_many_draws_of_one_prompt_use_every_slot():
    host = host_with({"total_slots": 3})
    host.draw([Ask("prompt 1", FEW_DRAWS + 1)])
    assert host.most_in_flight == 3


def test_the_cap_on_requests_holds_for_those_that_wait():
    host = host_with({"total_slots": 3})
    suspect, _ = host.draw(PAIRS, max_requests=5)
    assert (len(host.bodies), suspect.stopped) == (5, "requests")


@pytest.mark.parametrize("properties", [{}, {"total_slots": 0}, {"total_slots": "3"}, []])
def test_a_server_that_does_not_tell_its_slots_is_asked_as_any_other(properties):
    host = host_with(properties)
    host.draw(PAIRS)
    assert host.overlaps > 0 and host.most_in_flight > 3


def test_no_other_server_is_asked_for_its_slots():
    host = host_with({"total_slots": 3}, server="uvicorn")
    host.draw(PAIRS)
    assert "/props" not in {request.path for request in host.requests}
