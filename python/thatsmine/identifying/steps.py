"""The steps of an identification, as its record holds them.

A step's `table` is the first of those that share its probes, and its draws count for all of them.
"""

import msgspec

from thatsmine.evidence.refutation import ContrastTerms
from thatsmine.procedure import Step


class Bet(msgspec.Struct, frozen=True):
    """A bet that the host does not serve the file of `table`."""

    table: int
    contrast: ContrastTerms


class Scout(Step, frozen=True):
    """Draws that show what the host emits, and how well the leading file fits it."""


class Refute(Step, frozen=True):
    """Bets against several files on the same draws. Counts are Poisson, of mean `window`."""

    window: float
    bets: list[Bet]


class Extend(Step, frozen=True):
    """More draws of the probes that came up short in the `Refute` before, which then pays out."""

    seed: int


LineupStep = Scout | Refute | Extend
