"""The ledger refuses any step that would break an error bound, and shares α between routes."""

import dataclasses

import numpy as np
import pytest
from msgspec.structs import replace

from support import invented
from support.rehearsal import rehearse, rehearse_audit
from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.outcome import Ending
from thatsmine.auditing.planning import AuditPlanner
from thatsmine.auditing.steps import Match, Measure, Read, Refute
from thatsmine.auditing.summary import summarize
from thatsmine.evidence.refutation import Contrast, check_poisson_counts
from thatsmine.evidence.replies import Cells
from thatsmine.evidence.truncation import Truncation
from thatsmine.procedure import HostFacts, UnsoundStep
from thatsmine.verdict.planning import poisson_draws
from thatsmine.verdict.steps import Extend, Recheck, Scout

OWNER, RIVAL, STRANGER = 0, 1, 2


def new_ledger():
    """Its template has a system prompt of its own, so a contradiction must be rechecked."""
    table = invented.table(OWNER, "owner")
    origin = replace(table.origin, default_system="Be kind.")
    return AuditLedger([dataclasses.replace(table, origin=origin)], 1e-9)


def run_until(kind):
    """A stranger's audit, stopped just before its first step of that kind."""
    ledger, host = new_ledger(), invented.host(STRANGER)
    planner = AuditPlanner(ledger, np.random.default_rng(0))
    for step in planner.read_logprobs() if kind is Read else planner.decide():
        if isinstance(step, kind):
            return ledger, step, host
        rehearse(ledger, [step], host)
    pytest.fail(f"no {kind.__name__} was planned")


def with_counts(change):
    return lambda step: replace(step, counts=[change(count) for count in step.counts])


def only_first(probes):
    return lambda step: replace(step, probes=step.probes[:probes], counts=step.counts[:probes])


def turned_into(kind):
    return lambda step: kind(probes=step.probes, counts=step.counts)


def with_exponents(change):
    def spoil(step):
        exponents = change(np.array(step.contrast.exponents)).tolist()
        return replace(step, contrast=replace(step.contrast, exponents=exponents))

    return spoil


def with_unseen_cell(step):
    return replace(step, contrast=replace(step.contrast, symbols=[999, *step.contrast.symbols[1:]]))


def with_witness(**changes):
    return lambda step: replace(step, witness=replace(step.witness, **changes))


def with_one_family(step):
    return with_witness(panel=step.probes[:1] * len(step.witness.panel))(step)


