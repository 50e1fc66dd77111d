"""Hosts outside the law, which must never turn a copy into `different` or let a sibling match."""

import dataclasses
import itertools
from functools import cache, partial

import numpy as np
import pytest

from support import invented
from support.odd_hosts import (
    PooledCache,
    Reweighing,
    adaptive_p,
    dynamic_temperature,
    odd_host,
    xtc,
)
from support.rehearsal import Host, like_llama_server, rehearse_audit
from thatsmine.auditing.judging import KINSHIP
from thatsmine.auditing.outcome import Ending
from thatsmine.auditing.summary import summarize
from thatsmine.draws import Answer
from thatsmine.evidence.estimates import missing_tokens
from thatsmine.evidence.quirks import shows_quirks
from thatsmine.evidence.replies import Replies
from thatsmine.procedure import HostFacts

COPY, SIBLING = ("135m", "Q4_K_M"), ("360m",)


@pytest.fixture
def audit(table, weights):
    def run(file, change=None, max_draws=50_000, widen=None, on=table, kind=Host, **settings):
        """`change` wraps the honest host's `answer(prompt, count)`."""
        rng = np.random.default_rng(0)
        host = kind(weights(*file), like_llama_server(**settings), rng)
        changed = change(host.answer) if change else host.answer

        def answer(prompt, count):
            before, reply = host.draws, changed(prompt, count)
            host.draws = before + count
            return reply

        host.answer = answer
        return rehearse_audit([on], host, rng, max_draws=max_draws, measure=48, widen=widen)

    return run


def with_usage(count_of):
    def change(answer):
        def changed(prompt, count):
            honest = answer(prompt, count)
            return Answer(honest.texts, count_of(prompt, honest.prompt_tokens, count))

        return changed

    return change


def replaying(length):
    def change(answer):
        stream = cache(lambda prompt: answer(prompt, length).texts)
        return lambda prompt, count: Answer((stream(prompt) * count)[:count])

    return change


def test_a_greedy_copy_matches_and_a_greedy_sibling_is_left_open(audit):
    assert audit(COPY, temperature=0).ending is Ending.AGREES
    assert audit(SIBLING, temperature=0).ending is Ending.CONSTANT


@pytest.mark.parametrize("length", [1, 4, 16])
def test_replayed_draws_never_make_a_copy_different(audit, length):
    ledger = audit(COPY, replaying(length), 20_000, temperature=1.5)
    assert ledger.ending.verdict != "different"


def test_replayed_draws_void_a_contradiction(audit):
    assert audit(SIBLING, replaying(8)).ending in (Ending.UNSTEADY, Ending.OUT_OF_DRAWS)


DYNAMIC, XTC = (partial(Reweighing, reweigh=rule) for rule in (dynamic_temperature, xtc))


@pytest.mark.parametrize("kind", [DYNAMIC, XTC, partial(PooledCache, size=8)])
def test_other_samplers_get_a_right_verdict_or_a_cause(audit, kind):
    copy, sibling = (audit(f, None, 20_000, kind=kind, temperature=1) for f in (COPY, SIBLING))
    assert copy.ending.verdict != "different" and sibling.ending.verdict != "match"
    assert kind is not DYNAMIC or copy.ending is Ending.AGREES


@pytest.mark.parametrize(("file", "is_copy"), [(COPY, True), (SIBLING, False)])
def test_a_copy_under_adaptive_p_still_picks_the_owners_quirks(table, weights, file, is_copy):
    host = Reweighing(
        weights(*file), like_llama_server(), np.random.default_rng(0), reweigh=adaptive_p
    )
    replies, probes = Replies(table), np.flatnonzero(table.searched)[::2].tolist()
    replies.add(probes, [host.answer(table.texts[probe], 12) for probe in probes])
    assert shows_quirks(replies) == is_copy


