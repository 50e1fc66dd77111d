"""How varied the host's replies are, and whether they vary as independent draws do."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtr, chdtrc

from thatsmine.evidence.replies import NO_TEXT, Cells, Draws, Replies

STEADINESS_LEVEL = 1e-5
DRIFT_DEVIATIONS = 4.0
SILENT_ODDS = 20  # a silent host shows a text in fewer than one of this many draws
CONSTANT_SHARE = 0.98  # a greedy host can still give a stray token now and then


def is_silent(replies: Replies) -> bool:
    return replies.spoken < replies.total / SILENT_ODDS


def has_several_backends(readings: Sequence[Replies]) -> bool:
    return len({name for replies in readings for name in replies.backends}) > 1


def is_constant(replies: Replies) -> bool:
    """Whether two draws of one probe all but always show the same text."""
    cells = replies.cells()
    cells = cells.where(cells.symbols != NO_TEXT)
    totals = np.bincount(cells.probes, cells.counts)
    return bool(cells.counts @ (cells.counts - 1) > CONSTANT_SHARE * (totals @ (totals - 1)))


def is_steady(rounds: Sequence[Draws], cells: Cells) -> bool:
    """Whether rounds differ as much as independent draws of one law do, and no more.

    Replayed draws differ too little; copied draws and a host that drifts differ too much.
    """
    freedom, statistic = _chi_square(rounds, cells)
    return bool(min(chdtr(freedom, statistic), chdtrc(freedom, statistic)) > STEADINESS_LEVEL)


def is_unchanged(earlier: Draws, later: Draws, cells: Cells) -> bool:
    """Whether the probes of `cells` gave the same texts as before. Silence is no change."""

    def with_others_pooled(draws: Draws) -> Draws:
        """Texts outside `cells` make one more cell of each probe, in the place of silence."""
        spoken = draws.symbols != NO_TEXT
        symbols = np.where(draws.places_in(cells) >= 0, draws.symbols, NO_TEXT)
        return Draws(draws.probes[spoken], symbols[spoken])

    probes = np.unique(cells.probes)
    symbols = np.append(cells.symbols, np.full(len(probes), NO_TEXT))
    every = Cells(np.append(cells.probes, probes), symbols, symbols, np.ones_like(symbols))
    pooled = [with_others_pooled(earlier), with_others_pooled(later)]
    freedom, statistic = _chi_square(pooled, every)
    return not freedom or bool(chdtrc(freedom, statistic) > STEADINESS_LEVEL)


def _chi_square(rounds: Sequence[Draws], cells: Cells) -> tuple[int, float]:
    """The degrees of freedom and Pearson's statistic, for one law in all rounds."""
    rows = np.unique(cells.probes, return_inverse=True)[1]
    counts = np.array([draws.counts_in(cells) for draws in rounds], float)
    sizes = np.array([np.bincount(rows, row) for row in counts])
    expected = sizes[:, rows] * counts.sum(axis=0) / np.maximum(sizes.sum(axis=0), 1)[rows]
    statistic = ((counts - expected) ** 2 / np.maximum(expected, 1e-9)).sum()
    spare_rounds = np.maximum((sizes > 0).sum(axis=0) - 1, 0)
    freedom = spare_rounds @ np.maximum(np.bincount(rows, counts.sum(axis=0) > 0) - 1, 0)
    return int(freedom), float(statistic)


def has_drifted(replies: Replies) -> bool:
    """Whether the later half of the draws differs from the earlier by far more than chance."""
    cells, draws = replies.cells(), replies.in_order()
    spoken = draws.symbols != NO_TEXT  # a failure or another back end can silence many at once
    early = spoken & (np.arange(replies.total) < replies.total // 2)
    cells = cells.where((cells.counts >= 4) & (cells.symbols != NO_TEXT))
    if not len(cells.probes):
        return False
    totals, asked = (
        np.bincount(draws.probes[kept], minlength=len(replies.table.texts))[cells.probes]
        for kept in (spoken, early)
    )
    seen = Draws(draws.probes[early], draws.symbols[early]).counts_in(cells)
    share = cells.counts / totals
    variance = asked * share * (1 - share) * (totals - asked) / (totals - 1)  # hypergeometric
    used = variance > 0.5
    excess = (seen - asked * share)[used] ** 2 / variance[used] - 1
    # Each square has a variance of 2, and a probe's two cells can repeat each other.
    return bool(excess.sum() > DRIFT_DEVIATIONS * np.sqrt(4 * len(excess) + 16))
