"""Signs that the host is not what the error bounds assume, or not the owner's model at all."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtr, chdtrc

from thatsmine.evidence.replies import NO_TEXT, Cells, Draws, Replies

FEWEST_COUNTED_PROBES = 24
ALIKE = 0.9  # with one tokenizer, the host's count less ours is the same for every probe
STEADINESS_LEVEL = 1e-5


def repeat_rate(replies: Replies) -> float:
    """How often two draws of one probe show the same text."""
    cells = replies.cells()
    cells = cells.where(cells.symbols != NO_TEXT)
    totals = np.bincount(cells.probes, cells.counts)
    return float(cells.counts @ (cells.counts - 1)) / max(float(totals @ (totals - 1)), 1)


def extra_prompt_tokens(replies: Replies) -> int:
    """How much longer than ours the host's prompts are, if they all differ alike; otherwise 0."""
    gap, share = _commonest_gap(replies)
    return gap if share >= ALIKE else 0


def confirms_prompts(replies: Replies) -> bool:
    """Whether the host's own counts show that it added nothing to our prompts."""
    gap, share = _commonest_gap(replies)
    return gap == 0 and share >= ALIKE


def counts_another_tokenizer(replies: Replies) -> bool:
    """Whether the host's counts follow the prompts' lengths steadily, but never our tokenizer's."""
    counted = replies.prompt_tokens
    if len(counted) < FEWEST_COUNTED_PROBES or any(len(seen) > 1 for seen in counted.values()):
        return False  # counts that change leave out cached tokens, or are made up
    ours, theirs = replies.table.prompt_tokens[list(counted)], [min(n) for n in counted.values()]
    follows = np.cov(ours, theirs)[0, 1] > 0.3 * np.var(ours)
    return bool(follows and _commonest_gap(replies)[1] < ALIKE)


def _commonest_gap(replies: Replies) -> tuple[int, float]:
    ours = replies.table.prompt_tokens
    gaps = Counter(max(seen) - int(ours[probe]) for probe, seen in replies.prompt_tokens.items())
    gap, times = gaps.most_common(1)[0] if gaps else (0, 0)
    return gap, times / max(gaps.total(), 1)


def is_steady(rounds: Sequence[Draws], cells: Cells) -> bool:
    """Whether rounds differ as much as independent draws of one law do, and no more.

    Replayed draws differ too little; copied draws and a host that drifts differ too much.
    """
    rows = np.unique(cells.probes, return_inverse=True)[1]
    counts = np.array([draws.counts_in(cells) for draws in rounds], float)
    sizes = np.array([np.bincount(rows, row) for row in counts])
    expected = sizes[:, rows] * counts.sum(axis=0) / np.maximum(sizes.sum(axis=0), 1)[rows]
    statistic = ((counts - expected) ** 2 / np.maximum(expected, 1e-9)).sum()
    spare_rounds = np.maximum((sizes > 0).sum(axis=0) - 1, 0)
    freedom = spare_rounds @ np.maximum(np.bincount(rows, counts.sum(axis=0) > 0) - 1, 0)
    return bool(min(chdtr(freedom, statistic), chdtrc(freedom, statistic)) > STEADINESS_LEVEL)
