"""Everything that an audit's verdict rests on. It chooses nothing, and never touches a network."""

from collections.abc import Iterable, Sequence

import numpy as np

from thatsmine.auditing import judging
from thatsmine.auditing.outcome import Ending
from thatsmine.auditing.steps import AuditStep, Match, Measure, Read, Refute
from thatsmine.auditing.tally import Tally
from thatsmine.draws import Answer, Ask
from thatsmine.evidence.host_checks import is_unchanged
from thatsmine.evidence.logprobs import PROBES_READ, read_logprobs
from thatsmine.evidence.refutation import check_poisson_counts, checked_contrast
from thatsmine.evidence.replies import Draws
from thatsmine.evidence.token_counts import explaining_variant
from thatsmine.evidence.witness import Witness, WitnessTerms, build_witness
from thatsmine.probes.table import ProbeTable
from thatsmine.procedure import Step, UnsoundStep
from thatsmine.verdict.ledger import BettingLedger
from thatsmine.verdict.steps import Extend, Recheck, Scout

RECHECKED_DRAWS = 16  # of each probe


class AuditLedger(BettingLedger[Ending]):
    """The first table is the owner's, and the others are the rivals' own.

    Each bet is checked and built before its draws are taken in, so that it cannot depend on them.
    """

    step_types = AuditStep

    def __init__(self, tables: Sequence[ProbeTable], alpha: float) -> None:
        super().__init__(tables, alpha)
        self.tally = Tally.of(self.tables)
        self.cut_short = False
        self.measured = 0  # draws spent on the temperature
        self._latest_witness: tuple[ProbeTable, WitnessTerms, Witness] | None = None

    @property
    def is_refuted(self) -> bool:
        """Whether the evidence for `different` is enough. The judge may still want more draws."""
        return self.tally.log_different >= self.log_threshold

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
            return [Ask(ask.content, ask.count, self.tables[0].origin.default_system) for ask in asks]
        return asks

    def witness(self, index: int, terms: WitnessTerms) -> Witness:
        """The latest is kept: a planner needs it to pick the probes of the step that names it."""
        table, latest = self.tally.replies[index].table, self._latest_witness
        if not (latest and latest[0] is table and latest[1] is terms):
            self._latest_witness = latest = table, terms, build_witness(table, terms)
        return latest[2]

    def recheck_due(self) -> Recheck | None:
        """The step that must come next, once a contradiction would count: its probes again."""
        tally = self.tally
        if self.is_settled or not (tally.contrast and self.is_refuted and tally.needs_recheck):
            return None
        probes = np.unique(tally.contrast.cells.probes).tolist()
        return Recheck(probes=probes, counts=[RECHECKED_DRAWS] * len(probes))

    def settle(self, step: AuditStep, answers: Sequence[Answer]) -> None:
        self._check_turn(step, answers)
        match step:
            case Scout():
                self._take_in(step, answers)
            case Match():
                self._settle_match(step, answers)
            case Refute():
                self._open_contradiction(step, answers)
            case Extend():
                self._settle_contradiction(step, answers)
            case Recheck():
                self._settle_recheck(step, answers)
            case Read():
                self._settle_reading(step, answers)
            case Measure():
                self._settle_measuring(step, answers)
        self._follow_host(step.table)
        self.ending = self.ending or judging.judge(self.tally, self.log_threshold, self.cut_short)

    def _check_turn(self, step: AuditStep, answers: Sequence[Answer]) -> None:
        if self.cut_short or (self.is_settled and not isinstance(step, Measure)):
            raise UnsoundStep("it comes after the end of the audit")
        if step.table and not isinstance(step, Match):
            raise UnsoundStep("a rival's probes serve only to match that rival")
        self._check_round(step, answers)

    def _settle_match(self, step: Match, answers: Sequence[Answer]) -> None:
        tally = self.tally
        if not (set(step.counts) == {2} and set(step.probes) <= set(step.witness.panel)):
            raise UnsoundStep("its draws are not pairs from its witness's probes")
        if self.is_refuted and len(step.probes) < tally.pairs_a_round(step.table):
            raise UnsoundStep("it has too few draws for a second look at the agreement")
        witness = self.witness(step.table, step.witness)
        if draws := self._take_in(step, answers):
            tally.agreements[step.table].settle(witness, draws, tally.replies[step.table].columns)
            tally.second_looks += self.is_refuted

    def _open_contradiction(self, step: Refute, answers: Sequence[Answer]) -> None:
        contrast = checked_contrast(self.tally.owner, step.contrast, step.window)
        check_poisson_counts(step, contrast)
        if draws := self._take_in(step, answers):
            self._open_bets[0] = contrast, draws

    def _settle_contradiction(self, step: Extend, answers: Sequence[Answer]) -> None:
        contrast, earlier = self._open_bets.pop(0)
        if draws := self._take_in(step, answers):
            self.tally.contrast = contrast
            self.tally.log_contradiction += contrast.log_payoff(earlier, draws, step.seed)

    def _settle_recheck(self, step: Recheck, answers: Sequence[Answer]) -> None:
        tally, earlier = self.tally, self.tally.owner.in_order()
        assert tally.contrast
        if draws := self._take_in(step, answers):
            tally.recheck_passed = is_unchanged(earlier, draws, tally.contrast.cells)

    def _settle_reading(self, step: Read, answers: Sequence[Answer]) -> None:
        replies = self.tally.owner
        if any(own.total for own in self.tally.replies):
            raise UnsoundStep("it turns to logprobs after the draws have begun")
        families = set(replies.table.families[step.probes].tolist())
        if not len(step.probes) == len(families) >= PROBES_READ:
            raise UnsoundStep(f"its probes do not span {PROBES_READ} families")
        self._take_in(step, answers)
        self._follow_host(0)  # these very replies show how their logprobs are to be read
        self.tally.logprobs = read_logprobs(replies.table, step.probes, answers, replies.column)

    def _settle_measuring(self, step: Measure, answers: Sequence[Answer]) -> None:
        if self.ending is not Ending.AGREES:
            raise UnsoundStep("it measures the settings of a host that has not matched")
        if draws := self._take_in(step, answers):
            self.measured += len(draws.probes)

    def _take_in(self, step: AuditStep, answers: Sequence[Answer]) -> Draws | None:
        """The round's draws, or None if they fall short, which voids its bet and ends the audit."""
        draws = self.tally.replies[step.table].add(step.probes, answers)
        self.cut_short = len(draws.probes) < sum(step.counts)
        return None if self.cut_short else draws

    def _follow_host(self, index: int) -> None:
        """Learn whether the host strips spaces and, between bets, how it renders our prompts."""
        tally = self.tally
        tally.replies[index].learn_spacing()
        if self._open_bets or self.is_settled:
            return
        variant = explaining_variant(self.tables[0], tally.owner.prompt_tokens)
        if variant != tally.variant:
            tally.variant = variant
            # Bets against one rendering say nothing against another.
            tally.log_contradiction = min(tally.log_contradiction, 0)
            self.use(0, self.tables[0])
