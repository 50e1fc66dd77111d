"""The evidence for `match`: bets that the host shares what is peculiar to the owner's model.

docs/method.md gives the argument. In short, with p the host's probabilities, w the witness and m
any guess built from the controls, a host whose agreement is at most c has
E⟨p, w⟩ ≤ c·√E‖p − m‖² ≤ c·(E‖p − m‖²/s + s)/2, and two draws estimate both sides without bias.
"""

from bisect import bisect_right
from operator import itemgetter

import numpy as np

from thatsmine import _core
from thatsmine.arrays import Floats, Ints
from thatsmine.evidence.forecasts import Forecasts
from thatsmine.evidence.replies import Draws
from thatsmine.evidence.witness import Witness

# c: `match` rules out every host whose agreement is at most this. Models continue raw text more
# alike than they chat, so that margin is stricter.
MARGINS = {"chat": 0.65, "completions": 0.7}
# A long run fits its guess closely enough to flatter a sibling, so later bets ask for more.
EARLY_PAIRS, LATE_MARGIN = 300, 0.7
STAKES = (0.0, 0.2, 0.55, 0.92)
OPENING_CAPITAL = (0.1, 0.05, 0.2, 0.65)
RESTAKED = 0.05  # of the idle capital, each round, so that a poor start can be made good


class Agreement:
    """An e-process against every host whose agreement is at most `margin`."""

    def __init__(self, margin: float) -> None:
        self.margin = margin
        self.pairs = 0
        self.forecasts = Forecasts()
        self._log_capital = np.log(OPENING_CAPITAL)
        self._totals = [np.zeros(3)]  # the pairs and both moments so far, after each round

    @property
    def log_evidence(self) -> float:
        return float(np.logaddexp.reduce(self._log_capital))

    @property
    def estimate(self) -> float:
        """The agreement over the later rounds, whose witnesses knew the host best."""
        early = self._totals[bisect_right(self._totals, self.pairs / 3, key=itemgetter(0)) - 1]
        _, along, spread = self._totals[-1] - early
        return float(np.clip(along / max(spread, 1e-9), -1, 1))

    @property
    def _bar(self) -> float:
        """The agreement at which the next round's bet is fair. It is never below the margin."""
        return self.margin if self.pairs < EARLY_PAIRS else max(self.margin, LATE_MARGIN)

    def chances(self, witness: Witness) -> Floats:
        """How often to pick each probe: more often, and for less, where more can be lost."""
        losses = witness.greatest_losses(self._bar)
        chances: Floats = losses / losses.sum()
        return chances

    def settle(self, witness: Witness, draws: Draws, column_of: Ints) -> None:
        """Pay out on `draws`: pairs from the witness's probes, which were picked by `chances`."""
        pairs = witness.pairs(draws, column_of)
        along, spread = witness.moments(pairs)
        # These undo `chances`, and keep each score above -1.
        weights = 1 / (witness.greatest_losses(self._bar)[pairs.rows] + 1e-9)
        wealth = _core.Wealth(STAKES)
        wealth.add((along - self._bar * spread) * weights)
        self._log_capital += wealth.log_growth
        self._restake()
        self.pairs += len(pairs.rows)
        added = np.array([len(pairs.rows), along @ weights, spread @ weights])
        self._totals.append(self._totals[-1] + added)
        self.forecasts.add(witness, pairs)

    def _restake(self) -> None:
        """Share out a little of the idle capital, which is that of the first stake."""
        idle = self._log_capital[0]
        share = idle + np.log(RESTAKED / (len(STAKES) - 1))
        self._log_capital[1:] = np.logaddexp(self._log_capital[1:], share)
        self._log_capital[0] = idle + np.log1p(-RESTAKED)
