"""How far a copy may lie from the owner's logits on the cells of one bet."""

import numpy as np
from scipy.special import chdtri

from thatsmine.arrays import Floats
from thatsmine.evidence.replies import Cells, Replies
from thatsmine.offsets import Offsets, distance
from thatsmine.probes.table import ProbeTable

HEADROOM = 1.12  # for arithmetic, over the distance of any reference copy on the same cells
CHANCE = 0.01  # that independent errors of the measured size exceed the tolerance on some cells


def weighted_offsets(replies: Replies, cells: Cells) -> Offsets:
    """The weights w of the distance: the root of each cell's share of its probe's draws."""
    weights = np.sqrt(cells.counts / replies.draws_of(cells.probes))
    return Offsets(cells.probes, cells.columns, weights / weights.sum())


def distance_on(table: ProbeTable, logits: Floats, cells: Cells, offsets: Offsets) -> float:
    """How far another file's `logits` lie from the owner's on these cells."""
    cut = cells.probes, cells.columns
    return distance(offsets.removed_from(table.owner[cut]), offsets.removed_from(logits[cut]))


def tolerance_on(table: ProbeTable, cells: Cells, offsets: Offsets, room: float = 1) -> float:
    """τ for these cells, whose weights sum to 1. Few cells need more room for bad luck."""
    measured = [distance_on(table, logits, cells, offsets) for logits in table.copies.values()]
    # Satterthwaite's χ² for the squared length of independent errors, less their offsets.
    spread = (np.eye(len(cells.probes)) - offsets.basis @ offsets.basis.T) * offsets.roots
    spread *= table.roughness[cells.probes]
    covariance = spread @ spread.T
    mean = float(covariance.trace())
    freedom = mean**2 / float(np.vdot(covariance, covariance))
    by_chance = table.rounding.error * float(np.sqrt(mean * chdtri(freedom, CHANCE) / freedom))
    return max(by_chance * room, HEADROOM * max(measured, default=0))


def room_for_selection(replies: Replies) -> float:
    """More room for a host that often skips the owner's favourite token.

    Typical sampling does so, and keeps only near ties. Where a copy's tokens tie, all of their
    spread in the owner's logits is rounding error, so the cells that it shows are its worst.
    """
    table, cells = replies.table, replies.lawful_cells()
    given = np.unique(cells.columns)
    # Only probes that seldom give a new token any more have shown what they can give.
    probes = np.unique(cells.probes)
    unseen = (np.bincount(cells.probes, cells.counts == 1)[probes] + 1) / replies.draws_of(probes)
    probes = probes[unseen <= 1 / 6]
    cut = np.ix_(probes, given)
    favourites = given[np.where(table.in_prompt[cut], -np.inf, table.owner[cut]).argmax(axis=1)]
    shown = np.isin(probes << 32 | favourites, cells.probes << 32 | cells.columns)
    return float(np.interp(shown.sum() / max(len(shown), 1), (0.55, 0.72), (1.3, 1.0)))
