"""Before every file is ruled out: does spelling out the system prompt change the replies?"""

import numpy as np

from thatsmine.evidence.host_checks import is_unchanged
from thatsmine.evidence.replies import NO_TEXT, Draws, Replies
from thatsmine.identifying.trial import Trial
from thatsmine.verdict.steps import Recheck

RECHECKED_PROBES = 12
FEWEST_DRAWS = 16
RAREST = 0.05  # the least share of its probe's draws for which a text is compared on its own


def recheck_of(trial: Trial) -> Recheck:
    """The most drawn probes, half as often again: a longer run rests on a smaller gap."""
    replies = trial.readings[0]
    probes = replies.most_drawn(RECHECKED_PROBES)
    counts = np.maximum(replies.draws_of(probes) // 2, FEWEST_DRAWS)
    return Recheck(table=trial.numbers[0], probes=probes.tolist(), counts=counts.tolist())


def passes_recheck(replies: Replies, earlier: Draws, rechecked: Draws) -> bool:
    """`replies` hold both sets of draws, so that the choice of cells favours neither."""
    cells = replies.cells()
    cells = cells.where(cells.symbols != NO_TEXT)
    common = cells.counts >= RAREST * replies.draws_of(cells.probes)
    cells = cells.where(common & np.isin(cells.probes, rechecked.probes))
    return not len(cells.probes) or is_unchanged(earlier, rechecked, cells)
