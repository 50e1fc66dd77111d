"""The evidence for `match`: bets that the host shares what is peculiar to the owner's model.

docs/method.md gives the argument. In short, with p the host's probabilities, w the witness and m
any guess built from the controls, a host whose agreement is at most c has
E⟨p, w⟩ ≤ c·√E‖p − m‖² ≤ c·(E‖p − m‖²/s + s)/2, and two draws estimate both sides without bias.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from thatsmine import _core
from thatsmine.arrays import Floats, Ints
from thatsmine.evidence.decoding import fit_decoding
from thatsmine.evidence.replies import NO_TEXT, Draws, Replies

# c: `match` rules out every host whose agreement is at most this. Models continue raw text more
# alike than they chat, so that margin is stricter.
MARGINS = {"chat": 0.65, "completions": 0.8}
FAMILIES_USED = 32
STAKES = (0.0, 0.2, 0.55, 0.9)
OPENING_CAPITAL = (0.2, 0.1, 0.2, 0.5)
RESTAKED = 0.1  # of the idle capital, each round, so that a poor start can be made good


@dataclass(frozen=True, slots=True)
class Witness:
    """A bet fixed before its draws. Each unit is two draws of one of `probes`, picked at random."""

    probes: Ints
    columns: Ints
    peculiar: Floats  # w, of mean square 1
    expected: Floats  # m
    size: float  # s: the guess at √E‖p − m‖²

    def moments(self, rows: Ints, symbols: Ints, column_of: Ints) -> tuple[Floats, Floats]:
        """For each unit, estimates of ⟨p, w⟩ and of (‖p − m‖²/s + s‖w‖²)/2."""
        columns = column_of[symbols]
        places = np.minimum(np.searchsorted(self.columns, columns), len(self.columns) - 1)
        known = self.columns[places] == columns
        along = (self.peculiar[rows[:, None], places] * known).mean(axis=1)
        first, second = np.where(known, -1 - places, symbols).T  # a column's texts are one outcome
        same = (first == second) & (first != NO_TEXT)
        guessed = (self.expected[rows[:, None], places] * known).sum(axis=1)
        return along, self._spread(same - guessed, rows)

    def worst_score(self, margin: float) -> float:
        """The least that one unit can score: both draws are the token that counts most against."""
        worth = self.peculiar + margin * self.expected / self.size
        spread = self._spread(1.0, np.arange(len(self.probes)))
        return float((np.minimum(worth.min(axis=1), 0) - margin * spread).min())

    def _spread(self, drawn: Floats | float, rows: Ints) -> Floats:
        known = (self.expected**2 / self.size + self.peculiar**2 * self.size).sum(axis=1)
        spread: Floats = (drawn / self.size + known[rows]) / 2
        return spread


def choose_witness(replies: Replies) -> Witness:
    """The probes on which a copy, decoded as the host seems to decode, is most peculiar."""
    table = replies.table
    decoding = fit_decoding(replies, list(table.copies.values()))
    columns = decoding.columns
    probes = np.flatnonzero(table.searched)

    def cut(values: Any) -> Any:
        return values.take(columns, axis=1)[probes]

    blend = decoding.blended(cut(table.owner), [cut(logits) for logits in table.copies.values()])
    copy, echoes = decoding.predict(blend, probes), cut(table.echoes)
    strangers = [decoding.predict(cut(logits), probes) for logits in table.strangers]

    merit = np.full(len(table.texts), -1.0)
    merit[probes] = ((np.maximum(copy - np.max(strangers, axis=0), 0) * ~echoes) ** 2).sum(axis=1)
    # Many families take part, so that a stranger's luck on a few requests decides nothing.
    rows = np.searchsorted(probes, table.best_of_each_family(merit, FAMILIES_USED))
    probes, copy, echoes = probes[rows], copy[rows].astype(float), echoes[rows]
    controls = np.stack([copy * echoes, *(stranger[rows] * ~echoes for stranger in strangers)])
    controls = (controls - controls.mean(axis=1, keepdims=True)).reshape(len(controls), -1).T
    varying = (copy - copy.mean(axis=0)).ravel()
    peculiar = (varying - controls @ np.linalg.lstsq(controls, varying)[0]).reshape(copy.shape)
    size = max(float(np.linalg.norm(peculiar)) / len(probes) ** 0.5, 1e-6)
    return Witness(probes, columns, peculiar / size, copy - peculiar, size)


class Agreement:
    """An e-process against every host whose agreement is at most `margin`."""

    def __init__(self, margin: float) -> None:
        self.margin = margin
        self._log_capital = np.log(OPENING_CAPITAL)
        self._rounds: list[tuple[int, float, float]] = []

    @property
    def log_evidence(self) -> float:
        return float(np.logaddexp.reduce(self._log_capital))

    @property
    def estimate(self) -> float:
        """The agreement over the later rounds, whose witnesses knew the host best."""
        units, along, spread = np.array(self._rounds or [(1, 0, 1)]).T
        late = np.cumsum(units) > units.sum() / 3
        return float(np.clip(along[late].sum() / max(spread[late].sum(), 1e-9), -1, 1))

    def settle(self, witness: Witness, rows: Ints, draws: Draws, column_of: Ints) -> None:
        """Pay out on `draws`: two for each of the witness's `rows`, in order."""
        along, spread = witness.moments(rows, draws.symbols.reshape(-1, 2), column_of)
        wealth = _core.Wealth(STAKES)
        wealth.add((along - self.margin * spread) / (1e-9 - witness.worst_score(self.margin)))
        self._log_capital += wealth.log_growth
        self._rounds.append((len(rows), along.sum(), spread.sum()))
        idle = self._log_capital[0]
        share = idle + np.log(RESTAKED / (len(STAKES) - 1))
        self._log_capital[1:] = np.logaddexp(self._log_capital[1:], share)
        self._log_capital[0] = idle + np.log1p(-RESTAKED)
