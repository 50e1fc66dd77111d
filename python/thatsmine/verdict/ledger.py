"""The rules that both ledgers keep, whatever they bet on."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from thatsmine.draws import Answer, Ask
from thatsmine.evidence.refutation import EXTENSION, Contrast
from thatsmine.evidence.replies import Draws
from thatsmine.probes.table import ProbeTable
from thatsmine.procedure import Step, UnsoundStep
from thatsmine.verdict.steps import Extend, Recheck

E = TypeVar("E", bound=Enum)


class Extension(NamedTuple):
    table: int
    probes: list[int]
    counts: list[int]


class BettingLedger(ABC, Generic[E]):
    """A base for a `procedure.Ledger` whose endings are an `E`.

    A `Refute` leaves its bets open, and they pay out in the `Extend` that must follow it.
    """

    def __init__(self, tables: Sequence[ProbeTable], alpha: float) -> None:
        self.tables = list(tables)
        self.alpha = alpha
        self.ending: E | None = None
        self._open_table = 0
        self._open_bets: dict[int, tuple[Contrast, Draws]] = {}  # by the file bet against

    @property
    def log_threshold(self) -> float:
        return -math.log(self.alpha)

    @property
    def is_settled(self) -> bool:
        return self.ending is not None

    def asks(self, step: Step) -> list[Ask]:
        texts = self.tables[step.table].texts
        return [Ask(texts[p], count) for p, count in zip(step.probes, step.counts, strict=True)]

    def extension_due(self) -> Extension | None:
        """What the `Extend` that must come next asks for, if one must."""
        if not (bets := list(self._open_bets.values())):
            return None
        short = np.unique(np.concatenate([bet.probes_to_extend(draws) for bet, draws in bets]))
        counts = [int(EXTENSION * bets[0][0].window)] * len(short)
        return Extension(self._open_table, short.tolist(), counts)

    @abstractmethod
    def recheck_due(self) -> Recheck | None:
        """The `Recheck` that must come next, if one must."""

    def _check_round(self, step: Step, answers: Sequence[Answer]) -> None:
        """An `Extend` or a `Recheck` comes when it is due, just as it is due, and only then."""
        extension = (step.table, step.probes, step.counts) if isinstance(step, Extend) else None
        if extension != self.extension_due():
            raise UnsoundStep("it does not finish the bets before it as they require")
        if (step if isinstance(step, Recheck) else None) != self.recheck_due():
            raise UnsoundStep("it does not recheck the system prompt as the rounds before require")
        if any(len(a.texts) > count for a, count in zip(answers, step.counts, strict=True)):
            raise UnsoundStep("it has more draws than were asked for")
