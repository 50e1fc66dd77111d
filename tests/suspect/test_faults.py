"""Hosts that fail, stall, or push back."""

import asyncio
import gc
import random
import time
import warnings
from collections import Counter
from email.utils import formatdate

import pytest
from aiohttp import web
from scipy.stats import chisquare

from support.mock_host import LONE_BYTE, WORDS, MockHost, error, failure, prompt_of
from thatsmine.connection import Connection
from thatsmine.draws import Ask
from thatsmine.errors import EndpointError
from thatsmine.suspect import Endpoint
from thatsmine.suspect.failures import LONGEST_WAIT, Faulted, TimedOut, retry_after
from thatsmine.suspect.throttle import Throttle
from thatsmine.suspect.transport import LARGEST_REPLY

ROUND = [Ask(f"prompt {index}", 8) for index in range(10)]


FAULTS = {
    **{status: lambda host, status=status: error(status) for status in (408, 409, 429, 500, 503)},
    "error in a 200": lambda host: {"error": {"code": 502, "message": "upstream"}},
    "no choices": lambda host: {"choices": []},
    "not JSON": lambda host: web.Response(text="<html>"),
    "hang-up": lambda host: failure("hang-up", host.requests[-1]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_passing_faults_lose_nothing(fault):
    host = MockHost(lambda body: FAULTS[fault](host) if len(host.bodies) in (1, 5) else None)
    suspect, answers = host.draw(ROUND)
    assert all(len(answer.texts) == 8 and None not in answer.texts for answer in answers)
    assert (suspect.draws, suspect.requests) == (host.served, len(host.bodies))


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("good", [0, 10])
def test_lasting_faults_end_in_an_error(fault, good):
    host = MockHost(lambda body: FAULTS[fault](host) if len(host.bodies) > good else None)
    with pytest.raises(EndpointError, match=r"^http://127\.0\.0\.1:\d+/v1 .*\. [A-Z].*\.$"):
        host.draw([Ask(f"prompt {index}", 1) for index in range(1000)])
    assert len(host.bodies) < 400


def test_a_small_round_that_all_fails_is_an_error():
    with pytest.raises(EndpointError, match="HTTP 500"):
        MockHost(lambda body: error(500)).draw([Ask("p", 1)])


@pytest.mark.parametrize("shown", ["error", "empty", "replace", "null"])
def test_a_lone_byte_leaves_the_other_ratios_alone(shown):
    def sample(asked):
        return random.Random(asked.seed).choices(["a", "b", LONE_BYTE], [6, 3, 1], k=asked.n), 1

    host = MockHost(sample=sample, lone_byte=shown)
    suspect, answers = host.draw([Ask(f"prompt {index}", 16) for index in range(60)])
    counts = Counter(text for answer in answers for text in answer.texts)
    assert counts.keys() <= {"a", "b", None} and counts.total() == 960
    assert suspect.unusable.total() == counts[None] < 160
    clean = counts["a"] + counts["b"]
    assert counts["a"] / clean == pytest.approx(2 / 3, abs=5 * (2 / 9 / clean) ** 0.5)


@pytest.mark.parametrize(("status", "attempts"), [(500, Faulted.attempts), (400, 1)])
def test_prompts_that_always_fail_give_none(status, attempts):
    host = MockHost(lambda body: error(status) if "unlucky" in prompt_of(body) else None)
    unlucky = [Ask(f"unlucky {index}", 1) for index in range(6)]
    suspect, answers = host.draw(ROUND + unlucky)
    assert [answer.texts for answer in answers[10:]] == [(None,)] * 6
    assert sum("unlucky" in prompt_of(body) for body in host.bodies) == 6 * attempts
    assert suspect.unusable == {"the request failed": 6}


def test_fewer_requests_fly_after_a_429():
    refusals = []

    async def reply(body):
        refusals.append(host.in_flight > 3)
        if refusals[-1]:
            return error(429)
        await asyncio.sleep(0.003)

    host = MockHost(reply)
    suspect, answers = host.draw([Ask(str(index), 1) for index in range(200)], concurrency=32)
    assert all(answer.texts[0] in WORDS for answer in answers)
    assert sum(refusals) < 100
    assert "limits the rate" in suspect.findings[0]


def test_retry_after_holds_back_every_request(monkeypatch):
    pauses = []
    monkeypatch.setattr(Throttle, "pause", lambda self, seconds: pauses.append(seconds))
    busy = error(429, headers={"Retry-After": "7"})
    host = MockHost(lambda body: busy if len(host.bodies) == 1 else None)
    host.draw(ROUND)
    assert pauses == [7]


def test_a_paused_throttle_admits_nobody():
    async def admitted(pause):
        throttle = Throttle(4)
        throttle.pause(pause)
        done, _ = await asyncio.wait([asyncio.create_task(throttle.__aenter__())], timeout=0.05)
        return bool(done)

    assert asyncio.run(admitted(0)) and not asyncio.run(admitted(60))


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({}, None),
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "9", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "9", "retry-after-ms": "soon"}, 9),
        ({"retry-after": formatdate(1e9 + 20, usegmt=True)}, 20),
        ({"retry-after": formatdate(0, usegmt=True)}, 0),
        ({"retry-after": "inf"}, LONGEST_WAIT),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "soon"}, None),
    ],
)
def test_retry_after_in_all_its_forms(headers, seconds, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1e9)
    assert retry_after(headers) == seconds


