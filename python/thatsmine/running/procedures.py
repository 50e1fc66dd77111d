"""The ledger, planner and result of each kind of run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec
from numpy.random import Generator

from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.planning import AuditPlanner
from thatsmine.auditing.result import AuditResult
from thatsmine.auditing.summary import summarize
from thatsmine.auditing.wording import forewarnings
from thatsmine.enrolling.lineup import as_candidate
from thatsmine.fingerprint.sealing import Purpose
from thatsmine.identifying import planning
from thatsmine.identifying.ledger import LineupLedger
from thatsmine.identifying.result import IdentifyResult
from thatsmine.identifying.summary import summarize as summarize_lineup
from thatsmine.probes.table import ProbeTable
from thatsmine.procedure import HostFacts, Ledger, Planner, Widen
from thatsmine.record.entries import Plan

R = TypeVar("R", bound=AuditResult | IdentifyResult)


@dataclass(frozen=True)
class Procedure(Generic[R]):
    """`planner`, `summarize` and `forewarnings` take the kind of ledger that `ledger` makes."""

    purpose: Purpose
    ledger: Callable[[Sequence[ProbeTable], float], Ledger]
    planner: Callable[[Any, Plan, Generator, Widen | None], Planner]
    summarize: Callable[[Any, Plan, HostFacts], R]
    forewarnings: Callable[[Any], Sequence[str]] = lambda ledger: ()

    def new_ledger(self, plan: Plan, tables: Sequence[ProbeTable]) -> Ledger:
        return self.ledger(tables, plan.alpha)

    def adapted(self, table: ProbeTable, made_for: Purpose) -> ProbeTable:
        """A table of a fingerprint that was enrolled for the purpose `made_for`."""
        return table if made_for == self.purpose else as_candidate(table)


def _plan_audit(ledger: AuditLedger, plan: Plan, rng: Generator, widen: Widen | None) -> Planner:
    planner = AuditPlanner(ledger, rng, widen)
    yield from planner.read_logprobs() if plan.connection.logprobs else planner.decide()
    yield from planner.measure(plan.measure_draws)


def _summarize_audit(ledger: AuditLedger, plan: Plan, host: HostFacts) -> AuditResult:
    return summarize(ledger, host)


def _forewarn_of_audit(ledger: AuditLedger) -> Sequence[str]:
    return forewarnings(ledger.tally)


def _plan_identification(
    ledger: LineupLedger, plan: Plan, rng: Generator, widen: Widen | None
) -> Planner:
    return planning.plan(ledger, rng)


def _summarize_identification(ledger: LineupLedger, plan: Plan, host: HostFacts) -> IdentifyResult:
    return msgspec.structs.replace(summarize_lineup(ledger, host), expected=plan.expect)


AUDIT = Procedure("audit", AuditLedger, _plan_audit, _summarize_audit, _forewarn_of_audit)
IDENTIFY = Procedure("identify", LineupLedger, _plan_identification, _summarize_identification)
PROCEDURES: dict[Purpose, Procedure[Any]] = {"audit": AUDIT, "identify": IDENTIFY}
