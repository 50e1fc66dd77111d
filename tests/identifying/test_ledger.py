"""The error bound, replays, and hosts that must rule nothing out, on invented models."""

import math
from dataclasses import replace
from functools import cache
from itertools import count, takewhile

import msgspec
import numpy as np
import pytest

from support import invented
from support.odd_hosts import Instructed
from support.rehearsal import SETTINGS, Host, Weights, like_llama_server, rehearse
from thatsmine.draws import Answer
from thatsmine.enrolling.lineup import as_candidate
from thatsmine.identifying import standing
from thatsmine.identifying.judging import LONG_RUN
from thatsmine.identifying.ledger import LineupLedger
from thatsmine.identifying.outcome import Ending
from thatsmine.identifying.planning import plan
from thatsmine.identifying.steps import LineupStep, Refute
from thatsmine.identifying.summary import summarize
from thatsmine.procedure import HostFacts, UnsoundStep
from thatsmine.verdict.steps import Recheck, Scout

NOISE = 0.1


def file(name, model=0, error=0.0, words=invented.WORDS):
    table = invented.table(model, name, error=NOISE, words=words)
    return replace(table, owner=invented.logits(model, error))


LINEUP = [file("exact"), file("fine", error=0.4), file("coarse", error=0.8)]


def changed(host, change):
    """`change(prompt, count, honest)` answers in the host's place."""
    honest = host.answer

    def answer(prompt, count):
        before, reply = host.draws, change(prompt, count, honest)
        host.draws = before + count
        return reply

    host.answer = answer
    return host


def test_bets_against_the_served_file_keep_their_bound(monkeypatch):
    """A planner stuck on the wrong leader bets on and on against the file that is served."""
    monkeypatch.setattr(standing.Standing, "_merit", lambda self, file: file)
    monkeypatch.setattr(standing, "STRAYING", -math.inf)
    alpha, pieces = 0.1, [word.encode() for word in invented.WORDS]
    names = [name for name in SETTINGS if name not in ("greedy", "near-uniform")]
    staked, ruled_out = 0, 0
    for seed in range(45):
        rng = np.random.default_rng(seed)
        weights = Weights(LINEUP[0].texts, pieces, LINEUP[0].owner, [[-1]] * invented.PROBES)
        host = Host(weights, SETTINGS[names[seed % len(names)]](rng), rng, NOISE)
        ledger = LineupLedger(LINEUP[:2], alpha)
        rehearse(ledger, plan(ledger, rng), host, 1000)
        evidence = ledger.log_evidence()["not exact"]
        staked += evidence != 0
        ruled_out += evidence >= ledger.log_threshold
    assert staked >= 30
    assert ruled_out <= alpha * staked


def test_a_record_replays_and_resumes_at_every_step():
    host, ledger, rounds = invented.host(0, 0.4), LineupLedger(LINEUP, 0.001), []
    for step in plan(ledger, np.random.default_rng(0)):
        answers = [host.answer(ask.prompt, ask.count) for ask in ledger.asks(step)]
        ledger.settle(step, answers)
        rounds.append((msgspec.json.decode(msgspec.json.encode(step), type=LineupStep), answers))
    for kept in range(len(rounds) + 1):
        resumed = LineupLedger(LINEUP, 0.001)
        for step, answers in rounds[:kept]:
            resumed.settle(step, answers)
        rehearse(resumed, plan(resumed, np.random.default_rng(kept)), host)
        assert (resumed.ending, resumed.trials[0].survivors) == (Ending.IDENTIFIED, [1])
    assert resumed.log_evidence() == ledger.log_evidence()


def with_contrast(step, **changes):
    bet = step.bets[0]
    bet = msgspec.structs.replace(bet, contrast=msgspec.structs.replace(bet.contrast, **changes))
    return msgspec.structs.replace(step, bets=[bet])


def exponents(step):
    return np.array(step.bets[0].contrast.exponents)


@pytest.mark.parametrize(
    ("forge", "complaint"),
    [
        (lambda s: with_contrast(s, exponents=list(-exponents(s))), "file itself could win"),
        (lambda s: with_contrast(s, exponents=list(exponents(s) + 0.1)), "bias could win"),
        (lambda s: with_contrast(s, symbols=[999] * len(exponents(s))), "had not shown"),
        (lambda s: with_contrast(s, exponents=[]), "no exponent"),
        (lambda s: msgspec.structs.replace(s, bets=s.bets * 2), "twice"),
        (lambda s: msgspec.structs.replace(s, window=10 * s.window), "Poisson"),
        (lambda s: msgspec.structs.replace(s, table=1), "first of the files"),
    ],
)
def test_an_unsound_bet_is_refused(forge, complaint):
    host, ledger = invented.host(0), LineupLedger(LINEUP, 0.001)
    for step in plan(ledger, np.random.default_rng(0)):
        answers = [host.answer(ask.prompt, ask.count) for ask in ledger.asks(step)]
        if isinstance(step, Refute):
            break
        ledger.settle(step, answers)
    with pytest.raises(UnsoundStep, match=complaint):
        ledger.settle(forge(step), answers)
    ledger.settle(step, answers)
    with pytest.raises(UnsoundStep, match="does not finish"):
        ledger.settle(Scout(probes=[], counts=[]), [])


def replaying():
    stream = cache(lambda prompt, honest: honest(prompt, 10).texts)
    return lambda prompt, count, honest: Answer((stream(prompt, honest) * count)[:count])


def on_two_backends(prompt, count, honest):
    return Answer(honest(prompt, count).texts, backends=(("a", "b") * count)[:count])


