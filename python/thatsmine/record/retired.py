"""The ledger for rules that this release no longer has. It judges nothing.

It only says what each step asked, so that the record's requests and replies can still be checked.
"""

from collections.abc import Iterable, Sequence

import msgspec

from thatsmine.draws import Answer, Ask
from thatsmine.probes.pool import Table
from thatsmine.probes.table import ProbeTable

_WITH_SYSTEM_PROMPT = ("recheck", "read")


class RetiredStep(msgspec.Struct, frozen=True):
    step: str
    table: int
    probes: list[int]
    counts: list[int]


class RetiredLedger:
    step_types = RetiredStep
    is_settled = True
    log_threshold = 0.0

    def __init__(self, tables: Sequence[Table]) -> None:
        self.tables = list(tables)

    def use(self, index: int, table: Table) -> None:
        self.tables[index] = table

    def rows_read(self, step: RetiredStep) -> Iterable[tuple[int, int]]:
        return [(step.table, probe) for probe in step.probes]

    def asks(self, step: RetiredStep) -> list[Ask]:
        table = self.tables[step.table]
        assert isinstance(table, ProbeTable)
        system = table.origin.default_system if step.step in _WITH_SYSTEM_PROMPT else None
        pairs = zip(step.probes, step.counts, strict=True)
        return [Ask(table.texts[probe], count, system) for probe, count in pairs]

    def settle(self, step: RetiredStep, answers: Sequence[Answer]) -> None:
        """The verdict is as recorded."""

    def log_evidence(self) -> dict[str, float]:
        return {}
