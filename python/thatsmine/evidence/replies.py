"""Everything that the host has said so far, matched to the owner's tokens."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from thatsmine import _core
from thatsmine.arrays import Flags, Ints
from thatsmine.draws import Answer
from thatsmine.evidence.reading import UNSCORED, Reader
from thatsmine.offsets import on_cycles
from thatsmine.probes.table import ProbeTable

NO_TEXT = 0  # the symbol of a draw that showed no single token
UNFINISHED = 0.05  # the share of a token's draws that may have been a longer, unknown token's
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
    """Only the back end that gave most of the first round is followed; others show no text."""

    def __init__(self, table: ProbeTable) -> None:
        self.total = 0
        self.spoken = 0  # the draws that showed a text
        self.rounds: list[Draws] = []
        self.prompt_tokens: dict[int, set[int]] = {}  # the host's own counts, by probe
        self.backends: Counter[str] = Counter()
        self.followed_backend = ""
        self.longer = False  # whether first tokens have been read off longer replies
        self.texts: list[str | None] = [None]  # by symbol
        self._symbols: dict[str | None, int] = {None: NO_TEXT}
        self._unfinished: Counter[str] = Counter()  # read off longer replies in mid-word
        self._counts = _core.Counts(len(table.texts), MOST_SYMBOLS)
        self._cells: Cells | None = None
        self._keeps_spaces = False
        self._texts_examined = 0
        self.use(table)

    def use(self, table: ProbeTable) -> None:
        """Match texts to the columns of `table`, which has the same probes as before."""
        self.table = table
        self._reader = Reader(table, keeps_spaces=self._keeps_spaces)
        self.columns: Ints = np.empty(0, np.intp)  # by symbol
        self._match_new_texts()

    def add(self, probes: Sequence[int], answers: Sequence[Answer]) -> Draws:
        """Take in one round. Texts keep their meaning in `columns` until `learn_spacing`."""
        self._note_backends(answers)
        self._note_prompt_tokens(probes, answers)
        firsts = [self._first_tokens(a) if a.backends or a.longer else a.texts for a in answers]
        symbols, lengths = _core.number_texts(firsts, self._symbols)
        self.texts += islice(self._symbols, len(self.texts), None)
        self._match_new_texts()
        draws = Draws(np.fromiter(probes, np.intp, len(probes)).repeat(lengths), symbols)
        self._counts.add(draws.probes, draws.symbols)
        self._cells = None
        self.total += len(symbols)
        self.spoken += int(np.count_nonzero(symbols != NO_TEXT))
        self.rounds.append(draws)
        return draws

    def learn_spacing(self) -> None:
        """Learn from the rounds so far whether the host strips spaces. Call before planning."""
        new = self.texts[self._texts_examined :]
        self._texts_examined = len(self.texts)
        spaced = (text for text in new if text and text.startswith(" ") and text.strip())
        if not self._keeps_spaces and any(spaced):
            self._keeps_spaces = True
            self.use(self.table)

    def in_order(self) -> Draws:
        empty = [np.empty(0, np.intp)]
        return Draws(
            np.concatenate(empty + [draws.probes for draws in self.rounds]),
            np.concatenate(empty + [draws.symbols for draws in self.rounds]),
        )

    def cells(self) -> Cells:
        """Every pair of probe and text seen, with `UNSCORED` for texts outside the table."""
        if self._cells is None:
            probes, symbols, counts = self._counts.cells()
            self._cells = Cells(probes, self.columns[symbols], symbols, counts)
        return self._cells

    def column(self, text: str) -> int:
        return self._reader.column(text)

    def draws_of(self, probes: Ints) -> Ints:
        return self._counts.totals(probes)

    def most_drawn(self, count: int) -> Ints:
        drawn = self.draws_of(np.arange(len(self.table.texts)))
        return np.argsort(-drawn, kind="stable")[:count]

    def lawful_cells(self) -> Cells:
        """Where a copy's log-odds must be linear in its logits, whatever its settings."""
        cells = self.cells()
        given = np.bincount(cells.symbols, cells.counts, len(self.texts))
        counted = ((self._symbols[text], count) for text, count in self._unfinished.items())
        unfinished = [symbol for symbol, count in counted if count > UNFINISHED * given[symbol]]
        cells = cells.where((cells.columns != UNSCORED) & ~np.isin(cells.symbols, unfinished))
        return cells.where(~self._reader.unlawful[cells.probes, cells.columns])

    def _note_backends(self, answers: Sequence[Answer]) -> None:
        named = chain.from_iterable([answer.backends for answer in answers if answer.backends])
        self.backends.update(filter(None, named))
        if self.backends and not self.followed_backend:
            self.followed_backend = self.backends.most_common(1)[0][0]

    def _note_prompt_tokens(self, probes: Sequence[int], answers: Sequence[Answer]) -> None:
        counted = zip(probes, [answer.prompt_tokens for answer in answers], strict=True)
        for probe, tokens in dict.fromkeys(counted):
            if tokens is not None:
                self.prompt_tokens.setdefault(probe, set()).add(tokens)

    def _first_tokens(self, answer: Answer) -> Sequence[str | None]:
        texts: Sequence[str | None] = answer.texts
        if answer.backends:
            named = zip(texts, answer.backends, strict=True)
            texts = [text if backend == self.followed_backend else None for text, backend in named]
        if answer.longer:
            self.longer = True
            read = {text: self._reader.beginning(text) for text in texts if text}
            self._unfinished.update(read[text][0] for text in texts if text and read[text][1])
            texts = [read[text][0] if text else None for text in texts]
        return texts

    def _match_new_texts(self) -> None:
        if new := [self._reader.column(text) for text in self.texts[len(self.columns) :]]:
            self.columns = np.concatenate([self.columns, new])
            self._cells = None
