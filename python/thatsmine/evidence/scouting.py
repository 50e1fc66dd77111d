"""Where to look for a contradiction: probes on which both the replies and the logits vary.

The choice never asks whether the two agree. That would single out a copy's worst rounding errors.
"""

import numpy as np

from thatsmine.arrays import Ints
from thatsmine.evidence.decoding import fit_decoding
from thatsmine.evidence.replies import Cells, Replies
from thatsmine.offsets import Offsets, centred

VISIBLE = 0.12  # a token this likely soon shows itself
FEWEST_DRAWS = 6
RAREST = 0.02
TOKENS_PER_PROBE = 14
KEPT_EACH_PASS = 0.6
OWNER_WORTH = 0.6  # of spread in the owner's logits, beside spread in the host's replies


def probes_to_scout(replies: Replies, count: int) -> Ints:
    """New probes that should give several tokens, with logits that are extreme and robust."""
    table = replies.table
    others = [table.plain, *table.rivals.values()]
    decoding = fit_decoding(replies, others)
    columns = decoding.columns
    owner = table.owner[:, columns]
    host = decoding.blended(owner, [logits[:, columns] for logits in others])
    visible = np.minimum(decoding.predict(host) / VISIBLE, 1) ** 2 * ~table.in_prompt[:, columns]
    spread = centred(owner, visible)
    if decoding.blend[1:].sum() > 0.5:  # a rival fits, and it can be compared without the host
        spread = centred(host - owner, visible)
    merit = (visible * spread**2).sum(axis=1) / table.roughness**2
    merit[replies.draws_of(np.arange(len(merit))) >= FEWEST_DRAWS] = -np.inf
    return table.best_of_each_family(merit, count)


def cells_to_compare(replies: Replies, probes: int) -> Cells:
    """The commoner lawful cells of the `probes` most promising probes among those scouted."""
    cells = replies.lawful_cells()
    draws = replies.draws_of(cells.probes)
    cells = cells.where((draws >= FEWEST_DRAWS) & (cells.counts >= np.maximum(RAREST * draws, 2)))
    cells = cells.commonest(TOKENS_PER_PROBE).on_cycles()
    while len(present := np.unique(cells.probes)) > probes:
        draws = replies.draws_of(cells.probes)
        offsets = Offsets(cells.probes, cells.columns, cells.counts / draws)
        host = offsets.removed_from(np.log(cells.counts)) ** 2
        noise = (1 - (offsets.basis**2).sum(axis=1)) / draws
        owner = offsets.removed_from(replies.table.owner[cells.probes, cells.columns]) ** 2
        merit = (host - noise) / (host.sum() + 1e-9) + OWNER_WORTH * owner / (owner.sum() + 1e-9)
        merit = np.bincount(cells.probes, merit)[present] / replies.table.roughness[present] ** 2
        kept = present[np.argsort(-merit)[: max(probes, int(KEPT_EACH_PASS * len(present)))]]
        fewer = cells.where(np.isin(cells.probes, kept)).on_cycles()
        if len(np.unique(fewer.probes)) < probes * KEPT_EACH_PASS:
            break
        cells = fewer
    return cells