def test_a_contradiction_that_adaptive_p_causes_is_withheld():
    rng = np.random.default_rng(0)
    host = odd_host("adaptive-p 0.3", invented.host(0).weights, rng)
    ledger = rehearse_audit([invented.table(0, "owner")], host, rng)
    assert ledger.is_refuted and ledger.tally.agreement.estimate < KINSHIP
    assert ledger.ending is Ending.CLOSE_BUT_BEYOND


def test_a_host_that_changes_midway_is_flagged_and_not_ruled_out(audit, weights):
    def change(first):
        later = Host(weights(*SIBLING), like_llama_server(temperature=2), np.random.default_rng(1))
        asked = []

        def answer(prompt, count):
            asked.append(count)
            return (first if sum(asked) < 1500 else later.answer)(prompt, count)

        return answer

    ledger = audit(SIBLING, change, 4000, temperature=0.4)
    result = summarize(ledger, HostFacts(draws=4000, requests=4000))
    assert result.verdict == "inconclusive"
    assert any("drifted" in finding for finding in result.findings)


@pytest.mark.parametrize(
    ("count_of", "ending"),
    [
        (lambda ours, n: ours + 12, Ending.OTHER_PROMPT),
        (lambda ours, n: ours - 1, Ending.OTHER_PROMPT),
        (lambda ours, n: (ours + 13) * min(n, 4), Ending.OTHER_PROMPT),
        (lambda ours, n: ours * min(n, 4), Ending.CONTRADICTS),
    ],
)
def test_different_is_withheld_when_the_prompt_is_not_ours(audit, count_of, ending):
    usage = with_usage(lambda prompt, ours, n: count_of(ours, n))
    assert audit(SIBLING, usage, temperature=0.6).ending is ending


def test_a_gateways_own_counts_do_not_condemn_a_copy_that_hides_its_quirks(audit, weights):
    estimated = with_usage(lambda prompt, ours, n: len(prompt) // 4 + 7)
    retokenized = with_usage(lambda prompt, ours, n: ours + len(prompt) % 3)
    chaotic = {"typical_p": 0.05, "random_bias_sd": 3.0}
    one_token = {"logit_bias": {weights(*COPY).pieces.index(b"Well"): 15.0}}
    for usage, settings in itertools.product((estimated, retokenized), (chaotic, one_token)):
        assert audit(COPY, usage, max_draws=4000, **settings).ending.verdict != "different"


@pytest.mark.parametrize(
    ("text", "ending"), [(None, Ending.NO_TOKENS), ("<think>", Ending.CONSTANT)]
)
def test_a_host_with_nothing_to_say_is_soon_given_up(audit, text, ending):
    ledger = audit(COPY, lambda _: lambda prompt, count: Answer((text,) * count))
    assert ledger.ending is ending and ledger.tally.owner.total < 2000


@pytest.mark.parametrize("limit", [1, 2, 15, 17, 130, 600])
def test_any_limit_on_draws_ends_cleanly(audit, limit):
    ledger = audit(SIBLING, max_draws=limit)
    assert ledger.ending is Ending.OUT_OF_DRAWS and ledger.tally.owner.total == limit
    assert summarize(ledger, HostFacts(draws=limit, requests=limit)).verdict == "inconclusive"


@pytest.mark.parametrize("banned", [(), ("I",)])
def test_a_banned_token_is_named(table, weights, banned):
    bans = {weights(*COPY).pieces.index(text.encode()): -np.inf for text in banned}
    host = Host(weights(*COPY), like_llama_server(logit_bias=bans), np.random.default_rng(0))
    replies, probes = Replies(table), range(0, 192, 2)
    replies.add(probes, [host.answer(table.texts[probe], 4) for probe in probes])
    assert missing_tokens(replies) == banned


def test_tokens_that_the_table_lacks_are_asked_for(audit, table):
    narrow = dataclasses.replace(table, shown=("",) * 40 + table.shown[40:])
    asked = []

    def widen(index, old, texts):
        asked.extend(texts)
        return table

    assert audit(COPY, widen=widen, on=narrow).ending is Ending.AGREES
    assert "I" in asked
