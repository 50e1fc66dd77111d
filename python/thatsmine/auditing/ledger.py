"""Everything that an audit's verdict rests on. It chooses nothing, and never touches a network."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from thatsmine.auditing import judging
from thatsmine.auditing.outcome import Ending
from thatsmine.auditing.steps import AuditStep, Match, Measure, Read, Refute
from thatsmine.auditing.tally import Tally
from thatsmine.draws import Answer, Ask
from thatsmine.evidence.host_checks import is_unchanged
from thatsmine.evidence.logprobs import read_logprobs
from thatsmine.evidence.refutation import checked_contrast
from thatsmine.evidence.token_counts import explaining_variant
from thatsmine.evidence.witness import build_witness
from thatsmine.probes.table import ProbeTable
from thatsmine.procedure import Step, UnsoundStep
from thatsmine.verdict.ledger import BettingLedger
from thatsmine.verdict.steps import Extend, Recheck


class AuditLedger(BettingLedger[Ending]):
    """The first table is the owner's, and the others are the rivals' own."""

    step_types = AuditStep

    def __init__(self, tables: Sequence[ProbeTable], alpha: float) -> None:
        super().__init__(tables, alpha)
        self.tally = Tally.of(self.tables)
        self.cut_short = False
        self.measured = 0  # draws spent on the temperature

    def log_evidence(self) -> dict[str, float]:
        return {"match": self.tally.log_match, "different": self.tally.log_different}

    def use(self, index: int, table: ProbeTable) -> None:
        self.tables[index] = table
        variant = None if index else self.tally.variant
        self.tally.replies[index].use(table.under(variant) if variant else table)

    def rows_read(self, step: AuditStep) -> Iterable[tuple[int, int]]:
        panel = step.witness.panel if isinstance(step, Match) else []
        return [(step.table, probe) for probe in dict.fromkeys([*step.probes, *panel])]

    def asks(self, step: Step) -> list[Ask]:
        asks = super().asks(step)
        # Logprobs leave no requests for a recheck, so they spell the system prompt out at once.
        if isinstance(step, Recheck | Read):
            return [replace(ask, system=self.tables[0].origin.default_system) for ask in asks]
        return asks

    def settle(self, step: AuditStep, answers: Sequence[Answer]) -> None:
        self._check(step, answers)
        tally = self.tally
        replies = tally.replies[step.table]
        # The bet is built before its draws are taken in, so that it cannot depend on them.
        if isinstance(step, Match):
            witness = build_witness(replies.table, step.witness)
        elif isinstance(step, Refute):
            contrast = checked_contrast(replies, step.contrast, step.window)
        earlier = replies.in_order() if isinstance(step, Recheck) else None
        draws = replies.add(step.probes, answers)
        if len(draws.probes) < sum(step.counts):
            self.cut_short, self._open_bets = True, {}
        elif isinstance(step, Match):
            rows = np.array([step.witness.panel.index(probe) for probe in step.probes])
            tally.agreements[step.table].settle(witness, rows, draws, replies.columns)
            tally.second_looks += tally.log_different >= self.log_threshold
        elif isinstance(step, Refute):
            self._open_bets[0] = contrast, draws
        elif isinstance(step, Extend):
            tally.contrast, window = self._open_bets.pop(0)
            tally.log_contradiction += tally.contrast.log_payoff(window, draws, step.seed)
        elif earlier is not None and tally.contrast:
            tally.recheck_passed = is_unchanged(earlier, draws, tally.contrast.cells)
        elif isinstance(step, Measure):
            self.measured += len(draws.probes)
        replies.settle()
        if not self._open_bets:
            self._follow_rendering()
        if isinstance(step, Read):
            tally.logprobs = read_logprobs(replies.table, step.probes, answers, replies.column)
        self.ending = self.ending or judging.judge(tally, self.log_threshold, self.cut_short)

    def _follow_rendering(self) -> None:
        tally = self.tally
        variant = explaining_variant(self.tables[0], tally.owner.prompt_tokens)
        if variant != tally.variant and not self.is_settled:
            tally.variant = variant
            # Bets against one rendering say nothing against another.
            tally.log_contradiction = min(tally.log_contradiction, 0)
            self.use(0, self.tables[0])

    def _check(self, step: AuditStep, answers: Sequence[Answer]) -> None:
        self._check_round(step, answers)
        if self.cut_short or (self.is_settled and not isinstance(step, Measure)):
            raise UnsoundStep("it comes after the end of the audit")
        if step.table and not isinstance(step, Match):
            raise UnsoundStep("a rival's probes serve only to match that rival")
        if isinstance(step, Match) and not (
            set(step.counts) == {2} and set(step.probes) <= set(step.witness.panel)
        ):
            raise UnsoundStep("its draws are not pairs from its witness's probes")
