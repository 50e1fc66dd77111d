"""Hosts outside the law, on which the bets win against the very file that is served."""

from dataclasses import replace

import numpy as np
import pytest

from support import invented
from support.odd_hosts import Mixture, odd_host
from support.rehearsal import like_llama_server
from thatsmine.identifying.outcome import Ending

ERRORS = {"exact": 0.0, "fine": 0.4, "coarse": 0.8}
LINEUP = [
    replace(invented.table(0, name), owner=invented.logits(0, error))
    for name, error in ERRORS.items()
]


def weights(error):
    return invented.host(0, error).weights


def withheld(result, name):
    """Whether the bets ruled that file out, and the result keeps it all the same."""
    file = next(file for file in result.files if file.name == name)
    return file.evidence >= result.needed and file.kept and not result.settled


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("XTC", "fine with XTC"),
        ("adaptive-p 0.3", "fine with adaptive-p"),
        ("pool of 20", "replays"),
    ],
)
def test_the_served_file_is_kept_and_the_cause_named(identify, kind, cause):
    result = identify(LINEUP, odd_host(kind, weights(0.4), np.random.default_rng(0)))
    assert withheld(result, "fine") and cause in result.reason


def test_a_mixture_of_two_listed_files_keeps_both(identify):
    rng, other = np.random.default_rng(0), invented.host(0, 0.8)
    result = identify(LINEUP, Mixture(weights(0.4), like_llama_server(), rng, other=other))
    assert withheld(result, "fine") and withheld(result, "coarse")
    assert "fine and coarse with a mixture" in result.reason


@pytest.mark.parametrize("kind", ["XTC", "adaptive-p 0.3"])
def test_a_sampler_does_not_excuse_another_model(identify, kind):
    host = odd_host(kind, invented.host(1).weights, np.random.default_rng(0))
    assert identify(LINEUP, host).ending is Ending.NONE
