"""The steps of an identification, as its record holds them.

A step's `table` is the first of those that share its probes, and its draws count for all of them.
"""

import msgspec

from thatsmine.evidence.refutation import ContrastTerms
from thatsmine.procedure import Step
from thatsmine.verdict.steps import Extend, Recheck, Scout


class Bet(msgspec.Struct, frozen=True):
    """A bet that the host does not serve the file of `table`."""

    table: int
    contrast: ContrastTerms


class Refute(Step, frozen=True):
    """Bets against several files on the same draws. Counts are Poisson, of mean `window`."""

    window: float
    bets: list[Bet]


LineupStep = Scout | Refute | Extend | Recheck
