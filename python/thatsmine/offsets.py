"""Tables of probes and tokens, less what a bias and a normalization could explain."""

import numpy as np
from scipy.linalg import qr
from scipy.sparse import csr_array
from scipy.sparse.linalg import lsqr

from thatsmine.arrays import Flags, Floats, Ints


class Offsets:
    """Weighted least squares on one offset for each probe and one for each token.

    Vectors are *whitened*: each cell is multiplied by the root of its weight.
    """

    def __init__(self, probes: Ints, columns: Ints, weights: Floats) -> None:
        self.roots = np.sqrt(weights)
        design = offset_design(probes, columns).toarray() * self.roots[:, None]
        basis, triangle, _ = qr(design, mode="economic", pivoting=True)
        pivots = np.abs(triangle.diagonal())
        self.basis: Floats = basis[:, pivots > 1e-9 * pivots[0]]
        self.freedom = len(weights) - self.basis.shape[1]

    def removed_from(self, values: Floats) -> Floats:
        whitened = self.roots * values
        left: Floats = whitened - self.basis @ (self.basis.T @ whitened)
        return left


def offset_design(probes: Ints, columns: Ints) -> csr_array:
    """A row for each cell, with a one for its probe and a one for its token."""
    rows, tokens = (np.unique(labels, return_inverse=True)[1] for labels in (probes, columns))
    places = np.stack([rows, tokens + rows.max() + 1], axis=1).ravel()
    return csr_array((np.ones(len(places)), places, np.arange(0, len(places) + 1, 2)))


def roughly_without_offsets(probes: Ints, columns: Ints, values: Floats) -> Floats:
    """`Offsets.removed_from` at equal weights, for tables too large to factorize."""
    design = offset_design(probes, columns)
    scaled = design * (1 / np.sqrt(design.sum(axis=0)))
    left: Floats = values - scaled @ lsqr(scaled, values, atol=1e-5, btol=1e-5)[0]
    return left


def centred(logits: Floats, weights: Floats) -> Floats:
    """A whole table, roughly rid of its weighted row and column means."""
    for axis in (1, 0) * 3:
        total = weights.sum(axis, keepdims=True) + 1e-6
        logits = logits - (weights * logits).sum(axis, keepdims=True) / total
    return logits


def on_cycles(probes: Ints, columns: Ints) -> Flags:
    """The cells left after dropping, again and again, any that is alone in its row or column."""
    kept = np.ones(len(probes), bool)
    while kept.any():
        shared = (np.bincount(probes, kept)[probes] > 1) & (np.bincount(columns, kept)[columns] > 1)
        if not (kept & ~shared).any():
            break
        kept &= shared
    return kept


def distance(owner: Floats, other: Floats) -> float:
    """The least length of c·other − owner over c ≥ 0, for vectors rid of their offsets."""
    explained = max(float(owner @ other), 0) ** 2 / max(float(other @ other), 1e-12)
    return float(np.sqrt(max(float(owner @ owner) - explained, 0)))
