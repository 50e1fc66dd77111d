"""Whole runs on invented models, with all that a report is made from."""

from dataclasses import dataclass, field

import numpy as np

from support import invented
from thatsmine.auditing import planning
from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.summary import summarize
from thatsmine.fingerprint.sealing import Fingerprint
from thatsmine.identifying.ledger import LineupLedger
from thatsmine.identifying.planning import plan
from thatsmine.identifying.summary import summarize as summarize_lineup
from thatsmine.procedure import HostFacts
from thatsmine.report.page import write_report

ALPHA = 0.001


@dataclass
class Run:
    ledger: AuditLedger | LineupLedger
    facts: dict = field(default_factory=lambda: {"base_url": "https://host.test/v1", "api": "chat"})
    draws: int = 0
    settled: list = field(default_factory=list)
    trace: list = field(default_factory=list)

    def follow(self, planner, host, max_draws=20_000):
        for step in planner:
            asks = self.ledger.asks(step)
            self.settle(
                step, [host.answer(a.content, min(a.count, max_draws - host.draws)) for a in asks]
            )
        return self

    def settle(self, step, answers):
        self.ledger.settle(step, answers)
        self.draws += sum(len(answer.texts) for answer in answers)
        self.settled.append((step, answers))
        self.trace.append((self.draws, self.ledger.log_evidence()))

    def replayed(self):
        """As `verify` rebuilds it: rows that no step read are blank."""
        read = {place for step, _ in self.settled for place in self.ledger.rows_read(step)}
        tables = [
            sealed.header.table({row: sealed.rows[row] for own, row in read if own == number})
            for number, sealed in enumerate(Fingerprint.of("audit", self.ledger.tables).sealed)
        ]
        again = Run(type(self.ledger)(tables, ALPHA), self.facts)
        for step, answers in self.settled:
            again.settle(step, answers)
        return again

    @property
    def result(self):
        finish = summarize if isinstance(self.ledger, AuditLedger) else summarize_lineup
        return finish(self.ledger, HostFacts(draws=self.draws, requests=self.draws, **self.facts))

    def page(self, folder, result=None, **details):
        path = folder / "report.html"
        write_report(path, result or self.result, self.ledger, self.trace, **details)
        return path


def audited(host, tables=None, max_draws=20_000):
    ledger = AuditLedger(tables or invented.audit_tables(0, "mine.gguf"), ALPHA)
    run = Run(ledger).follow(planning.decide(ledger), host, max_draws)
    return run.follow(planning.measure(ledger, 96), host, max_draws)


def identified(host, names=("a.gguf", "b.gguf", "c.gguf"), max_draws=20_000):
    tables = [invented.table(model, name) for model, name in enumerate(names)]
    ledger = LineupLedger(tables, ALPHA)
    return Run(ledger).follow(plan(ledger, np.random.default_rng(4)), host, max_draws)
