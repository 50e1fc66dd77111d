"""Whole audits through the real client, of a copy and of a sibling behind each fault of a host."""

import asyncio

import numpy as np
import pytest

from support.mock_host import LONE_BYTE, MockHost
from support.rehearsal import Host, like_llama_server
from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.outcome import Ending
from thatsmine.auditing.planning import AuditPlanner
from thatsmine.auditing.summary import summarize
from thatsmine.connection import Connection
from thatsmine.procedure import HostFacts
from thatsmine.suspect import Endpoint, failures

COPY, SIBLING = ("135m", "Q4_K_M"), ("360m",)
ENOUGH = 400_000  # the client's seeds are random, so a verdict must not hang on luck
SOME = 3000  # for hosts that may be left open


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(failures, "FIRST_WAIT", 0.0002)


@pytest.fixture
def host(weights):
    def make(file, temperature=0.7, **rendering):
        settings = like_llama_server(temperature=temperature)
        return Host(weights(*file, **rendering), settings, np.random.default_rng(0), 0.12)

    return make


@pytest.fixture
def audit(table):
    def run(choose, max_draws=ENOUGH, options=None, lone_bytes=0.0, **quirks):
        """`choose` is a `Host`, or gives one for each request."""

        def serving(asked):
            return choose if isinstance(choose, Host) else choose(asked)

        def sample(asked):
            rng = np.random.default_rng(asked.seed)
            answer = serving(asked).answer(asked.prompt, asked.n, rng)
            texts = [LONE_BYTE if rng.random() < lone_bytes else t or "" for t in answer.texts]
            return texts, answer.prompt_tokens

        mock = MockHost(sample=sample, top=lambda a: serving(a).logprobs(a.prompt), **quirks)
        return asyncio.run(_audit(table, mock, {"max_draws": max_draws} | (options or {})))

    return run


async def _audit(table, mock, options):
    ledger = AuditLedger([table], 0.001)
    planner = AuditPlanner(ledger, np.random.default_rng(0))
    async with mock.running() as url, Endpoint(Connection(base_url=url, **options)) as endpoint:
        for step in planner.read_logprobs() if options.get("logprobs") else planner.decide():
            ledger.settle(step, await endpoint.draw(ledger.asks(step)))
    assert endpoint.draws == mock.served <= options["max_draws"]
    facts = HostFacts(
        draws=endpoint.draws,
        requests=endpoint.requests,
        findings=endpoint.findings,
        unusable=endpoint.unusable,
        stopped=endpoint.stopped,
    )
    return summarize(ledger, facts), ledger.ending


def says(result, words):
    return any(words in text for text in (result.reason, *result.findings, *result.caveats))


PROSE = ("s", *(" and", ".", ",", " is") * 12)  # a first word seldom goes on
HARMLESS = {
    "copied choices": {"copied_share": 1.0},
    "n ignored": {"ignores_n": True},
    "n refused": {"most_n": 1},
    "a generator that restarts, and seeds honoured": {"restarts_every": 1},
    "a cache on the whole body": {"cache": "body"},
    "a lone byte that gives HTTP 500": {"lone_bytes": 0.1, "lone_byte": "error"},
    "a lone byte that shows as U+FFFD": {"lone_bytes": 0.1},
    "stripped spaces": {"strips": True},
    "at least 16 tokens": {"least_limit": 16, "continuations": PROSE},
    "a limit that is ignored": {
        "ignored_limits": ("max_tokens", "max_completion_tokens"),
        "continuations": PROSE,
    },
    "unknown fields refused": {"refused_fields": ("seed", "n")},
    "thinking that can be switched off": {
        "reasoning": "reasoning_content",
        "stopped_by": ("chat_template_kwargs",),
    },
    "30% of requests failing": {"failing_share": 0.3},
    "usage hidden": {"hides_usage": True},
}


@pytest.mark.parametrize("fault", HARMLESS)
def test_a_fault_that_can_be_worked_around_changes_no_verdict(audit, host, fault):
    assert audit(host(COPY), **HARMLESS[fault])[0].verdict == "match"
    result, _ = audit(host(SIBLING), **HARMLESS[fault])
    assert result.verdict == "different"
    assert says(result, "token counts cannot show") == (fault == "usage hidden")


def test_words_that_often_go_on_after_their_first_token_give_no_wrong_verdict(audit, host):
    assert audit(host(COPY), least_limit=16)[0].verdict == "match"
    assert audit(host(SIBLING), SOME, least_limit=16)[0].verdict != "match"


REPLAYING = {
    "restarts every 200 requests": {"restarts_every": 200, "ignores_seed": True},
    "restarts on every request": {"restarts_every": 1, "ignores_seed": True},
    "a cache on the prompt": {"cache": "prompt"},
}


@pytest.mark.parametrize("fault", REPLAYING)
def test_replayed_replies_give_no_wrong_verdict(audit, host, fault):
    assert audit(host(COPY), SOME, **REPLAYING[fault])[0].verdict != "different"
    assert audit(host(SIBLING), SOME, **REPLAYING[fault])[0].verdict != "match"


@pytest.mark.parametrize("shown_in", ["reasoning_content", "reasoning", "hidden"])
@pytest.mark.parametrize("file", [COPY, SIBLING])
def test_reasoning_that_cannot_be_stopped_ends_the_audit_at_once(audit, host, file, shown_in):
    result, ending = audit(host(file), reasoning=shown_in)
    assert ending is Ending.NO_TOKENS and result.draws <= 64
    assert "reasoning" in result.next_step


def test_named_back_ends_are_told_apart(audit, host):
    def serving(first, second):
        hosts = {"A": host(first), "B": host(second, 1.0)}
        return lambda asked: hosts[asked.backend]

    shares = {"A": 0.7, "B": 0.3}
    result, _ = audit(serving(COPY, ("135m", "Q2_K")), backends=shares)
    assert result.verdict == "match" and says(result, "Only those from")
    assert audit(serving(SIBLING, SIBLING), backends=shares)[1] is Ending.SEVERAL_BACKENDS
    pinned = audit(serving(COPY, SIBLING), options={"provider": "B"}, backends=shares)
    assert pinned[0].verdict == "different"


def test_a_mixture_of_unnamed_copies_is_never_different(audit, host):
    hosts = {"A": host(("135m", "F16")), "B": host(("135m", "Q2_K"), 1.0)}
    quirks = {"backends": {"A": 0.7, "B": 0.3}, "names_backend": False}
    result, _ = audit(lambda asked: hosts[asked.backend], SOME, **quirks)
    assert result.verdict == "match" or "mixture" in result.reason + result.next_step


def test_settings_that_depend_on_the_route_are_never_pooled(audit, host):
    hosts, routes = {"chat": host(COPY, 0.6), "responses": host(COPY, 1.0)}, set()

    def choose(asked):
        routes.add(asked.api)
        return hosts[asked.api]

    assert audit(choose, options={"api": "responses"})[0].verdict == "match"
    assert routes == {"responses"}


@pytest.mark.parametrize(
    ("file", "verdict"),
    [(COPY, "match"), (("135m", "Q8_0"), "match"), (SIBLING, "different")],
)
def test_logprobs_decide_in_ten_requests_and_say_so(audit, host, file, verdict):
    result, _ = audit(host(file), options={"logprobs": True})
    assert (result.verdict, result.error_rate) == (verdict, None)
    assert result.requests <= 10 and says(result, "could forge")
