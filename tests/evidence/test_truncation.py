"""The guess at a host's sampler."""

import numpy as np
import pytest

from thatsmine.evidence.truncation import CUTS, TOP, Truncation


@pytest.mark.parametrize("cut", CUTS.tolist())
def test_single_precision_ranks_and_breaks_ties_as_double_does(cut):
    """Only the former takes the fast sort. Whole logits tie often, and include both zeros."""
    logits = np.random.default_rng(0).normal(0, 1, (20, 3 * TOP)).round()
    sampler = Truncation(1.25, tuple(cut))
    assert sampler.predict(logits.astype(np.float32)) == pytest.approx(
        sampler.predict(logits), abs=1e-5
    )