def alternating():
    calls, other = count(), invented.host(2)
    return lambda p, n, honest: (honest, other.answer)[next(calls) // 5 % 2](p, n)


@pytest.mark.parametrize(
    ("make_change", "ending"),
    [
        (lambda: lambda p, n, honest: Answer((f"w{len(p)}",) * n), Ending.CONSTANT),
        (lambda: lambda p, n, honest: Answer((None,) * n), Ending.NO_TOKENS),
        (lambda: on_two_backends, Ending.SEVERAL_BACKENDS),
        (replaying, Ending.UNSTEADY),
        (alternating, Ending.UNSTEADY),
    ],
)
def test_a_host_outside_the_law_rules_nothing_out(identify, make_change, ending):
    result = identify(LINEUP, changed(invented.host(1), make_change()))
    assert (result.ending, result.verdict) == (ending, "inconclusive")
    assert result.plausible == ("exact", "fine", "coarse")
    assert result.next_step and result.draws < 2 * LONG_RUN


@pytest.mark.parametrize("limit", [1, 100, 160, 200])
def test_a_run_that_is_cut_short_settles_nothing(identify, limit):
    result = identify(LINEUP, invented.host(0), max_draws=limit)
    assert (result.ending, result.draws) == (Ending.OUT_OF_DRAWS, limit)
    assert "exact" in result.plausible


def test_a_few_equal_replies_do_not_make_a_host_constant(identify):
    host = changed(invented.host(0), lambda p, n, honest: Answer(("w1",) * n))
    assert identify(LINEUP, host, max_draws=4).ending is Ending.OUT_OF_DRAWS


def test_an_unexplained_system_prompt_rules_nothing_out(identify):
    tables = [replace(table, prompt_tokens=table.prompt_tokens + 20) for table in LINEUP]
    host = changed(invented.host(1), lambda p, n, honest: Answer(honest(p, n).texts, 30))
    result = identify(tables, host)
    assert (result.ending, len(result.plausible)) == (Ending.OTHER_PROMPT, 3)


INSTRUCTABLE = [
    replace(table, origin=msgspec.structs.replace(table.origin, default_system="Be kind."))
    for table in LINEUP
]


def instructed(error, uninstructed_error):
    weights = invented.host(0, error).weights
    host = Instructed(weights, like_llama_server(), np.random.default_rng(0))
    host.uninstructed = invented.host(0, uninstructed_error)
    return host


def test_a_system_prompt_replaced_by_one_as_long_rules_nothing_out(identify):
    assert identify(LINEUP, instructed(0.35, 0)).ending is Ending.NONE
    result = identify(INSTRUCTABLE, instructed(0.35, 0))
    assert (result.ending, len(result.plausible)) == (Ending.OTHER_PROMPT, 3)


def test_only_a_run_that_keeps_no_file_is_rechecked(identify):
    listed, unlisted = instructed(0, 0), instructed(0.35, 0.35)
    assert identify(INSTRUCTABLE, listed).plausible == ("exact",)
    assert identify(INSTRUCTABLE, unlisted).ending is Ending.NONE
    assert listed.uninstructed.draws == 0 < unlisted.uninstructed.draws


def test_a_recheck_cannot_be_skipped_thinned_or_cut_short():
    host, ledger = invented.host(2), LineupLedger(INSTRUCTABLE, 0.001)
    steps = plan(ledger, np.random.default_rng(0))
    rehearse(ledger, takewhile(lambda step: not isinstance(step, Recheck), steps), host)
    due = ledger.recheck_due()
    assert {ask.system for ask in ledger.asks(due)} == {"Be kind."}
    for forged in (Scout(probes=[], counts=[]), Recheck(probes=[], counts=[])):
        with pytest.raises(UnsoundStep, match="recheck"):
            ledger.settle(forged, [])
    rehearse(ledger, [due], host, host.draws + 20)
    result = summarize(ledger, HostFacts(draws=host.draws, requests=host.draws))
    assert (result.ending, len(result.plausible)) == (Ending.UNCHECKED, 3)


def test_only_the_served_file_explains_the_token_counts_of_another(identify):
    longer = replace(file("other", 1), prompt_tokens=np.full(invented.PROBES, 9))
    assert identify([longer, file("exact")], invented.host(0)).plausible == ("exact",)
    assert identify([longer, file("exact")], invented.host(2)).ending is Ending.OTHER_PROMPT


def test_stripped_spaces_are_read_by_each_file_in_its_own_way(identify):
    """One tokenizer's " w0" shows as the other's "w0", in a column of another place."""
    spaced = tuple(f" {word}" for word in invented.WORDS[::-1])
    tables = [file("bare", 1), file("spaced", 0, words=spaced)]
    assert identify(tables, invented.host(0, words=invented.WORDS[::-1])).plausible == ("spaced",)
    assert identify(tables, invented.host(1)).plausible == ("bare",)


@pytest.mark.parametrize(("model", "plausible"), [(0, ("zero",)), (1, ("one",)), (2, ())])
def test_enrolled_models_have_probes_of_their_own(identify, model, plausible):
    zero, one = (as_candidate(invented.table(*pair)) for pair in ((0, "zero"), (1, "one")))
    one = replace(one, texts=tuple(f"{text}!" for text in one.texts))
    host = changed(invented.host(model), lambda prompt, n, honest: honest(prompt.strip("!"), n))
    result = identify([zero, one], host)
    assert (result.settled, result.plausible) == (True, plausible)
