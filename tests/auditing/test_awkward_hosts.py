"""Hosts outside the law, which must never turn a copy into `different`."""

import dataclasses
from functools import cache

import numpy as np
import pytest

from support.rehearsal import Host, like_llama_server, rehearse
from thatsmine.auditing.inquiry import Inquiry
from thatsmine.auditing.outcome import Ending
from thatsmine.draws import Answer
from thatsmine.evidence.estimates import missing_tokens
from thatsmine.evidence.replies import UNSCORED, Replies


@pytest.fixture
def audit(table, weights):
    def run(file, change=lambda answer: answer, max_draws=50_000, widen=None, on=table, **settings):
        """`change` wraps the honest host's `answer(prompt, count)`."""
        rng = np.random.default_rng(0)
        host = Host(table, weights(*file), like_llama_server(**settings), rng)
        honest, inquiry = host.answer, Inquiry(on, 0.001, rng, widen)
        changed = change(honest)

        def answer(prompt, count):
            before, reply = host.draws, changed(prompt, count)
            host.draws = before + count
            return reply

        host.answer = answer
        ending = rehearse(inquiry.decide(), host, max_draws)
        rehearse(inquiry.measure(draw_more=True), host, max_draws)
        return ending, inquiry

    return run


COPY, SIBLING = ("135m", "Q4_K_M"), ("360m",)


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
    assert audit(COPY, temperature=0)[0] is Ending.AGREES
    assert audit(SIBLING, temperature=0)[0] is Ending.CONSTANT


@pytest.mark.parametrize("length", [1, 4, 16])
def test_replayed_draws_never_make_a_copy_different(audit, length):
    assert audit(COPY, replaying(length), temperature=1.5)[0].verdict != "different"


def test_replayed_draws_void_a_contradiction(audit):
    assert audit(SIBLING, replaying(8))[0] in (Ending.UNSTEADY, Ending.OUT_OF_DRAWS)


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
    assert audit(SIBLING, usage, temperature=0.6)[0] is ending


def test_a_gateways_own_counts_do_not_condemn_a_copy_that_hides_its_quirks(audit, weights):
    estimated = with_usage(lambda prompt, ours, n: len(prompt) // 4 + 7)
    retokenized = with_usage(lambda prompt, ours, n: ours + len(prompt) % 3)
    chaotic = {"typical_p": 0.05, "random_bias_sd": 3.0}
    one_token = {"logit_bias": {weights(*COPY).pieces.index(b"Well"): 15.0}}
    for usage, settings in ((estimated, chaotic), (retokenized, one_token)):
        assert audit(COPY, usage, max_draws=4000, **settings)[0].verdict != "different"


@pytest.mark.parametrize(
    ("text", "ending"), [(None, Ending.NO_TOKENS), ("<think>", Ending.CONSTANT)]
)
def test_a_host_with_nothing_to_say_is_soon_given_up(audit, text, ending):
    found, inquiry = audit(COPY, lambda _: lambda prompt, count: Answer((text,) * count))
    assert found is ending and inquiry.replies.total < 2000


@pytest.mark.parametrize("limit", [1, 2, 31, 33, 130, 600])
def test_any_limit_on_draws_ends_cleanly(audit, limit):
    ending, inquiry = audit(SIBLING, max_draws=limit)
    assert ending is Ending.OUT_OF_DRAWS and inquiry.replies.total == limit


@pytest.mark.parametrize("banned", [(), ("I",)])
def test_a_banned_token_is_named(table, weights, banned):
    bans = {weights(*COPY).pieces.index(text.encode()): -np.inf for text in banned}
    host = Host(table, weights(*COPY), like_llama_server(logit_bias=bans), np.random.default_rng(0))
    replies, probes = Replies(table), range(0, 192, 2)
    replies.add(probes, [host.answer(table.texts[probe], 4) for probe in probes])
    assert missing_tokens(replies) == banned


def test_tokens_that_the_table_lacks_are_asked_for(audit, table):
    narrow = dataclasses.replace(table, shown=("",) * 40 + table.shown[40:])
    asked = []

    def widen(old, texts):
        asked.extend(texts)
        return table

    assert audit(COPY, widen=widen, on=narrow)[0] is Ending.AGREES
    assert "I" in asked


def test_a_reply_is_read_as_stripped_until_the_host_shows_a_space(table):
    table = dataclasses.replace(table, shown=(" the", "the", " a", *[""] * (len(table.shown) - 3)))
    replies = Replies(table)
    draws = replies.add([0], [Answer(("the", "a"))])
    replies.settle()
    assert replies.columns[draws.symbols].tolist() == [0, 2]
    replies.add([0], [Answer(("\n",))])
    replies.settle()
    assert replies.columns[draws.symbols].tolist() == [0, 2]
    replies.add([0], [Answer((" a",))])
    replies.settle()
    assert replies.columns[draws.symbols].tolist() == [1, UNSCORED]
