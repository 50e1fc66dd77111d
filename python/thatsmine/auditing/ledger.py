"""Everything that an audit's verdict rests on. It never touches a network."""

import math
from collections.abc import Iterable, Sequence

from thatsmine.auditing import logprobs, rules
from thatsmine.auditing.judging import Judge, excuse_of
from thatsmine.auditing.outcome import Ending
from thatsmine.auditing.steps import SETTINGS_TABLE, AuditStep, Choose, Measure, Read
from thatsmine.auditing.tally import Tally
from thatsmine.draws import Answer, Ask
from thatsmine.evidence.kept import LOOKS
from thatsmine.evidence.replies import Replies
from thatsmine.probes.pool import ROUND, Pool, Table
from thatsmine.probes.table import ProbeTable
from thatsmine.procedure import UnsoundStep

UNCHANGED_REPEATS = 2 * ROUND  # after which a host is taken to be greedy, seeded or cached


class AuditLedger:
    """It fixes the order of the probes itself, so no auditor can pick those that suit a verdict.

    Attributes:
        measured: The replies that the host's settings are estimated from.
        cut_short: Whether the latest round came back short. What it lacks is still due.
    """

    step_types = AuditStep

    def __init__(self, tables: Sequence[Table], alpha: float) -> None:
        settings, *pools = tables
        if not (isinstance(settings, ProbeTable) and pools):
            raise UnsoundStep("its fingerprint has no probes for an audit")
        self.tables: list[Table] = [settings]
        self.pools: dict[int, Pool] = {}  # by their number among the tables
        for pool in pools:
            self.use(len(self.tables), pool)
        self.alpha, self.log_threshold = alpha, -math.log(alpha)
        self.tally = Tally()
        self.judge = Judge(self.tally, settings.origin, self.log_threshold)
        self.measured = Replies(settings)
        self.reading: logprobs.Reading | None = None
        self.ending: Ending | None = None
        self.cut_short = False

    @property
    def is_settled(self) -> bool:
        return self.ending is not None

    @property
    def is_constant(self) -> bool:
        """Whether asking a prompt again has always brought the same reply."""
        return self.tally.repeats >= UNCHANGED_REPEATS and not self.tally.changes

    def log_evidence(self) -> dict[str, float]:
        return rules.claims(self.tally.kept)

    def use(self, index: int, table: Table) -> None:
        if index != len(self.tables) or not isinstance(table, Pool):
            raise UnsoundStep("an audit's tables can only be joined by further probes")
        self.tables.append(table)
        self.pools[index] = table

    def due(self) -> Choose | None:
        """Each pool is asked in order, once for each look. None if all probes have been used up."""
        for table, pool in self.pools.items():
            for draws in [1] if self.is_constant else LOOKS:
                lacking = (r for r in range(pool.size) if self.tally.draws_of((table, r)) < draws)
                if (first := next(lacking, None)) is not None:
                    rows = [first, *(row for row in lacking if row // ROUND == first // ROUND)]
                    counts = [draws - self.tally.draws_of((table, row)) for row in rows]
                    return Choose(table=table, probes=rows, counts=counts)
        return None

    def rows_read(self, step: AuditStep) -> Iterable[tuple[int, int]]:
        return [(step.table, row) for row in step.probes]

    def asks(self, step: AuditStep) -> list[Ask]:
        table, pairs = self.tables[step.table], zip(step.probes, step.counts, strict=True)
        if isinstance(table, Pool):
            return [Ask(table.choices[row].prompt, count) for row, count in pairs]
        return [Ask(table.texts[row], count) for row, count in pairs]

    def settle(self, step: AuditStep, answers: Sequence[Answer]) -> None:
        given = [len(answer.texts) for answer in answers]
        if any(own > count for own, count in zip(given, step.counts, strict=True)):
            raise UnsoundStep("it has more draws than were asked for")
        if isinstance(step, Measure):
            self._settle_measuring(step, answers)
        elif self.is_settled:
            raise UnsoundStep("it comes after the end of the audit")
        elif isinstance(step, Read):
            self._settle_reading(step, answers)
        else:
            self._settle_choices(step, answers)
        self.cut_short = given != step.counts

    def _settle_choices(self, step: Choose, answers: Sequence[Answer]) -> None:
        if step != self.due():
            raise UnsoundStep("it does not ask the probes that were due")
        self._take_in(step, answers)
        self.ending = self.judge.ending()

    def _settle_reading(self, step: Read, answers: Sequence[Answer]) -> None:
        if self.tally.draws:
            raise UnsoundStep("it turns to logprobs after the draws have begun")
        pool = self.pools[step.table]
        choices = [pool.choices[row] for row in dict.fromkeys(step.probes)]
        kinds = logprobs.READ
        if [choice.twin for choice in choices] != kinds or step.counts != [1] * len(kinds):
            raise UnsoundStep("it does not read as many probes and twins as logprobs need")
        self._take_in(step, answers)
        self.reading = logprobs.read(choices, answers)
        self.ending = Ending.LOGPROBS_UNCLEAR if self.tally.backends else self.reading.ending
        if self.ending is Ending.LOGPROBS_DIFFER:
            self.ending = excuse_of(pool.origin) or self.ending

    def _settle_measuring(self, step: Measure, answers: Sequence[Answer]) -> None:
        if self.ending is not Ending.KEEPS_MOST or step.table != SETTINGS_TABLE:
            raise UnsoundStep("it measures the settings of a host that has not matched")
        self.measured.add(step.probes, answers)
        self.measured.learn_spacing()

    def _take_in(self, step: Choose | Read, answers: Sequence[Answer]) -> None:
        for row, answer in zip(step.probes, answers, strict=True):
            if answer.texts:
                self.tally.add((step.table, row), self.pools[step.table].choices[row], answer)
