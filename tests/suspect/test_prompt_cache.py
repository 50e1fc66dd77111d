"""When requests go one at a time. The host's delays pass on a clock of its own."""

import asyncio
from types import SimpleNamespace

import pytest

from support.mock_host import MockHost, completion, error, prompt_of
from thatsmine.draws import Ask
from thatsmine.suspect import sender
from thatsmine.suspect.dialects import DIALECTS, Work

OPENING, TAIL = 27, 18  # tokens: the template's, and a probe's own
PAIRS = [Ask(f"prompt {index}", 2) for index in range(8)]


@pytest.fixture
def timed_host(monkeypatch):
    """Makes a host that caches its last prompt. `computing` gives the seconds for some tokens."""

    def make(computing, network=0.0, timings=None, fails=lambda number: False):
        clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
        monkeypatch.setattr(sender, "time", clock)

        async def reply(body):
            *earlier, prompt = map(prompt_of, host.bodies)
            tokens = OPENING + TAIL if not earlier else 1 if prompt == earlier[-1] else TAIL
            clock.now += computing(tokens) + network
            await asyncio.sleep(0.002)  # so that other requests can arrive
            if fails(len(earlier)):
                return error(500)
            work = {"prompt_n": tokens, "prompt_ms": 1000 * computing(tokens)}
            return completion(["a"]) | {"timings": work if timings is None else timings}

        host = MockHost(reply)
        return host

    return make


def on_a_cpu(tokens):
    return 0.01 + 0.002 * tokens


def test_a_host_that_is_slow_to_compute_gets_each_prompt_once_a_round(timed_host):
    host = timed_host(on_a_cpu)
    later = [PAIRS[0], PAIRS[7], PAIRS[3], PAIRS[0]]
    _, answers = host.draw(PAIRS, later)
    assert host.most_in_flight == 1 and [len(answer.texts) for answer in answers] == [2] * 12
    # The next round begins with the prompt that is still cached.
    assert "".join(prompt_of(body)[-1] for body in host.bodies[16:]) == "77000033"


@pytest.mark.parametrize("api", ["chat", "completions"])
def test_probes_that_share_a_conversation_go_one_at_a_time(timed_host, api):
    host, turns = timed_host(on_a_cpu), [("Pick.", "a", f"list {n}") for n in range(12)]
    host.draw([Ask(own if api == "chat" else "\n\n".join(own), 1) for own in turns], api=api)
    assert host.most_in_flight == 1


@pytest.mark.parametrize(
    "setup",
    [
        {"computing": lambda tokens: 0.005 + 0.00002 * tokens},
        {"computing": lambda tokens: tokens * (0.003 if tokens >= 32 else 0.03)},
        {"computing": on_a_cpu, "network": 0.1},
        {"computing": on_a_cpu, "fails": lambda number: number == 2},
        *(
            {"computing": on_a_cpu, "timings": timings}
            for timings in ({}, "soon", {"prompt_n": 0, "prompt_ms": 9.0}, {"prompt_n": 10**400})
        ),
    ],
    ids=["GPU", "BLAS", "far", "failing", "untimed", "other timings", "no tokens", "absurd"],
)
def test_any_other_host_has_its_requests_overlapped(timed_host, setup):
    host = timed_host(**setup)
    _, answers = host.draw(PAIRS)
    assert host.most_in_flight > 1 and {answer.texts for answer in answers} == {("a", "a")}


@pytest.mark.parametrize("asks", [[Ask(ask.prompt, 1) for ask in PAIRS], [Ask("p", 129)]])
def test_a_round_with_no_repeats_or_very_many_is_overlapped(timed_host, asks):
    host = timed_host(on_a_cpu)
    host.draw(asks)
    assert host.most_in_flight > 1


@pytest.mark.parametrize("cap", ["max_draws", "max_requests"])
def test_caps_hold_one_request_at_a_time(timed_host, cap):
    host = timed_host(on_a_cpu)
    suspect, _ = host.draw([Ask(ask.prompt, 4) for ask in PAIRS], **{cap: 21})
    assert (len(host.bodies), host.most_in_flight, suspect.stopped) == (21, 1, cap[4:])


def test_llama_servers_own_route_reports_its_work():
    reply = '{"content": "a", "timings": {"cache_n": 27, "prompt_n": 18, "prompt_ms": 46}}'
    assert DIALECTS["llama-server"].parse_reply(reply).work == Work(18, 46.0)
