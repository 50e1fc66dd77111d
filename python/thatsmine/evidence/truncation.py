"""A guess at which tokens the host cuts off, and at its temperature among those that remain."""

from collections.abc import Callable

import msgspec
import numpy as np

from thatsmine.arrays import Floats, Ints

TOP = 40  # as llama.cpp's default top-k; beyond it no token is likely enough to matter
FAR = 99.0
# Each cut keeps tokens within a depth below the top, a rank, a nucleus and a typical set.
CUTS = np.array(
    [
        (3.0, FAR, 0.95, FAR),  # llama.cpp's defaults
        *((depth, FAR, FAR, FAR) for depth in (0.8, 1.5, 2.3, 4.5, FAR)),
        *((3.0, rank, 0.95, FAR) for rank in (2, 3, 5, 10)),
        *((FAR, FAR, nucleus, FAR) for nucleus in (0.5, 0.7, 0.9)),
        *((3.5, FAR, FAR, typical) for typical in (0.1, 0.2, 0.35, 0.5, 0.65, 0.8)),
    ],
    np.float32,
)
SOFTNESS = np.array([0.6, 1.0, 0.06, 0.12], np.float32)  # logits are known only roughly
SHARPNESSES = np.array([0.1, 0.4, 0.6, 0.85, 1.25, 1.8, 2.6, 4.5], np.float32)
STRAY = 2e-3  # the probability granted to a token that the cut rules out


class Truncation(msgspec.Struct, frozen=True):
    sharpness: float  # 1 / T
    cut: tuple[float, float, float, float] | None = None  # a row of `CUTS`; None cuts nothing

    def predict(self, logits: Floats) -> Floats:
        if self.cut is None:
            return floored_softmax(self.sharpness * logits)[0]
        order, top = _ranked(logits)
        weights = _kept(top, np.array([self.cut], np.float32))[0] * np.exp(self.sharpness * top)
        shares = np.zeros_like(logits)
        np.put_along_axis(shares, order, weights / weights.sum(axis=1, keepdims=True), axis=1)
        return shares


def fit_truncation(logits: Floats, counts: Floats) -> tuple[Truncation, float]:
    """The likeliest cut and temperature for `counts`, and their log-likelihood."""
    order, top = _ranked(logits)
    inside = np.take_along_axis(counts, order, axis=1)
    rows, ranks = np.nonzero(inside)
    kept = _kept(top, CUTS).transpose(1, 0, 2)  # probe, cut, rank
    heated = np.exp(top[:, :, None] * SHARPNESSES)  # probe, rank, sharpness
    shares = kept[rows, :, ranks, None] * heated[rows, ranks, None] / (kept @ heated)[rows]
    fits = np.tensordot(inside[rows, ranks], np.log(shares + STRAY), 1)
    fits -= np.abs(np.log(SHARPNESSES / 1.25))  # before any draws, expect the usual settings
    fits[0] += 2
    cut, sharpness = np.unravel_index(fits.argmax(), fits.shape)
    outside = float(counts.sum() - inside.sum())
    found = Truncation(float(SHARPNESSES[sharpness]), tuple(CUTS[cut].tolist()))
    return found, float(fits.max()) + outside * float(np.log(STRAY))


def floored_softmax(scores: Floats) -> tuple[Floats, Floats]:
    """Shares and their logarithms. The floor keeps float32 out of its slow subnormal range."""
    shifted = np.maximum(scores - scores.max(axis=1, keepdims=True), -30)
    shares = np.exp(shifted)
    totals = shares.sum(axis=1, keepdims=True)
    return shares / totals, shifted - np.log(totals)


def _ranked(logits: Floats) -> tuple[Ints, Floats]:
    """The `TOP` columns of each row, and their logits below the first's."""
    order = _descending(logits)[:, :TOP]
    top = np.take_along_axis(logits, order, axis=1)
    return order, np.maximum(top - top[:, :1], -15)


def _descending(logits: Floats) -> Ints:
    """A stable argsort of each row. Sorting packed integers does that several times as fast."""
    if logits.dtype != np.float32:
        return np.argsort(-logits, axis=1, kind="stable")
    # A float's bits sort as it does, once those of a negative one are flipped. `0 -` gives no -0.
    bits = (0 - logits).view(np.int32)
    keys = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64) << 32 | np.arange(logits.shape[1])
    order: Ints = np.sort(keys, axis=1) & 0xFFFFFFFF
    return order


def _kept(top: Floats, cuts: Floats) -> Floats:
    """For each cut, probe and rank, how surely the token survives."""
    shares = np.exp(top)
    shares /= shares.sum(axis=1, keepdims=True)
    measures: tuple[Callable[[], Floats], ...] = (  # one for each of a cut's limits
        lambda: -top,
        lambda: np.arange(top.shape[1], dtype=top.dtype) + 0.5,
        lambda: shares.cumsum(axis=1) - shares,
        lambda: _more_typical(top, shares),
    )
    kept = np.ones((len(cuts), *top.shape), top.dtype)
    for limits, softness, measure in zip(cuts.T, SOFTNESS, measures, strict=True):
        if (used := limits < FAR).any():
            kept[used] *= np.clip((limits[used, None, None] - measure()) / softness + 0.5, 1e-4, 1)
    return kept


def _more_typical(top: Floats, shares: Floats) -> Floats:
    """For each token, the share of those whose surprise is nearer to the entropy than its own."""
    atypical = np.abs(top - (shares * top).sum(axis=1, keepdims=True))
    order = np.argsort(atypical, axis=1, kind="stable")
    typical_first = np.take_along_axis(shares, order, axis=1)
    before = np.empty_like(shares)
    np.put_along_axis(before, order, typical_first.cumsum(axis=1) - typical_first, axis=1)
    return before
