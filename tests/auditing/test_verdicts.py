"""The calibration study in small: seeded audits of hosts that sample real logits."""

import math

import numpy as np
import pytest

from support.rehearsal import SETTINGS, Host, like_llama_server, rehearse
from thatsmine.auditing.inquiry import Inquiry

NOISE = 0.12
REQUIRED = {
    "defaults": {},
    "T 0.4": {"temperature": 0.4},
    "T 1.6": {"temperature": 1.6},
    "typical": {"typical_p": 0.7},
    "dense bias": {"random_bias_sd": 1.0},
    "commonest banned": {"logit_bias": dict.fromkeys(range(5), -math.inf)},
}


def run(table, weights, settings, rng, alpha=0.001, max_draws=50_000):
    host, inquiry = Host(table, weights, settings, rng, NOISE), Inquiry(table, alpha, rng)
    return rehearse(inquiry.decide(), host, max_draws).verdict, host, inquiry


@pytest.mark.parametrize("name", REQUIRED)
@pytest.mark.parametrize("quant", ["F16", "Q8_0", "Q4_K_M", "Q2_K"])
def test_copies_match(table, weights, quant, name):
    settings = like_llama_server(**REQUIRED[name])
    assert run(table, weights("135m", quant), settings, np.random.default_rng(0))[0] == "match"


@pytest.mark.parametrize("name", REQUIRED)
def test_the_sibling_is_different(table, weights, name):
    # The study finds a few runs in a hundred undecided at the limit, so one of three may be.
    settings, rng = like_llama_server(**REQUIRED[name]), np.random.default_rng(0)
    verdicts = [run(table, weights("360m"), settings, rng)[0] for _ in range(3)]
    assert verdicts.count("different") >= 2 and "match" not in verdicts


@pytest.mark.parametrize(
    ("files", "wrong"),
    [
        ([("135m", "Q2_K"), ("135m", "Q3_K_M")], "different"),  # no reference copy is a Q3_K_M
        ([("360m",), ("135m-base",)], "match"),
    ],
)
def test_wrong_verdicts_stay_within_alpha_under_any_settings(table, weights, files, wrong):
    rng = np.random.default_rng(0)
    verdicts = [
        run(table, weights(*file), draw(rng), rng, alpha=0.05, max_draws=6000)[0]
        for file in files
        for draw in SETTINGS.values()
        for _ in range(2)
    ]
    assert verdicts.count(wrong) <= 0.05 * len(verdicts)
    assert verdicts.count("inconclusive") < 0.75 * len(verdicts)


def test_a_coarse_copy_survives_a_million_draws(table, weights):
    rng = np.random.default_rng(0)
    host = Host(table, weights("135m", "Q3_K_M"), like_llama_server(), rng, NOISE)
    inquiry = Inquiry(table, 0.05, rng)
    while host.draws < 1_000_000:
        rehearse(inquiry.bet_on_difference(), host, 10**7)
        assert inquiry.log_contradiction < inquiry.log_threshold


def test_temperature_intervals_cover(table, weights):
    rng, covered = np.random.default_rng(0), []
    for quant in ["F16", "Q4_K_M", "Q2_K", "Q3_K_M"] * 10:
        settings = SETTINGS["ordinary"](rng)
        _, host, inquiry = run(table, weights("135m", quant), settings, rng)
        found = rehearse(inquiry.measure(draw_more=True), host, 10**6).temperature
        covered.append(bool(found and found.low <= settings.temperature <= found.high))
    assert sum(covered) >= 33  # true coverage of 95% falls short of this once in 1,400


def test_a_bias_is_found_and_measured(table, weights):
    rng, own = np.random.default_rng(0), weights("135m", "F16")
    settings = like_llama_server(logit_bias={own.pieces.index(b"Well"): 5.0})
    _, host, inquiry = run(table, own, settings, rng)
    for _ in range(4):
        rehearse(inquiry.bet_on_difference(), host)
    bias = rehearse(inquiry.measure(draw_more=False), host)
    if bias.reference_token == "Well":
        assert bias.biases and all(-8 < other.estimate < -2 for other in bias.biases.values())
    else:
        assert 2 < bias.biases["Well"].estimate < 8