def test_waiting_in_a_queue_is_no_timeout():
    one_at_a_time = asyncio.Lock()

    async def reply(body):
        async with one_at_a_time:
            await asyncio.sleep(0.03)

    asks = [Ask(str(index), 1) for index in range(50)]
    suspect, _ = MockHost(reply).draw(asks, concurrency=50, timeout=1)
    assert suspect.requests == 50


def test_a_silent_host_times_out():
    host = MockHost(lambda body: asyncio.sleep(60))
    with pytest.raises(EndpointError, match=r"did not answer within 0\.2 s"):
        host.draw(ROUND, timeout=0.2)
    assert len(host.bodies) <= TimedOut.waves + 1


def test_a_key_revoked_midway_stops_the_run():
    host = MockHost(lambda body: error(401) if len(host.bodies) == 5 else None)
    with pytest.raises(EndpointError, match="HTTP 401"):
        host.draw(ROUND)


@pytest.mark.parametrize("way", ["limit", "stream"])
def test_failures_at_random_lose_and_bias_no_draws(way):
    host = MockHost(failing_share=0.3, ignores_seed=True)
    suspect, answers = host.draw(
        [Ask(str(index), 4) for index in range(150)], first_token=way, concurrency=1
    )
    counts = Counter(text for answer in answers for text in answer.texts)
    assert counts.keys() == set(WORDS) and counts.total() == 600
    assert chisquare(list(counts.values())).pvalue > 1e-4
    assert (
        suspect.requests == len(host.exchanges) > 1.25 * sum(e.served > 0 for e in host.exchanges)
    )


@pytest.mark.parametrize("status", [500, 502])
def test_a_prompt_that_always_fails_is_tried_hard_only_once(status):
    host = MockHost(lambda body: error(status) if prompt_of(body) == "unlucky" else None)
    _, answers = host.draw([*ROUND, Ask("unlucky", 30)], concurrency=1)
    assert answers[-1].texts == (None,) * 30
    assert sum(prompt_of(body) == "unlucky" for body in host.bodies) == Faulted.attempts + 29


@pytest.mark.parametrize(
    ("status", "complaint", "advice"),
    [
        (429, {"type": "insufficient_quota"}, "Add credit"),
        (400, {"details": [{"reason": "API_KEY_INVALID"}]}, "--api-key-env"),
    ],
)
def test_errors_that_belie_their_status_are_not_retried(status, complaint, advice):
    host = MockHost(lambda body: web.json_response({"error": complaint}, status=status))
    with pytest.raises(EndpointError, match=advice):
        host.draw([Ask("p", 1)])
    assert len(host.bodies) == 1


def test_the_rate_spaces_requests_out(monkeypatch):
    pauses = []
    monkeypatch.setattr(Throttle, "pause", lambda self, seconds: pauses.append(seconds))
    suspect, _ = MockHost().draw(ROUND, rate=4)
    assert pauses == [0.25] * suspect.requests


def test_geminis_wait_is_in_the_body():
    assert retry_after({}, '{"details": [{"retryDelay": "45.8s"}]}') == 45.8


def test_an_endless_reply_is_cut_off():
    host = MockHost(lambda body: web.Response(body=b" " * (LARGEST_REPLY + 1)))
    with pytest.raises(EndpointError, match="more than 1 MiB"):
        host.draw([Ask("p", 1)])


@pytest.mark.parametrize("requests_seen", [1, 8])
def test_cancelling_leaves_nothing_behind(requests_seen):
    async def stall(request):
        if len(host.requests) >= requests_seen:
            reached.set()
            await asyncio.sleep(60)

    async def use(url):
        async with Endpoint(Connection(base_url=url)) as suspect:
            await suspect.draw(ROUND)

    async def run():
        async with host.running() as url:
            task = asyncio.create_task(use(url))
            await reached.wait()
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            return [t for t in asyncio.all_tasks() if "Round" in t.get_coro().__qualname__]

    host, reached = MockHost(intercept=stall), asyncio.Event()
    gc.collect()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ResourceWarning)
        assert asyncio.run(run()) == []
        gc.collect()
    assert not caught
