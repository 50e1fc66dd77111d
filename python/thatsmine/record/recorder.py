"""Moving a run on, with each thing written down before it takes effect."""

import datetime
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import msgspec

from thatsmine.cache import written_whole
from thatsmine.draws import Exchange, Thinking
from thatsmine.fingerprint.sealing import Fingerprint, SealedTable
from thatsmine.procedure import HostFacts, Step
from thatsmine.record.course import Course
from thatsmine.record.entries import Added, Answered, Closing, Disclosed, Sitting, Switched
from thatsmine.record.journal import REPORT, RESULT, Journal
from thatsmine.report.digest import Result
from thatsmine.report.page import write_report
from thatsmine.verdict.receipt import Receipt

R = TypeVar("R", bound=Result)


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")


class Recorder:
    """With no journal it only moves the course on. `disclosed` and `closing` are a replay's."""

    def __init__(
        self,
        course: Course,
        tables: Sequence[SealedTable],
        journal: Journal | None,
        disclosed: Iterable[tuple[int, int]] = (),
        closing: Closing | None = None,
    ) -> None:
        self.course = course
        self.closing = closing
        self._tables = list(tables)
        self._journal = journal
        self._disclosed = set(disclosed)
        if journal and not journal.last:
            journal.append(course.plan)

    def sit(self, unasked_draws: int = 0) -> None:
        sitting = Sitting(now(), unasked_draws)
        self._write(sitting)
        self.course.sit(sitting)

    def begin(self, step: Step) -> None:
        self.course.begin(step)
        self._disclose()
        self._write(msgspec.Raw(msgspec.json.encode(step)), flush=True)

    def count(self, exchange: Exchange) -> None:
        self._write(exchange)
        self.course.count(exchange)

    def settle(self, answered: Answered | None = None) -> None:
        if answered:
            self._write(answered)
        self.course.settle(answered)

    def note_thinking(self, thinking: Thinking) -> None:
        if thinking != self.course.thinking:
            self._write(Switched(thinking))
            self.course.thinking = thinking

    def add_table(self, further: Fingerprint) -> None:
        self._write(Added(len(self._tables), msgspec.Raw(further.manifest)))
        self._tables += further.sealed

    def close(self, host: HostFacts, result: R) -> R:
        """Write the last line unless it is there, then the files that follow from the record."""
        course, journal = self.course, self._journal
        if not self.closing:
            self._disclose()
            closing = Closing(host, course.ledger.log_evidence(), msgspec.to_builtins(result))
            self._write(closing, flush=True)
            self.closing = closing
        if not journal:
            return result
        receipt = Receipt(folder=".", hash=journal.hash, fingerprints=course.plan.fingerprints)
        try:
            self._write_files(journal, msgspec.structs.replace(result, record=receipt))
        except OSError as error:
            raise journal.unwritable(error) from None
        return msgspec.structs.replace(result, record=receipt.at(journal.folder))

    def _write_files(self, journal: Journal, result: Result) -> None:
        course, plan = self.course, self.course.plan
        with written_whole(journal.folder / RESULT) as partial:
            partial.write_bytes(msgspec.json.format(msgspec.json.encode(result)) + b"\n")
        with written_whole(journal.folder / REPORT) as partial:
            ledger = course.ledger if course.ledger.tables else None
            about = {"command": plan.command, "started": plan.started}
            write_report(partial, result, ledger, course.trace, **about)

    def _disclose(self) -> None:
        for table, probe in sorted(self.course.rows_read - self._disclosed):
            sealed = self._tables[table]
            row = msgspec.Raw(sealed.rows[probe].leaf)
            self._write(Disclosed(table, probe, row, sealed.tree.proof(probe)))
            self._disclosed.add((table, probe))

    def _write(self, entry: Any, *, flush: bool = False) -> None:
        if self._journal:
            self._journal.append(entry, flush=flush)
