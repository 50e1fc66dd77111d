"""Verdicts on real logits. bench/calibration.py does this for many more seeds, hosts and owners."""

import statistics
from collections import Counter

import numpy as np
import pytest

from support import pools
from support.disguises import FRENCH, TEMPLATES, TRANSLATOR
from support.odd_hosts import ODD_HOSTS, Mixture, odd_host
from support.rehearsal import AUDITED_SETTINGS, Host, like_llama_server
from thatsmine.auditing.rules import FLOOR, OTHERS_KEEP
from thatsmine.auditing.summary import summarize
from thatsmine.procedure import HostFacts

COPY, SIBLING = ("135m", "Q4_K_M"), ("360m",)
ALPACA = {"template": TEMPLATES["Alpaca"]}
ARITHMETIC = 0.1


@pytest.fixture
def audits(fingerprint):
    def run(make_host, runs=5, **options):
        """The verdict and the draws of each run."""
        hosts = [make_host(np.random.default_rng(seed)) for seed in range(runs)]
        ledgers = [pools.audited(fingerprint.tables, host, **options) for host in hosts]
        return Counter(map(pools.verdict_of, ledgers)), [host.draws for host in hosts]

    return run


def sampling(weights, settings="defaults"):
    """Its token counts are hidden."""
    return lambda rng: Host(
        weights, AUDITED_SETTINGS[settings](rng), rng, ARITHMETIC, shows_usage=False
    )


@pytest.mark.parametrize("quant", ["Q4_K_M", "Q4_0"])
@pytest.mark.parametrize("settings", ["defaults", "greedy"])
def test_copies_match_within_150_draws(audits, weights, quant, settings):
    verdicts, draws = audits(sampling(weights("135m", quant), settings), 11)
    assert verdicts == {"match": 11} and statistics.median(draws) <= 150


@pytest.mark.parametrize("settings", ["defaults", "greedy"])
def test_the_sibling_keeps_less_than_other_models_may(fingerprint, audits, weights, settings):
    host = sampling(weights(*SIBLING), settings)
    probes, twins, _ = pools.rates(fingerprint.tables[1], host(np.random.default_rng(0)))
    assert probes < OTHERS_KEEP * twins and twins > FLOOR
    # One least search may hold too few probes to prove it; docs/calibration.md says how often.
    assert audits(host, 11)[0].keys() <= {"different", "inconclusive"}


@pytest.mark.parametrize(
    "settings",
    [
        *("penalty 1.4", "no-repeat n-gram", "dense bias", "commonest banned", "typical"),
        *("a third of common tokens banned", "cold (T 0.2 to 0.4)", "hot (T 1.2 to 1.6)"),
    ],
)
def test_a_copy_matches_under_the_papers_settings(audits, weights, settings):
    verdicts, _ = audits(sampling(weights(*COPY), settings))
    # With no weights to search on, the harshest draws of these settings can use the probes up.
    assert verdicts["match"] >= 4 and verdicts.keys() <= {"match", "inconclusive"}


@pytest.mark.parametrize(("quant", "system"), [("Q4_K_M", TRANSLATOR), ("Q8_0", FRENCH)])
def test_a_copy_matches_behind_a_system_prompt_that_asks_for_another_language(
    audits, weights, quant, system
):
    assert audits(sampling(weights("135m", quant, system=system)))[0] == {"match": 5}


@pytest.mark.parametrize(
    ("file", "rendering"),
    [(COPY, {}), (("135m", "Q2_K-from-Q8_0"), {}), (COPY, ALPACA), (SIBLING, {})],
    ids=["copy", "coarse copy", "foreign template", "sibling"],
)
def test_no_sampler_brings_a_wrong_verdict(audits, weights, file, rendering):
    served = weights(*file, **rendering)
    right = "different" if file is SIBLING else "match"
    kinds = {name: sampling(served, name) for name in AUDITED_SETTINGS}
    kinds |= {name: lambda rng, name=name: odd_host(name, served, rng) for name in ODD_HOSTS}
    for name, make_host in kinds.items():
        assert audits(make_host, 1)[0].keys() <= {right, "inconclusive"}, name


def test_traffic_that_is_split_with_the_sibling_is_no_match(audits, weights):
    def split(rng):
        other = sampling(weights(*SIBLING))(rng)
        return Mixture(weights(*COPY), like_llama_server(), rng, other=other)

    verdicts, _ = audits(split, 10)
    # No error rate covers a host between the two bounds, so one run may stray.
    assert verdicts["related"] + verdicts["inconclusive"] >= 9


@pytest.mark.parametrize(
    ("file", "rendering", "verdicts"),
    [
        (COPY, {}, {"match"}),
        (COPY, ALPACA, {"match", "inconclusive"}),
        (SIBLING, {}, {"different", "inconclusive"}),
    ],
    ids=["copy", "foreign template", "sibling"],
)
def test_logprobs_give_no_wrong_verdict(fingerprint, weights, file, rendering, verdicts):
    host = pools.usual_host(weights(*file, **rendering))
    assert pools.verdict_of(pools.read_logprobs(fingerprint.tables, host)) in verdicts


def measured(fingerprint, host, draws=48):
    ledger = pools.audited(fingerprint.tables, host, measure=draws)
    return summarize(ledger, HostFacts(draws=host.draws, requests=host.draws))


def test_temperature_intervals_cover(fingerprint, weights):
    truths = np.linspace(0.5, 1.2, 20)
    hosts = (pools.usual_host(weights(*COPY), n, temperature=t) for n, t in enumerate(truths))
    found = [measured(fingerprint, host).temperature for host in hosts]
    covered = [own.low <= true <= own.high for own, true in zip(found, truths, strict=True) if own]
    assert len(covered) >= 15 and covered.count(False) <= 3


def test_a_bias_is_found_and_a_ban_is_named(fingerprint, weights):
    served, (commonest, second) = weights(*COPY), fingerprint.tables[0].shown[:2]

    def biased(text, amount):
        return pools.usual_host(served, logit_bias={served.pieces.index(text.encode()): amount})

    result = measured(fingerprint, biased(second, 3.0), 600)
    assert result.reference_token == second and result.biases
    assert -4 < statistics.median(bias.estimate for bias in result.biases.values()) < -2
    assert commonest in measured(fingerprint, biased(commonest, -np.inf)).missing_tokens
