"""Whether the host's choice of tokens shows the owner's quirks, whatever odds it gives them.

Samplers such as XTC and adaptive-p reorder a copy's likeliest tokens. That breaks the law and
spoils the agreement, but the replies still come from among those tokens.
"""

import numpy as np
from scipy.special import log_softmax, softmax

from thatsmine.evidence.reading import UNSCORED
from thatsmine.evidence.replies import Replies

FULL_WEIGHT = 12  # a probe counts in full from this many draws, so that none dominates
# The least share to expect of a copy falls as the owner's copies get coarser.
ROUNDING_ERRORS, LEAST_SHARES = (0.65, 0.95), (0.93, 0.85)


def shows_quirks(replies: Replies) -> bool:
    """Whether the host may serve a copy, whatever the bets say."""
    least = float(np.interp(replies.table.rounding.error, ROUNDING_ERRORS, LEAST_SHARES))
    return share_of_quirks(replies) >= least


def share_of_quirks(replies: Replies) -> float:
    """How much likelier the replies are for a copy than for the plain logits, in nats.

    It is given as a share of what a copy's own samples would show. The copy is any of the owner's
    files, picked at random.
    """
    table, cells = replies.table, replies.cells()
    cells = cells.where((cells.columns != UNSCORED) & table.searched[cells.probes])
    probes, rows = np.unique(cells.probes, return_inverse=True)
    files = [logits[probes] for logits in (table.owner, *table.copies.values())]
    copy = softmax(files, axis=2).mean(axis=0)
    gains = np.log(copy + 1e-30) - log_softmax(table.plain[probes], axis=1)
    weights = cells.counts * np.minimum(FULL_WEIGHT / replies.draws_of(cells.probes), 1)
    shown, expected = gains[rows, cells.columns], (copy * gains).sum(axis=1)[rows]
    return float(weights @ shown / max(weights @ expected, 1e-9))
