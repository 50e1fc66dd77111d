"""Conditions, pilots and whole runs, against simulated hosts on real logits."""

import asyncio
import math

import msgspec
import numpy as np
import pytest

from paper.hosts import SimulatedHost
from thatsmine.errors import InputError
from thatsmine.paper import (
    METHODS,
    Contrast,
    Owner,
    Pair,
    PaperResult,
    Rule,
    Statistic,
    Violation,
    est,
    est2,
    generative_prior,
    run_candidates,
    run_method,
)
from thatsmine.paper.statistic import watched_by
from thatsmine.simulate.sampling import Sampler
from thatsmine.simulate.settings import LLAMA_SERVER_DEFAULTS, Settings

BIASED = Settings(temperature=1.15, top_k=40, repetition_penalty=1.3, random_bias_sd=1)
CONTEXTS = "How many kinds of bread exist?", "You there, who are you?"


def finished(run):
    result = asyncio.run(run)
    assert result.reason.startswith(f"{result.outcome}: ")
    # NaN and infinity would be written as null, and refused on the way back.
    assert msgspec.json.decode(msgspec.json.encode(result), type=PaperResult) == result
    return result


def covers(interval, truth):
    return interval.low <= truth <= interval.high


@pytest.mark.parametrize("method", METHODS)
def test_a_copy_is_consistent(model, method):
    host = SimulatedHost(model, LLAMA_SERVER_DEFAULTS)
    result = finished(run_method(model, host, method, seed=0))
    assert result.outcome == "consistent" and covers(result.temperature, 0.8)
    assert host.draws <= 8000
    assert ("assumes no bias" in result.reason) == (method == "est2")


@pytest.mark.parametrize("method", ["naive1", "naive2", "est"])
def test_hidden_biases_are_found_relative_to_a_reference(model, method):
    host = SimulatedHost(model, BIASED)
    result = finished(run_method(model, host, method, max_draws=20_000, seed=0))
    assert result.outcome == "consistent" and covers(result.temperature, 1.15)
    hidden = Sampler(BIASED, model.vocabulary.pieces).bias
    (reference,) = model.vocabulary.ids_showing(result.reference_token)
    for bias in result.biases:
        (token,) = model.vocabulary.ids_showing(bias.token)
        assert covers(bias, hidden[token] - hidden[reference])
    assert sum(not covers(bias, 0) for bias in result.biases) >= 2


def test_est2_rejects_a_biased_copy_early_and_shows_the_bias(model, study):
    token = study.owner.token(study.pair.first.context, study.pair.first.a[0])
    host = SimulatedHost(model, Settings(logit_bias={token: 1}))
    result = finished(run_candidates(study.owner, host, [est2(study.pair)], seed=0))
    assert result.outcome == "exact copy rejected" and "assumes no bias" in result.reason
    assert covers(result.biases[0], 1) and host.draws < 2500


def test_a_long_run_stops_when_precise_and_hints_at_a_round_temperature(model):
    host = SimulatedHost(model, LLAMA_SERVER_DEFAULTS)
    result = finished(run_method(model, host, "est", max_draws=10**9, seed=0))
    assert host.draws < 200_000 and "round value 0.8" in result.hint


def test_the_sibling_is_rejected_in_the_end(model, sibling):
    # The paper promises this only in the limit. At the default 8,000 draws it is about even odds.
    host = SimulatedHost(sibling, LLAMA_SERVER_DEFAULTS)
    result = finished(run_method(model, host, "naive1", max_draws=400_000, seed=0))
    assert (result.outcome, result.temperature, result.biases) == ("exact copy rejected", None, ())


def test_est_rejects_only_a_temperature_below_zero(model, study):
    backwards = Pair(*study.pair.contrasts, study.pair.gaps[::-1])
    host = SimulatedHost(model, Settings())
    result = finished(run_candidates(study.owner, host, [est(backwards)], seed=0))
    assert result.outcome == "exact copy rejected" and "below zero" in result.reason


def test_the_pilot_works_around_banned_tokens(model):
    banned = {model.vocabulary.ids_showing(text)[0]: -math.inf for text in ("I", "The", "Sure")}
    host = SimulatedHost(model, Settings(top_k=20, logit_bias=banned))
    result = finished(run_method(model, host, "naive1", seed=0))
    assert result.outcome == "consistent" and covers(result.temperature, 1)


def test_longer_replies_give_the_temperature(model):
    host = SimulatedHost(model, LLAMA_SERVER_DEFAULTS, tail=" and so on")
    runs = (run_method(model, host, "naive1", first_token="atomic", seed=0) for _ in range(5))
    results = list(map(finished, runs))
    # Each run errs with probability 2α at most, so two errors in five would be a fault.
    assert sum(r.outcome == "consistent" and covers(r.temperature, 0.8) for r in results) >= 4
    assert all("longer replies" in result.reason for result in results)


