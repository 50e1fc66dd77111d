"""The probes that say most about the temperature: one pair of tokens, leaning each way in turn."""

import numpy as np

from thatsmine.arrays import Ints
from thatsmine.evidence.decoding import fit_decoding
from thatsmine.evidence.replies import Replies

TOKENS_TRIED = 10
PROBES_EACH_WAY = 4


def thermometer_probes(replies: Replies) -> Ints:
    decoding = fit_decoding(replies)
    columns = decoding.columns
    logits = replies.table.owner[:, columns]
    shares = decoding.predict(logits) * ~replies.table.in_prompt[:, columns]
    tokens = np.argsort(-np.minimum(shares, 0.3).sum(axis=0))[:TOKENS_TRIED]
    a, b = (tokens[side] for side in np.triu_indices(len(tokens), 1))
    gaps = logits[:, a] - logits[:, b] + decoding.bias[a] - decoding.bias[b]
    # The rarer token must show itself once before its probe counts at all.
    worth = np.maximum(np.minimum(shares[:, a], shares[:, b]) - 0.04, 0) * gaps**2
    sides = np.stack([worth * (gaps > 0), worth * (gaps < 0)])
    best = np.argpartition(-sides, PROBES_EACH_WAY, axis=1)[:, :PROBES_EACH_WAY]
    pair = np.take_along_axis(sides, best, axis=1).sum(axis=1).prod(axis=0).argmax()
    return np.unique(best[:, :, pair])
