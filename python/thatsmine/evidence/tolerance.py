"""How far a copy may lie from the owner's logits, measured on the owner's own coarse copies."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, softmax

from thatsmine.arrays import Floats
from thatsmine.evidence.offsets import (
    Offsets,
    centred,
    distance,
    on_cycles,
    roughly_without_offsets,
)
from thatsmine.evidence.replies import Cells, Replies
from thatsmine.probes.table import ProbeTable

REACH = 3.0  # nats below the top token, as far as llama.cpp's default min-p lets a host go
ARITHMETIC_ERROR = 0.25  # one quantized file on two machines differs by up to 0.15
# A quantized owner's file has errors of its own, which copies made from it cannot reveal.
OWN_ERROR_FACTORS = {r"[IT]?Q[1-3]": 3.0, r"I?Q[45]|[A-Z]+FP4": 1.5}
HEADROOM = 1.15  # over the distance of any reference copy on the very same cells
COMMON_TOKENS = 256
PERSISTENCE = 0.5  # how much of a probe's roughness in these copies to expect in another
CHANCE = 0.01  # that independent errors of the measured size exceed the tolerance on some cells


@dataclass(frozen=True, slots=True)
class Tolerance:
    error: float  # of one logit in the coarsest copy, in nats
    slopes: tuple[float, float]  # the least and greatest slope of a copy's logits on the owner's
    roughness: Floats  # each probe's own error, relative to `error`

    def on(self, replies: Replies, cells: Cells, offsets: Offsets) -> float:
        """τ for these cells, whose weights sum to 1. Few cells need more room for bad luck."""
        table = replies.table
        owner = offsets.removed_from(table.owner[cells.probes, cells.columns])
        measured = [
            distance(owner, offsets.removed_from(logits[cells.probes, cells.columns]))
            for logits in table.copies.values()
        ]
        # Satterthwaite's χ² for the squared length of independent errors, less their offsets.
        spread = (np.eye(len(owner)) - offsets.basis @ offsets.basis.T) * offsets.roots
        spread *= self.roughness[cells.probes]
        covariance = spread @ spread.T
        mean = float(covariance.trace())
        freedom = mean**2 / float(np.vdot(covariance, covariance))
        by_chance = self.error * float(np.sqrt(mean * chdtri(freedom, CHANCE) / freedom))
        return max(by_chance * _room_for_selection(replies), HEADROOM * max(measured))


def _room_for_selection(replies: Replies) -> float:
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


def measure_tolerance(table: ProbeTable) -> Tolerance:
    errors, slopes = [ARITHMETIC_ERROR], [1.0]
    for logits in table.copies.values():
        reached = (logits > logits.max(axis=1, keepdims=True) - REACH) & ~table.in_prompt
        probes, columns = np.nonzero(reached)
        kept = on_cycles(probes, columns)
        probes, columns = probes[kept], columns[kept]
        freedom = len(probes) - len(set(probes)) - len(set(columns))
        if freedom > 0:
            owner, copy = (
                roughly_without_offsets(probes, columns, values[probes, columns].astype(float))
                for values in (table.owner, logits)
            )
            errors.append(distance(owner, copy) / freedom**0.5)
            slopes.append(float(owner @ copy / (owner @ owner)))
    factor = next(
        (f for kind, f in OWN_ERROR_FACTORS.items() if re.match(kind, table.file_type)), 1
    )
    return Tolerance(factor * max(errors), (min(slopes), max(slopes)), _roughness(table))


def _roughness(table: ProbeTable) -> Floats:
    """Some prompts magnify rounding of every kind, and others hardly feel it."""
    owner = table.owner[:, :COMMON_TOKENS]
    weights = softmax(owner / 2, axis=1)
    squares = [
        (weights * centred(logits[:, :COMMON_TOKENS] - owner, weights) ** 2).sum(axis=1) + 1e-9
        for logits in table.copies.values()
    ]
    relative = np.mean([square / square.mean() for square in squares], axis=0)
    roughness: Floats = np.sqrt(1 - PERSISTENCE + PERSISTENCE * relative)
    return roughness