@pytest.mark.parametrize(("temperature", "max_draws"), [(0, 3000), (1, 50), (1, 0)])
def test_a_greedy_host_or_a_tiny_budget_is_undefined(model, temperature, max_draws):
    host = SimulatedHost(model, Settings(temperature=temperature))
    result = finished(run_method(model, host, "naive1", max_draws=max_draws, seed=0))
    assert result.outcome == "undefined" and "†4 and †5" in result.reason
    assert result.temperature is None and host.draws <= max_draws / 3


def test_a_token_that_the_host_never_emits_is_named(model, study):
    (b,) = study.pair.first.b
    host = SimulatedHost(model, Settings(logit_bias={model.vocabulary.ids_showing(b)[0]: -99}))
    own = Statistic([Contrast(CONTEXTS[0], ("no such token",), ("The",))], sum, 0)
    for statistic, named in ((est(study.pair), f'†5: "{b}"'), (own, '††1: "no such token"')):
        result = finished(run_candidates(study.owner, host, [statistic]))
        assert result.outcome == "undefined" and f"condition {named}" in result.reason


def test_equal_gaps_cost_no_draws(model, study):
    first = study.pair.first
    pair = study.owner.pair(first.context, first.context, first.a, first.b)
    host = SimulatedHost(model, Settings())
    result = finished(run_candidates(study.owner, host, [est2(pair)]))
    assert result.reason.startswith("undefined: equal logit gaps") and host.draws == 0


@pytest.mark.parametrize(
    ("first_token", "a", "condition"),
    [
        ("limit", "Not one token", "†1"),
        ("atomic", "The", "†2"),  # "There" and "They" begin the same way
        ("limit", "You", "†3"),
        ("limit", "system", "†3"),  # from the template alone
        ("limit", "Sure", "(*)"),
        ("atomic", "Surely", "(*)"),
    ],
)
def test_a_violation_names_the_condition_and_the_token(model, first_token, a, condition):
    with pytest.raises(Violation) as raised:
        Owner(model, first_token=first_token).pair(*CONTEXTS, (a,), ("Sure",))
    assert str(raised.value).startswith(f'Condition {condition} fails: "{a}" ')


@pytest.mark.parametrize("rule", [Rule(), Rule(exponent=0.25)])
@pytest.mark.parametrize(("served", "outcome"), [(0.7, "consistent"), (1, "exact copy rejected")])
def test_a_users_own_function_and_constant(model, study, rule, served, outcome):
    is_07 = Statistic(study.pair.contrasts, lambda g: (g[0] - g[1]) * 0.7, study.pair.spread())
    host = SimulatedHost(model, Settings(temperature=served))
    assert (
        finished(run_candidates(study.owner, host, [is_07], rule=rule, seed=0)).outcome == outcome
    )


def test_a_panel_of_models_guides_the_plan(model, sibling, study):
    panel, watched = [study.owner, Owner(sibling)], watched_by(study.pair.contrasts)
    first, rng = study.pair.first, np.random.default_rng(0)
    prior = generative_prior(panel, {"temperature": (0.5, 0.5)})
    drawn = (prior(watched, rng)[first.context] for _ in range(12))
    gaps = {round(0.5 * math.log(p[first.a[0]] / p[first.b[0]]), 6) for p in drawn}
    assert gaps == {round(owner.gap(first), 6) for owner in panel}

    host = SimulatedHost(model, Settings())
    run = run_candidates(
        study.owner, host, [est(study.pair)], prior=generative_prior(panel), seed=0
    )
    assert covers(finished(run).temperature, 1)


def test_a_host_that_renders_another_prompt_is_pointed_out(model, study):
    for unseen_tokens in (0, 5):
        host = SimulatedHost(model, Settings(), unseen_tokens=unseen_tokens)
        reason = finished(run_candidates(study.owner, host, [est(study.pair)])).reason
        assert ("its prompt may differ" in reason) == bool(unseen_tokens)


def test_raw_completions_work_too(model):
    host = SimulatedHost(model, LLAMA_SERVER_DEFAULTS, api="completions")
    result = finished(run_method(model, host, "naive1", api="completions", seed=0))
    assert result.outcome == "consistent" and covers(result.temperature, 0.8)


def test_misuse_is_refused(model):
    with pytest.raises(InputError, match="naive1 or naive2"):
        asyncio.run(run_method(model, None, "naive3"))
    with pytest.raises(InputError, match="no setting 'heat'"):
        generative_prior([Owner(model)], {"heat": (0, 1)})
