"""Cases small enough to work out by hand."""

import math

import numpy as np
import pytest

from thatsmine.errors import InputError
from thatsmine.simulate.formats import continues_json
from thatsmine.simulate.sampling import Sampler
from thatsmine.simulate.settings import LLAMA_SERVER_DEFAULTS, RANGES, Settings

P = np.array([0.5, 0.25, 0.12, 0.08, 0.05])  # entropy 1.30 nats
PIECES = [b"a", b" {", b"<", b'{"', b""]


def law(context=(), probabilities=P, **settings):
    sampler = Sampler(Settings(**settings), PIECES)
    ids, shares = sampler.distribution(np.log(probabilities), context)
    return np.bincount(ids, shares, len(P))


def normal(weights):
    return pytest.approx(weights / np.sum(weights))


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({}, [0, 1, 2, 3, 4]),
        ({"temperature": 0}, [0]),
        ({"top_k": 9}, [0, 1, 2, 3, 4]),
        ({"top_p": 0}, [0]),
        ({"typical_p": 0.2}, [1]),  # surprise 1.39 is nearest the entropy
        ({"typical_p": 0.2, "temperature": 0}, [1]),
        ({"tail_free_z": 0.6}, [0]),  # curvatures 0.12, 0.09, 0.01: shares 0.55, 0.95, 1
        ({"tail_free_z": 0.96}, [0, 1]),
        ({"tail_free_z": 0.1, "top_k": 2}, [0, 1]),  # two points have no curvature
        ({"top_a": 0.4}, [0, 1, 2]),  # floor 0.1
        ({"top_power": 3}, [0, 1]),  # floor 0.125
        ({"eta_cutoff": 0.06}, [0, 1, 2, 3]),  # the lesser of 0.06 and 0.067
        ({"eta_cutoff": 0.16}, [0, 1, 2]),  # the lesser of 0.16 and 0.109
        ({"mirostat": 2, "mirostat_tau": 1.6}, [0, 1, 2]),  # floor 0.109
        ({"mirostat": 2, "mirostat_tau": 0}, [0]),
        ({"json_mode": True}, [1, 3]),
        ({"tool_penalty": math.inf}, [0, 1, 4]),
        ({"logit_bias": {0: -math.inf}, "top_k": 2}, [1, 2]),
        ({"top_p": 0.8, "min_p": 0.2}, [0, 1, 2]),
        ({"top_p": 0.8, "min_p": 0.2, "truncate_first": False}, [0, 1]),  # min-p first: 0.75/0.87
    ],
    ids=str,
)
def test_masks_keep_the_ratios_of_the_survivors(settings, kept):
    assert law(**settings) == normal(P * np.isin(range(5), kept))


def test_truncation_after_temperature_sees_the_sharper_distribution():
    assert law(temperature=0.5, min_p=0.2) == normal(P**2 * [1, 1, 1, 0, 0])
    assert law(temperature=0.5, min_p=0.2, truncate_first=False) == normal(P**2 * [1, 1, 0, 0, 0])


def test_bias_comes_before_temperature():
    shares = law(temperature=0.5, logit_bias={4: math.log(3)}, tool_penalty=math.log(2))
    assert shares == normal((P * [1, 1, 0.5, 0.5, 3]) ** 2)


def test_random_bias_is_fixed_by_its_seed():
    first, again, other = (
        Sampler(Settings(random_bias_sd=2, random_bias_seed=seed), [b"a"] * 10_000).bias
        for seed in (1, 1, 2)
    )
    assert first.std() == pytest.approx(2, rel=0.05)
    assert (first == again).all()
    assert abs(np.corrcoef(first, other)[0, 1]) < 0.05


def test_penalties_see_only_their_window_and_skip_tokens_outside_the_pieces():
    halving = math.log(2)
    shares = law([0, 1, 1, -1, 2], penalty_window=4, frequency_penalty=halving)
    assert shares == normal(P * [1, 0.25, 0.5, 1, 1])


@pytest.mark.parametrize(
    ("size", "banned"), [(1, [0, 1, 2, 3]), (2, [1, 2]), (3, [1]), (4, []), (20, [])]
)
def test_no_repeat_ngram(size, banned):
    shares = law([3, 0, 1, 0, 2, 0, -1, 3, 0], no_repeat_ngram=size)
    assert shares == normal(P * ~np.isin(range(5), banned))


@pytest.mark.parametrize(("settings", "count"), [({"top_k": 2}, 2), ({"mirostat": 1}, 5)])
def test_ties(settings, count):
    assert np.count_nonzero(law(probabilities=np.full(5, 0.2), **settings)) == count


@pytest.mark.parametrize("name", RANGES)
def test_the_ends_of_each_range_work_and_values_past_them_are_refused(name):
    least, greatest = RANGES[name]
    for value in (least, greatest):
        for mirostat in (0, 1, 2):
            assert law([0, 1], **{"mirostat": mirostat, name: value}).sum() == pytest.approx(1)
    for value in (least - 1, math.nan):
        with pytest.raises(InputError, match=name.replace("_", "-")):
            Settings(**{name: value})


@pytest.mark.parametrize(
    ("bias", "cause"),
    [
        ({5: 1.0}, "no token 5"),
        ({-1: 1.0}, "no token -1"),
        ({0: math.inf}, "bias of token 0"),
        (dict.fromkeys(range(5), -math.inf), "every token"),
    ],
)
def test_unusable_biases(bias, cause):
    with pytest.raises(InputError, match=cause):
        law(logit_bias=bias)


def test_every_prefix_of_a_json_object_can_continue_and_broken_ones_cannot():
    whole = b' {"a\\u00e9\\n": [-1.5e+3, true, {}, [ ]], "b" : {"c": null}}'
    assert continues_json(b"", [whole[:end] for end in range(1, len(whole) + 1)]).all()
    broken = [b"[", b"{a", b'{"a":01', b'{"a":[1,]', b'{"a":1,}', b'{"\\x', b'{"\n', b"{}{", b""]
    assert not continues_json(b"", broken).any()


def test_describe():
    assert LLAMA_SERVER_DEFAULTS.describe() == "temperature 0.8, top-k 40, top-p 0.95, min-p 0.05"
    unusual = Settings(temperature=0, mirostat=2, logit_bias={1: 2.0, 2: -math.inf, 3: -math.inf})
    assert unusual.describe() == (
        "greedy, Mirostat 2 aiming at 5 bits, 1 biased token, 2 banned tokens"
    )
