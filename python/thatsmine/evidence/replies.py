"""Everything that the host has said so far, matched to the owner's tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thatsmine import _core
from thatsmine.arrays import Flags, Ints
from thatsmine.draws import Answer
from thatsmine.evidence.offsets import on_cycles
from thatsmine.probes.table import ProbeTable

NO_TEXT = 0  # the symbol of a draw that showed no single token
UNSCORED = -1  # the column of a text that the table lacks
MOST_SYMBOLS = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Cells:
    """Parallel arrays: how often each probe gave each text. A symbol numbers a distinct text."""

    probes: Ints
    columns: Ints
    symbols: Ints
    counts: Ints

    def where(self, kept: Flags | Ints) -> "Cells":
        return Cells(self.probes[kept], self.columns[kept], self.symbols[kept], self.counts[kept])

    def on_cycles(self) -> "Cells":
        """Without the cells that an offset for their probe or token would explain alone."""
        return self.where(on_cycles(self.probes, self.columns))

    def commonest(self, each: int) -> "Cells":
        """At most `each` cells of every probe."""
        cells = self.where(np.lexsort((-self.counts, self.probes)))
        rank = np.arange(len(cells.probes)) - np.searchsorted(cells.probes, cells.probes)
        return cells.where(rank < each)


@dataclass(frozen=True, slots=True)
class Draws:
    """Parallel arrays, in the order asked."""

    probes: Ints
    symbols: Ints

    def places_in(self, cells: Cells) -> Ints:
        """For each draw, the index of its cell, or -1."""
        keys, wanted = cells.probes << 32 | cells.symbols, self.probes << 32 | self.symbols
        order = np.argsort(keys)
        places = order[np.searchsorted(keys[order], wanted) % len(keys)]
        return np.where(keys[places] == wanted, places, -1)

    def counts_in(self, cells: Cells) -> Ints:
        return np.bincount(self.places_in(cells) + 1, minlength=len(cells.probes) + 1)[1:]


class Replies:
    def __init__(self, table: ProbeTable) -> None:
        self.texts: list[str | None] = [None]  # by symbol
        self.prompt_tokens: dict[int, set[int]] = {}  # the host's own counts, by probe
        self._symbols: dict[str | None, int] = {None: NO_TEXT}
        self._counts = _core.Counts(len(table.texts), MOST_SYMBOLS)
        self.rounds: list[Draws] = []
        self._draws = np.zeros(len(table.texts), np.intp)
        self._keeps_spaces = False
        self.use(table)

    @property
    def total(self) -> int:
        return int(self._draws.sum())

    def use(self, table: ProbeTable) -> None:
        """Match texts to the columns of `table`, which has the same probes as before."""
        self.table = table
        self._column_of = {text: column for column, text in enumerate(table.shown) if text}
        self._unlawful = table.in_prompt.copy()
        if not self._keeps_spaces:
            self._allow_for_stripping()
        self.columns: Ints = np.empty(0, np.intp)  # by symbol
        self._match_new_texts()

    def add(self, probes: Sequence[int], answers: Sequence[Answer]) -> Draws:
        """Take in one round. `columns` gives old texts their old meaning until `settle`."""
        symbols = [
            self._symbols.setdefault(text, len(self._symbols))
            for answer in answers
            for text in answer.texts
        ]
        self.texts = list(self._symbols)
        self._match_new_texts()
        for probe, answer in zip(probes, answers, strict=True):
            if answer.prompt_tokens is not None:
                self.prompt_tokens.setdefault(probe, set()).add(answer.prompt_tokens)
        lengths = [len(answer.texts) for answer in answers]
        draws = Draws(np.repeat(np.array(probes, np.intp), lengths), np.array(symbols, np.intp))
        self._counts.add(draws.probes, draws.symbols)
        self._draws += np.bincount(draws.probes, minlength=len(self._draws))
        self.rounds.append(draws)
        return draws

    def settle(self) -> None:
        """Learn from the rounds so far whether the host strips spaces. Call before planning."""
        spaced = (text for text in self.texts if text and text.startswith(" ") and text.strip())
        if not self._keeps_spaces and any(spaced):
            self._keeps_spaces = True
            self.use(self.table)

    def in_order(self) -> Draws:
        return Draws(
            np.concatenate([draws.probes for draws in self.rounds]),
            np.concatenate([draws.symbols for draws in self.rounds]),
        )

    def cells(self) -> Cells:
        """Every pair of probe and text seen, with `UNSCORED` for texts outside the table."""
        probes, symbols, counts = self._counts.cells()
        return Cells(probes, self.columns[symbols], symbols, counts)

    def draws_of(self, probes: Ints) -> Ints:
        return self._draws[probes]

    def lawful_cells(self) -> Cells:
        """Where a copy's log-odds must be linear in its logits, whatever its settings."""
        cells = self.cells()
        cells = cells.where(cells.columns != UNSCORED)
        return cells.where(~self._unlawful[cells.probes, cells.columns])

    def _match_new_texts(self) -> None:
        new = [self._column_of.get(t or "", UNSCORED) for t in self.texts[len(self.columns) :]]
        self.columns = np.concatenate([self.columns, np.array(new, np.intp)])

    def _allow_for_stripping(self) -> None:
        """Until a reply shows a space, "the" may be " the": read it as the commoner of the two."""
        owner = self.table.owner
        commonest: dict[str, int] = {}
        for column, text in enumerate(self.table.shown):
            first = commonest.setdefault(text.strip(), column)
            if first != column and text.strip():
                self._unlawful[:, first] |= owner[:, column] > owner[:, first] - 3
        commonest.pop("", None)
        self._column_of |= commonest
