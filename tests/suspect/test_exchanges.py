"""What the client hands to a record, resuming from it, and checking it."""

import asyncio
import json
import subprocess
import sys
from urllib.parse import quote

import msgspec
import pytest
from aiohttp import web

from support.mock_host import MockHost, completion, error, fair_logprobs
from thatsmine.connection import Connection
from thatsmine.draws import Ask, answers_from
from thatsmine.errors import EndpointError
from thatsmine.suspect import Endpoint
from thatsmine.suspect.checking import mismatch

ROUND = [Ask(f"prompt {index}", 8) for index in range(6)]
KEY = "sk-Secret123456/Hidden+654321"


def test_every_request_is_handed_over_before_its_draws_count():
    events = []
    hooks = {"on_exchange": events.append, "on_draw": events.append}
    host = MockHost(failing_share=0.3)
    suspect, answers = host.draw(ROUND, endpoint=hooks)
    exchanges, served = [], 0
    for event in events:
        if isinstance(event, int):
            assert event == served
        else:
            exchanges.append(event)
            served += event.served
    assert sorted(e.request for e in exchanges) == sorted(
        msgspec.json.encode(body).decode() for body in host.bodies
    )
    assert served == suspect.draws and answers_from(ROUND, reversed(exchanges)) == answers


def test_an_error_in_the_callback_stops_the_round_and_comes_out_as_it_is():
    full, seen, totals = OSError("disk full"), [], []

    def write(exchange):
        seen.append(exchange)
        if len(seen) == 5:
            raise full

    with pytest.raises(OSError, match="disk full") as raised:
        MockHost().draw(ROUND, endpoint={"on_exchange": write, "on_draw": totals.append})
    assert raised.value is full and len(seen) == 5
    assert totals[-1] == sum(exchange.served for exchange in seen[:4])


def test_an_interrupted_round_resumes_without_asking_twice():
    async def run():
        async with host.running() as url:
            connection = Connection(base_url=url, max_draws=44)
            async with Endpoint(connection, on_exchange=interrupting) as first:
                tasks.append(asyncio.create_task(first.draw(ROUND)))
                await asyncio.wait(tasks)
            assert tasks[0].cancelled() and first.requests == len(done)
            totals = {"draws": first.draws, "requests": first.requests}
            async with Endpoint(connection, on_exchange=later.append, **totals) as second:
                return second, await second.draw(ROUND, done)

    def interrupting(exchange):
        done.append(exchange)
        if len(done) == 12:
            tasks[0].cancel()

    host, tasks, done, later = MockHost(), [], [], []
    suspect, answers = asyncio.run(run())
    settled = [(exchange.ask, slot) for exchange in done + later for slot in exchange.slots]
    assert len(settled) == len(set(settled)) and answers == answers_from(ROUND, done + later)
    assert suspect.draws == sum(exchange.served for exchange in done + later) == 44
    assert suspect.requests == len(done + later)


@pytest.mark.parametrize("echo", [KEY, quote(KEY, safe=""), KEY.replace("/", "\\/")])
@pytest.mark.parametrize(
    "options",
    [
        {"api_key_env": "MY_KEY"},
        {"headers": {"X-Auth": f"Bearer {KEY}"}},
        {"body": {"gateway": {"api_key": KEY}}},
        {"url": "{origin}/v1?key=" + quote(KEY, safe="")},
    ],
)
def test_no_secret_reaches_an_exchange(echo, options, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    good = json.dumps(completion(["ECHO"]) | {"provider": "ECHO"}).replace("ECHO", echo)
    replies = iter([error(500, echo), web.Response(text=echo), web.Response(text=good)])
    host = MockHost(lambda body: next(replies), models=[KEY])
    suspect, answers = host.draw([Ask("p", 1)], **options)
    shown = repr((host.exchanges, answers, suspect.model, suspect.findings))
    assert len(host.exchanges) == 3 and "Secret" not in shown and "Hidden" not in shown


def test_a_stand_in_key_leaves_tokens_alone(monkeypatch):
    monkeypatch.setenv("MY_KEY", "anything")
    host = MockHost(lambda body: completion([" anything"]))
    assert host.draw([Ask("p", 1)], api_key_env="MY_KEY")[1][0].texts == (" anything",)


def test_a_fatal_reply_is_recorded_too():
    host = MockHost(lambda body: error(401, "revoked"))
    with pytest.raises(EndpointError):
        host.draw([Ask("p", 1)])
    assert [(e.status, e.slots, "revoked" in e.reply) for e in host.exchanges] == [(401, (), True)]


@pytest.mark.parametrize(
    "change",
    [
        {"texts": ("other",)},
        {"texts": (None,), "unusable": ("the request failed",)},
        {"slots": (1,)},
        {"slots": (0, 0)},
        {"served": 0},
        {"prompt_tokens": 99},
        {"longer": False},
        {"backend": "Other"},
        {"logprobs": {"a": 0.0}},
        {"request": '{"messages": [{"role": "user", "content": "q"}]}'},
        {"request": "["},
        {"status": 500},
        {"reply": "{}"},
    ],
)
def test_any_change_to_an_exchange_shows(change, sound_exchange):
    connection, ask = Connection(base_url=""), Ask("p", 1)
    assert mismatch(connection, ask, sound_exchange) is None
    assert mismatch(connection, ask, msgspec.structs.replace(sound_exchange, **change))


@pytest.fixture(scope="module")
def sound_exchange():
    host = MockHost(top=fair_logprobs, least_limit=16, backends={"Fast": 1})
    host.draw([Ask("p", 1)], logprobs=True)
    return host.exchanges[-1]


def test_options_and_checking_load_nothing_heavy():
    script = (
        "import sys, thatsmine.cli.endpoint_options, thatsmine.suspect.checking\n"
        "print({'numpy', 'aiohttp'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
