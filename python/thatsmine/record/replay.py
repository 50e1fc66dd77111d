"""Replaying a record into a new ledger, checking each line on the way."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import msgspec

from thatsmine.draws import Exchange
from thatsmine.options import MOST_DRAWS
from thatsmine.probes.pool import Table
from thatsmine.procedure import Ledger, Step, UnsoundStep
from thatsmine.record.chain import Line, read_lines
from thatsmine.record.course import Course
from thatsmine.record.disclosure import Disclosure, Edition
from thatsmine.record.entries import Answered, Closing
from thatsmine.suspect.checking import mismatch


class Replay:
    """The round of an unfinished record's last step is left open, with the exchanges that it has.

    `table_of` gives the table for an edition: the disclosed part of it, or all of it.

    Attributes:
        disclosed: The (table, probe) of each row that the current editions have disclosed.
    """

    def __init__(
        self,
        disclosure: Disclosure,
        new_ledger: Callable[[Sequence[Table]], Ledger],
        table_of: Callable[[Edition], Table],
    ) -> None:
        self.disclosed: set[tuple[int, int]] = set()
        self.closing: Closing | None = None
        self._editions = [map(table_of, own) for own in disclosure.editions]
        self._settled: list[bytearray] = []  # a flag for each slot of each ask in the open round
        lines = islice(read_lines(disclosure.path), disclosure.last.number)
        self._step_line = next(lines)
        tables = [next(editions) for editions in self._editions[: disclosure.opening_tables]]
        with blaming(self._step_line):
            self.course = Course(disclosure.plan, new_ledger(tables))
        for line in lines:
            self._apply(line)

    def _apply(self, line: Line) -> None:
        course, entry = self.course, line.entry()
        if self.closing and line.kind == "sitting" and not course.ledger.is_settled:
            self.closing = None  # it ran out, and was resumed with more
        if self.closing or line.kind == "plan":
            raise line.fault("it lies outside the record's plan and closing")
        match line.kind:
            case "exchange":
                self._count(line, entry)
            case "answers":
                self._answer(line, entry)
            case "sitting":
                course.sit(entry)
            case "switched":
                course.thinking = entry.thinking
            case _:
                self._end_round()
                self._between_rounds(line, entry)

    def _between_rounds(self, line: Line, entry: Any) -> None:
        course = self.course
        match line.kind:
            case "row":
                self.disclosed.add((entry.table, entry.probe))
            case "table":
                self.disclosed = {row for row in self.disclosed if row[0] != entry.table}
                table = next(self._editions[entry.table])
                with blaming(line):
                    course.ledger.use(entry.table, table)
            case "step":
                self._step_line = line
                with blaming(line):
                    step = _checked(msgspec.json.decode(entry, type=course.ledger.step_types))
                    if not self.disclosed.issuperset(course.ledger.rows_read(step)):
                        raise UnsoundStep("it rests on a probe that has not been disclosed")
                    course.begin(step)
                self._settled = [bytearray(ask.count) for ask in course.asks]
            case "closing":
                self.closing = entry
        if line.kind == "closing" and not course.rows_read <= self.disclosed:
            raise line.fault("it rests on a probe that has not been disclosed")

    def _count(self, line: Line, exchange: Exchange) -> None:
        course = self.course
        if course.plan.own_transport or not 0 <= exchange.ask < len(course.asks):
            raise line.fault("its request belongs to no step")
        plan = course.plan
        if wrong := mismatch(
            plan.connection, course.asks[exchange.ask], exchange, plan.version > 1
        ):
            raise line.fault(wrong)
        for slot in exchange.slots:
            if self._settled[exchange.ask][slot]:
                raise line.fault("it repeats a draw that is already counted")
            self._settled[exchange.ask][slot] = True
        course.count(exchange)

    def _answer(self, line: Line, answered: Answered) -> None:
        if not (self.course.plan.own_transport and self.course.step):
            raise line.fault("its answers belong to no step")
        if answered.draws < sum(len(answer.texts) for answer in answered.answers):
            raise line.fault("it holds more draws than it counts")
        with blaming(self._step_line):
            self.course.settle(answered)

    def _end_round(self) -> None:
        if self.course.step:
            with blaming(self._step_line):
                self.course.settle()


def _checked(step: Step) -> Step:
    """Its rows need no check here: one that does not exist cannot have been disclosed."""
    counted = len(step.probes) == len(step.counts) and sum(step.counts) <= MOST_DRAWS
    if not counted or min(step.table, *step.counts, 0) < 0:
        raise UnsoundStep("its table or its counts are out of range")
    return step


@contextmanager
def blaming(line: Line) -> Iterator[None]:
    """A ledger trusts the shapes of what our planners give it, and a forged line may have any."""
    try:
        yield
    except UnsoundStep as error:
        raise line.fault(str(error)) from None
    except (ValueError, LookupError, ArithmeticError, AssertionError, RecursionError) as error:
        raise line.fault(f"its {line.kind} makes no sense ({error})") from None
