"""The ledger, planner and result of each kind of run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec
from numpy.random import Generator

from thatsmine.auditing import planning as audit_planning
from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.result import AuditResult
from thatsmine.auditing.summary import summarize
from thatsmine.enrolling.lineup import as_candidate
from thatsmine.fingerprint.sealing import Purpose
from thatsmine.identifying import planning
from thatsmine.identifying.ledger import LineupLedger
from thatsmine.identifying.result import IdentifyResult
from thatsmine.identifying.summary import summarize as summarize_lineup
from thatsmine.probes.pool import Table
from thatsmine.probes.table import ProbeTable
from thatsmine.procedure import HostFacts, Ledger, MoreProbes, Planner
from thatsmine.record.entries import Plan

R = TypeVar("R", bound=AuditResult | IdentifyResult)


@dataclass(frozen=True)
class Procedure(Generic[R]):
    """`planner` and `summarize` take the kind of ledger that `ledger` makes."""

    purpose: Purpose
    ledger: Callable[[Sequence[Any], float], Ledger]
    planner: Callable[[Any, Plan, Generator, MoreProbes | None], Planner]
    summarize: Callable[[Any, Plan, HostFacts], R]

    def new_ledger(self, plan: Plan, tables: Sequence[Table]) -> Ledger:
        return self.ledger(tables, plan.alpha)

    def adapted(self, table: Table, made_for: Purpose) -> Table:
        """A table of a fingerprint that was enrolled for the purpose `made_for`."""
        is_borrowed = made_for != self.purpose
        return as_candidate(table) if is_borrowed and isinstance(table, ProbeTable) else table


def _plan_audit(
    ledger: AuditLedger, plan: Plan, rng: Generator, more: MoreProbes | None
) -> Planner:
    if plan.connection.logprobs:
        yield from audit_planning.read_logprobs(ledger)
    yield from audit_planning.decide(ledger, more)
    yield from audit_planning.measure(ledger, plan.measure_draws)


def _summarize_audit(ledger: AuditLedger, plan: Plan, host: HostFacts) -> AuditResult:
    return summarize(ledger, host)


def _plan_identification(
    ledger: LineupLedger, plan: Plan, rng: Generator, more: MoreProbes | None
) -> Planner:
    return planning.plan(ledger, rng)


def _summarize_identification(ledger: LineupLedger, plan: Plan, host: HostFacts) -> IdentifyResult:
    return msgspec.structs.replace(summarize_lineup(ledger, host), expected=plan.expect)


AUDIT = Procedure("audit", AuditLedger, _plan_audit, _summarize_audit)
IDENTIFY = Procedure("identify", LineupLedger, _plan_identification, _summarize_identification)
PROCEDURES: dict[Purpose, Procedure[Any]] = {"audit": AUDIT, "identify": IDENTIFY}
