"""The tokens that a table follows."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from thatsmine.arrays import Floats, Ints
from thatsmine.model import LogitSource

BELOW_KNOWN = 1.0  # how far below its row's least known logit to guess an unknown one


def likeliest_tokens(model: LogitSource, prompts: Sequence[Sequence[int]], count: int) -> Ints:
    """The `count` tokens that a warm host would emit most often on these prompts."""
    count = min(count, len(model.vocabulary))
    ids, logits = model.top_logits_of_tokens(prompts, count)
    shares = softmax(np.nan_to_num(logits, nan=-np.inf) / 1.5, axis=1)
    mass = np.bincount(ids.ravel(), shares.ravel(), len(model.vocabulary))
    return np.argsort(-mass, kind="stable")[:count]


def filled(logits: Floats) -> Floats:
    """Rows with their largest logit at 0, and a low guess for each that the source did not know."""
    logits = logits - np.fmax.reduce(logits, axis=1, keepdims=True)
    lowest = np.fmin.reduce(logits, axis=1, keepdims=True) - BELOW_KNOWN
    return np.where(np.isnan(logits), np.nan_to_num(lowest), logits)


def shown_text(model: LogitSource, token: int) -> str:
    """The token as a reply shows it, or "" if no reply could single it out."""
    text = model.vocabulary.pieces[token].decode(errors="replace")
    # A byte token can spell what a whole token does. Models all but never choose the byte.
    twins = [twin for twin in model.vocabulary.ids_showing(text) if twin != token]
    is_whole = len(twins) == 1 and len(text) == 1 and twins[0] < token
    return text if "\N{REPLACEMENT CHARACTER}" not in text and (not twins or is_whole) else ""
