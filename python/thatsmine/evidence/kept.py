"""The share kept: the probes' hits beyond chance, as a share of the twins'.

Probes and twins each have a `HitRate`. At the two true rates, the product of their e-values is an
e-process, so the least product along the edge of a hypothesis is one for all of that hypothesis.
docs/method.md has the argument.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq

from thatsmine import _core
from thatsmine.arrays import Floats
from thatsmine.interval import Interval
from thatsmine.probes.pool import CHANCE

LOOKS = {1: 0.6, 2: 0.25, 4: 0.15}
"""A look takes so many first draws of each prompt as one bet, and has this share of α."""

LEVEL = 0.95
_EDGES = np.linspace(0, 1, 201)  # of the cells in which the twins' true rate may lie


class Look:
    def __init__(self, share_of_alpha: float) -> None:
        self.log_share = math.log(share_of_alpha)
        self.probes, self.twins = _core.HitRate(), _core.HitRate()

    def of(self, *, twins: bool) -> _core.HitRate:
        return self.twins if twins else self.probes

    def log_evidence(self, kept: float, *, above: bool) -> float:
        """Each side takes the end of a cell that is worse for it, so the cells lose no validity."""
        lower, upper = _EDGES[:-1], _EDGES[1:]
        for_probes, for_twins = (upper, lower) if above else (lower, upper)
        of_probes = self.probes.log_evidence(_rates(kept * for_probes), above)
        return float((of_probes + self.twins.log_evidence(_rates(for_twins), not above)).min())


class Kept:
    """Rates are beyond chance: 0 for one hit in four, and 1 for a hit every time.

    Evidence is the logarithm of a number that a false claim takes to 1/α with chance α at most.
    """

    def __init__(self) -> None:
        self._looks = {draws: Look(share) for draws, share in LOOKS.items()}

    def add(self, outcomes: Sequence[bool | None], *, twin: bool) -> None:
        """All of one prompt's draws so far, after each new one. None chose no word."""
        if (look := self._looks.get(len(outcomes))) is not None:
            hits = outcomes.count(True)
            if replies := hits + outcomes.count(False):
                look.of(twins=twin).add([hits], [replies])

    @property
    def estimate(self) -> float:
        """From the deepest look that has seen nearly as many probes as any."""
        most = max(look.probes.prompts for look in self._looks.values())
        look = [own for own in self._looks.values() if own.probes.prompts >= 0.9 * most][-1]
        return share_kept(look.probes.mean, look.twins.mean)

    def log_evidence(self, kept: float, *, above: bool, floor: float | None = None) -> float:
        """That the share is above `kept`, or below it.

        A ratio of two small rates means nothing, so the rate that is claimed to be the greater can
        be required to pass a `floor` too.
        """

        def of(look: Look) -> float:
            evidence = look.log_evidence(kept, above=above)
            if floor is None:
                return evidence
            return min(evidence, _of_rate(look.of(twins=not above), floor, above=True))

        return max(look.log_share + of(look) for look in self._looks.values())

    def log_evidence_of_rates(self, ceiling: float) -> float:
        """That probes and twins both hit less than `ceiling`."""
        return max(
            look.log_share
            + min(_of_rate(r, ceiling, above=False) for r in (look.probes, look.twins))
            for look in self._looks.values()
        )

    def interval(self) -> Interval:
        """The shares that are not ruled out at `LEVEL`, whenever the run stops."""
        estimate, needed = self.estimate, math.log(2 / (1 - LEVEL))

        def bound(end: float) -> float:
            def excess(kept: float) -> float:
                return self.log_evidence(kept, above=not end) - needed

            if excess(end) <= 0:
                return end
            return estimate if excess(estimate) >= 0 else float(brentq(excess, end, estimate))

        return Interval(estimate, bound(0.0), bound(1.0))


def share_kept(probes: float, twins: float) -> float:
    """From the two rates of hits. It is held to between 0 and 1."""
    return 0.0 if probes <= CHANCE else (probes - CHANCE) / (max(twins, probes) - CHANCE)


def _rates(beyond_chance: Floats) -> Floats:
    return CHANCE + (1 - CHANCE) * beyond_chance


def _of_rate(rate: _core.HitRate, bound: float, *, above: bool) -> float:
    return float(rate.log_evidence(_rates(np.array([bound])), above)[0])
