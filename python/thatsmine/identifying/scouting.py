"""Which probes should tell the leading file from the others on this host."""

import numpy as np

from thatsmine.arrays import Floats, Ints
from thatsmine.evidence.decoding import Decoding, fit_decoding
from thatsmine.evidence.replies import Replies
from thatsmine.identifying.fitting import logits_at
from thatsmine.identifying.trial import Trial
from thatsmine.probes.separation import Separation

FORECAST_WORTH = 6  # in draws, beside a probe's own replies
PER_FAMILY = 4


def promising_probes(trial: Trial, count: int) -> Ints:
    """The best first. With no file left to rule out, they are those where files differ at all."""
    standing = trial.standing
    replies = trial.readings[standing.leader]
    table, decoding = replies.table, fit_decoding(replies)
    probes, shown = np.arange(len(table.texts)), [table.shown[c] for c in decoding.columns]
    logits = [logits_at(reading, probes[:, None], shown) for reading in trial.readings]
    served = logits[standing.leader]
    files = [file for file in trial.targets or range(len(logits)) if file != standing.leader]
    rivals = [(logits[file], standing.noises[file]) for file in files]
    separation = Separation.between(_shares(replies, decoding), served, rivals)
    return separation.choose(count, np.ones(len(probes), bool), table.families, PER_FAMILY)


def _shares(replies: Replies, decoding: Decoding) -> Floats:
    """The host's probabilities on lawful cells: the decoding's, corrected by each probe's draws."""
    table, columns, cells = replies.table, decoding.columns, replies.cells()
    counts = FORECAST_WORTH * decoding.predict(table.owner[:, columns])
    cells = cells.where(np.isin(cells.columns, columns))
    np.add.at(counts, (cells.probes, np.searchsorted(columns, cells.columns)), cells.counts)
    draws = replies.draws_of(np.arange(len(counts)))[:, None]
    shares: Floats = counts / (FORECAST_WORTH + draws) * ~table.in_prompt[:, columns]
    return shares
