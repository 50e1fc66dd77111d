"""Choosing one round of bets: which probes, how many draws, and each file's exponents."""

from dataclasses import dataclass

import numpy as np

from thatsmine.arrays import Floats, Ints
from thatsmine.evidence.contrast import best_exponents
from thatsmine.evidence.refutation import ContrastTerms
from thatsmine.identifying.steps import Bet
from thatsmine.identifying.trial import Trial
from thatsmine.offsets import Offsets, on_cycles

RAREST = 0.03  # the least share of its probe's draws that a cell is bet on with
FEWEST_PROBES = 4
KEPT_EACH_PASS = 0.8
FEWEST_CONTRASTS = 3
SMALLEST_WINDOW = 20.0
SAFE_COUNT = 1.8  # a bet on a cell being common is lost whole if that cell stays empty
LEAST_PROMISE = 0.7
ATTEMPTS = 4
UNREACHED = 0.2  # the evidence that a whole round is credited with against any file
MARGIN = 1.2  # draws beyond the forecast, since another round costs more than a few spare draws
OVERHEAD = 2.0  # the evidence that a bet gives up by not staking all


@dataclass(frozen=True, slots=True)
class Round:
    window: float
    bets: list[Bet]


def choose_round(trial: Trial, most_draws: float) -> Round | None:
    """The bets that should rule out all of the trial's targets soonest, if any are good."""
    prospects = [_Prospect(trial, file) for file in trial.targets]
    prospects = [prospect for prospect in prospects if len(prospect.cells.probes)]
    if not prospects:
        return None
    probes, window = _cheapest_design(prospects, most_draws)
    while True:
        bets = [bet for prospect in prospects if (bet := prospect.bet(probes, window))]
        if len(bets) == len(prospects) or 1.5 * window * len(probes) > most_draws:
            return Round(window, bets) if bets else None
        window *= 1.5  # a short window has no room for the rarer cells


def _cheapest_design(prospects: list["_Prospect"], most_draws: float) -> tuple[Ints, float]:
    """Drops the least useful probes in turn, and keeps the best set on the way."""
    probes = np.unique(np.concatenate([prospect.cells.probes for prospect in prospects]))
    lacking = np.array([prospect.lacking for prospect in prospects])
    best: tuple[float, Ints, float] = np.inf, probes, SMALLEST_WINDOW
    while len(probes) >= FEWEST_PROBES:
        rates, parts = zip(*(prospect.forecast(probes) for prospect in prospects), strict=True)
        # A file that no bet can reach yet must not decide the design for the others.
        windows = MARGIN * lacking / (np.array(rates) + UNREACHED * len(probes) / most_draws)
        window = max(min(float(windows.max()), most_draws / len(probes)), SMALLEST_WINDOW)
        cost = len(probes) * float(np.linalg.norm(windows, 4)) * (1 + SMALLEST_WINDOW / window)
        if cost < best[0] and len(probes) * window <= most_draws + 1:
            best = cost, probes, window
        worth = windows**2 @ np.array(parts)
        probes = np.sort(probes[np.argsort(-worth)[: int(KEPT_EACH_PASS * len(probes))]])
    return best[1:]


class _Prospect:
    """What betting against one file would earn."""

    def __init__(self, trial: Trial, file: int) -> None:
        sample = trial.standing.samples[file]
        self.cells = sample.cells
        self.lacking = trial.needed - trial.log_against[file] + OVERHEAD
        self._trial, self._file = trial, file
        self._logits = (
            trial.readings[file]
            .table.owner[self.cells.probes, trial.readings[file].columns[self.cells.symbols]]
            .astype(float)
        )
        self._fit = trial.standing.forecast(file)

    def forecast(self, probes: Ints) -> tuple[float, Floats]:
        """The evidence that one draw of each probe adds, and each probe's share of it."""
        places = self._usable(self._places_of(probes))
        if not len(places):
            return 0, np.zeros(len(probes))
        cells, shares = self.cells.where(places), self._fit.shares[places]
        offsets = Offsets(cells.probes, cells.symbols, shares)
        host, own = offsets.removed_from(np.log(shares)), offsets.removed_from(self._logits[places])
        sharpness = max(float(host @ own), 0) / float(own @ own + 1e-9)
        left = host - sharpness * own
        square = float(left @ left) + 1e-12
        allowed = self._trial.allowance(self._file, places, offsets.freedom)
        beyond = max(square - sharpness * allowed * float(np.linalg.norm(left * offsets.roots)), 0)
        parts = np.bincount(np.searchsorted(probes, cells.probes), left**2, len(probes))
        return float(beyond**2 / square / 2), parts / square

    def bet(self, probes: Ints, window: float) -> Bet | None:
        places = self._places_of(probes)
        for attempt in range(ATTEMPTS):
            if not len(places := self._usable(places)):
                break
            cells, expected = self.cells.where(places), window * self._fit.shares[places]
            offsets = Offsets(cells.probes, cells.symbols, np.full(len(places), 1 / len(places)))
            own = offsets.removed_from(self._logits[places])
            allowed = self._trial.allowance(self._file, places, offsets.freedom)
            tolerance = allowed / np.sqrt(len(places))
            if offsets.freedom < FEWEST_CONTRASTS or np.linalg.norm(own) <= 1.001 * tolerance:
                break
            exponents, promise = best_exponents(expected, own, offsets, tolerance)
            if promise < LEAST_PROMISE:
                break
            unsafe = (expected < SAFE_COUNT) & ((exponents > 0) | (attempt == ATTEMPTS - 2))
            if not unsafe.any():
                terms = cells.probes.tolist(), cells.symbols.tolist(), exponents.tolist()
                return Bet(self._trial.numbers[self._file], ContrastTerms(*terms))
            places = places[~unsafe]
        return None

    def _places_of(self, probes: Ints) -> Ints:
        return np.flatnonzero(np.isin(self.cells.probes, probes) & (self._fit.shares >= RAREST))

    def _usable(self, places: Ints) -> Ints:
        return places[on_cycles(self.cells.probes[places], self.cells.symbols[places])]
