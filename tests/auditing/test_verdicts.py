"""The calibration study in small: seeded audits of hosts that sample real logits."""

import math

import numpy as np
import pytest

from support.rehearsal import SETTINGS, Host, like_llama_server, rehearse, rehearse_audit
from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.planning import AuditPlanner
from thatsmine.evidence.estimates import estimate

NOISE = 0.12
REQUIRED = {
    "defaults": {},
    "T 0.4": {"temperature": 0.4},
    "T 1.6": {"temperature": 1.6},
    "typical": {"typical_p": 0.7},
    "dense bias": {"random_bias_sd": 1.0},
    "commonest banned": {"logit_bias": dict.fromkeys(range(5), -math.inf)},
}


def run(table, weights, settings, rng, **options):
    return rehearse_audit([table], Host(weights, settings, rng, NOISE), rng, **options)


def verdict(*arguments, **options):
    return run(*arguments, **options).ending.verdict


def estimates(ledger):
    tally = ledger.tally
    return estimate(tally.owner, tally.likeliest_decoding()[1], tally.agreement.estimate)


@pytest.mark.parametrize("name", REQUIRED)
@pytest.mark.parametrize("quant", ["F16", "Q8_0", "Q4_K_M", "Q2_K"])
def test_copies_match(table, weights, quant, name):
    settings = like_llama_server(**REQUIRED[name])
    assert verdict(table, weights("135m", quant), settings, np.random.default_rng(0)) == "match"


@pytest.mark.parametrize("name", REQUIRED)
def test_the_sibling_is_different(table, weights, name):
    # The study finds a few runs in a hundred undecided at the limit, so one of three may be.
    settings, rng = like_llama_server(**REQUIRED[name]), np.random.default_rng(0)
    verdicts = [verdict(table, weights("360m"), settings, rng) for _ in range(3)]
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
        verdict(table, weights(*file), draw(rng), rng, alpha=0.05, max_draws=6000)
        for file in files
        for draw in SETTINGS.values()
        for _ in range(2)
    ]
    assert verdicts.count(wrong) <= 0.05 * len(verdicts)
    assert verdicts.count("inconclusive") < 0.75 * len(verdicts)


def test_a_coarse_copy_survives_a_million_draws(table, weights):
    rng = np.random.default_rng(0)
    host = Host(weights("135m", "Q3_K_M"), like_llama_server(), rng, NOISE)
    ledger = AuditLedger([table], 0.05)
    planner = AuditPlanner(ledger, rng)
    while host.draws < 1_000_000:
        rehearse(ledger, planner.bet_on_difference(), host, 10**7)
        assert ledger.tally.log_different < ledger.log_threshold


def test_temperature_intervals_cover(table, weights):
    rng, covered = np.random.default_rng(0), []
    for quant in ["F16", "Q4_K_M", "Q2_K", "Q3_K_M"] * 10:
        settings = SETTINGS["ordinary"](rng)
        found = estimates(run(table, weights("135m", quant), settings, rng, measure=48)).temperature
        covered.append(bool(found and found.low <= settings.temperature <= found.high))
    assert sum(covered) >= 33  # true coverage of 95% falls short of this once in 1,400


def test_a_bias_is_found_and_measured(table, weights):
    rng, own = np.random.default_rng(0), weights("135m", "F16")
    settings = like_llama_server(logit_bias={own.pieces.index(b"Well"): 5.0})
    host, ledger = Host(own, settings, rng, NOISE), AuditLedger([table], 0.001)
    planner = AuditPlanner(ledger, rng)
    for bet in [planner.bet_on_match] * 4 + [planner.bet_on_difference] * 4:
        rehearse(ledger, bet(), host)
    bias = estimates(ledger)
    if bias.reference_token == "Well":
        assert bias.biases and all(-8 < other.estimate < -2 for other in bias.biases.values())
    else:
        assert 2 < bias.biases["Well"].estimate < 8
