"""The ledger refuses any step that would break an error bound, and shares α between routes."""

import numpy as np
import pytest
from msgspec.structs import replace

from support import invented
from support.rehearsal import rehearse, rehearse_audit
from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.outcome import Ending
from thatsmine.auditing.planning import AuditPlanner
from thatsmine.auditing.steps import Match, Refute
from thatsmine.auditing.summary import summarize
from thatsmine.procedure import HostFacts, UnsoundStep
from thatsmine.verdict.steps import Extend, Scout

OWNER, RIVAL, STRANGER = 0, 1, 2


def run_until(kind):
    """A stranger's audit, stopped just before its first step of that kind."""
    ledger, host = AuditLedger([invented.table(OWNER, "owner")], 1e-9), invented.host(STRANGER)
    for step in AuditPlanner(ledger, np.random.default_rng(0)).decide():
        if isinstance(step, kind):
            return ledger, step, host
        rehearse(ledger, [step], host)
    pytest.fail(f"no {kind.__name__} was planned")


def with_exponents(change):
    def spoil(step):
        exponents = change(np.array(step.contrast.exponents)).tolist()
        return replace(step, contrast=replace(step.contrast, exponents=exponents))

    return spoil


def with_unseen_cell(step):
    return replace(step, contrast=replace(step.contrast, symbols=[999, *step.contrast.symbols[1:]]))


def with_witness(**changes):
    return lambda step: replace(step, witness=replace(step.witness, **changes))


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        (Refute, with_exponents(lambda r: -r)),
        (Refute, with_exponents(lambda r: r - 0.1)),
        (Refute, with_exponents(lambda r: r * np.nan)),
        (Refute, with_exponents(lambda r: r[1:])),
        (Refute, with_unseen_cell),
        (Extend, lambda step: Scout(probes=[0], counts=[1])),
        (Extend, lambda step: replace(step, probes=[0], counts=[10_000])),
        (Match, lambda step: replace(step, counts=[3] * len(step.counts))),
        (Match, lambda step: with_witness(panel=step.probes[:1] * len(step.witness.panel))(step)),
        (Match, with_witness(blend={"a rival": 1.0})),
        (Match, with_witness(columns=[999], bias=[0.0])),
    ],
)
def test_an_unsound_step_is_refused(kind, spoil):
    ledger, step, host = run_until(kind)
    before = ledger.log_evidence()
    with pytest.raises(UnsoundStep):
        rehearse(ledger, [spoil(step)], host)
    assert ledger.log_evidence() == before
    rehearse(ledger, [step], host)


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