UNSOUND = {
    "a reversed bet": (Refute, with_exponents(lambda r: -r), "a copy could win"),
    "a bet on an offset": (Refute, with_exponents(lambda r: r - 0.1), "a copy could win"),
    "a bet of no numbers": (Refute, with_exponents(lambda r: r * np.nan), "a copy could win"),
    "a missing exponent": (Refute, with_exponents(lambda r: r[1:]), "no exponent"),
    "an unseen cell": (Refute, with_unseen_cell, "had not shown"),
    "a bet with no draws": (Refute, only_first(0), "Poisson"),
    "a bet with half its draws": (Refute, with_counts(lambda count: count // 2), "Poisson"),
    "a bet with draws to spare": (Refute, with_counts(lambda count: 2 * count), "Poisson"),
    "a stretched window": (Refute, lambda step: replace(step, window=1000.0), "Poisson"),
    "a bet on a rival's probes": (Refute, lambda step: replace(step, table=1), "rival's probes"),
    "an abandoned bet": (Extend, turned_into(Scout), "does not finish"),
    "another extension": (Extend, lambda s: replace(s, probes=[0], counts=[99]), "does not finish"),
    "triples": (Match, with_counts(lambda count: 3), "not pairs"),
    "no pairs": (Match, only_first(0), "not pairs"),
    "one family": (Match, lambda step: with_one_family(only_first(1)(step)), "does not span"),
    "a rival in the blend": (Match, with_witness(blend={"a rival": 1.0}), "no decoding"),
    "an unknown token": (Match, with_witness(columns=[999], bias=[0.0]), "no decoding"),
    "a negative temperature": (Match, with_witness(sampler=Truncation(-1.0)), "no decoding"),
    "a skipped recheck": (Recheck, turned_into(Scout), "does not recheck"),
    "a recheck of one probe": (Recheck, only_first(1), "does not recheck"),
    "a recheck of one draw": (Recheck, with_counts(lambda count: 1), "does not recheck"),
    "an early recheck": (Refute, turned_into(Recheck), "does not recheck"),
    "logprobs of a few probes": (Read, only_first(3), "do not span"),
    "logprobs of one probe": (Read, lambda s: replace(s, probes=[0] * len(s.probes)), "not span"),
    "logprobs as a second try": (Scout, turned_into(Read), "after the draws have begun"),
    "measuring with no match": (Scout, turned_into(Measure), "has not matched"),
}


@pytest.mark.parametrize("name", UNSOUND)
def test_an_unsound_step_is_refused(name):
    kind, spoil, complaint = UNSOUND[name]
    ledger, step, host = run_until(kind)
    before, spoiled = ledger.log_evidence(), spoil(step)
    answers = list(map(host.answer, (f"probe {probe}" for probe in spoiled.probes), spoiled.counts))
    with pytest.raises(UnsoundStep, match=complaint):
        ledger.settle(spoiled, answers)
    assert ledger.log_evidence() == before
    rehearse(ledger, [step], host)


@pytest.mark.parametrize("window", [0.5, 24.0, 5000.0])
def test_fair_counts_are_not_refused(window):
    probes, rng = np.arange(40), np.random.default_rng(0)
    contrast = Contrast(Cells(probes, probes, probes, probes), np.ones(40), window)
    for _ in range(300):
        asked, counts = poisson_draws(probes, window, rng)
        check_poisson_counts(Scout(probes=asked, counts=counts), contrast)


def contradicted_without_a_match():
    ledger, host = AuditLedger([invented.table(OWNER, "owner")], 0.001), invented.host(STRANGER)
    planner = AuditPlanner(ledger, np.random.default_rng(0))
    while not ledger.is_refuted:
        rehearse(ledger, planner.bet_on_difference(), host)
    return ledger, planner, host


def test_a_contradiction_counts_only_once_the_agreement_is_measured():
    """Otherwise a fine-tune, or a very coarse copy, would be called another model."""
    ledger, planner, host = contradicted_without_a_match()
    assert ledger.ending is None
    rehearse(ledger, planner.decide(), host)
    assert ledger.ending is Ending.CONTRADICTS


def test_a_second_look_cannot_be_thinned():
    ledger, planner, host = contradicted_without_a_match()
    (step,) = planner.bet_on_match()
    with pytest.raises(UnsoundStep, match="second look"):
        rehearse(ledger, [only_first(len(step.probes) - 1)(step)], host)


@pytest.mark.parametrize("kind", [Scout, Measure])
def test_no_draws_follow_a_contradiction(kind):
    host = invented.host(STRANGER)
    ledger = rehearse_audit(new_ledger().tables, host, np.random.default_rng(0))
    with pytest.raises(UnsoundStep, match=r"after the end|has not matched"):
        rehearse(ledger, [kind(probes=[0], counts=[1])], host)


def test_a_recheck_that_is_cut_short_proves_nothing():
    ledger, step, host = run_until(Recheck)
    rehearse(ledger, [step], host, host.draws + 20)
    assert ledger.ending is Ending.OUT_OF_DRAWS


def test_a_witness_is_built_once_for_its_terms_and_table():
    ledger, step, _ = run_until(Match)
    built = ledger.witness(0, step.witness)
    assert ledger.witness(0, step.witness) is built
    ledger.use(0, invented.table(STRANGER, "owner"))
    assert not np.allclose(ledger.witness(0, step.witness).peculiar, built.peculiar)


def test_a_new_planner_first_finishes_the_open_bet():
    ledger, step, _ = run_until(Extend)
    first = next(AuditPlanner(ledger, np.random.default_rng(1)).decide())
    assert isinstance(first, Extend) and first.probes == step.probes


def tables_with_rival():
    return [
        invented.table(OWNER, "owner", rivals={"1 rival": RIVAL}),
        invented.table(RIVAL, "rival", rivals={"1 owner": OWNER}, copies=()),
    ]


@pytest.mark.parametrize(
    ("served", "temperature", "ending"),
    [
        (OWNER, 0.8, Ending.AGREES),
        (RIVAL, 0.8, Ending.SERVES_RIVAL),
        (RIVAL, 0.0, Ending.SERVES_RIVAL),
        (STRANGER, 0.8, Ending.CONTRADICTS),
    ],
)
def test_a_rival_is_recognised_by_its_own_quirks(served, temperature, ending):
    host = invented.host(served, temperature=temperature)
    ledger = rehearse_audit(tables_with_rival(), host, np.random.default_rng(0))
    assert ledger.ending is ending
    reason = summarize(ledger, HostFacts(draws=1, requests=1)).reason
    assert ("serves the rival rival" in reason) == (ending is Ending.SERVES_RIVAL)


def test_the_routes_to_different_start_with_one_unit_between_them():
    assert AuditLedger(tables_with_rival(), 0.001).tally.log_different == pytest.approx(0)
