import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thatsmine import InputError, _core

STAKES = [0.0, 0.3, 0.99]


def wealth_of(scores):
    wealth = _core.Wealth(STAKES)
    wealth.add(np.array(scores, float))
    return wealth


@settings(derandomize=True)
@given(st.lists(st.floats(-1, 1e200), max_size=300), st.integers(0, 300))
def test_agrees_with_the_plain_sum_whether_merged_or_not(scores, cut):
    plain = np.log1p(np.outer(STAKES, scores)).sum(axis=1)
    halves = wealth_of(scores[:cut])
    halves.merge(wealth_of(scores[cut:]))
    assert wealth_of(scores).log_growth == pytest.approx(plain, abs=1e-9)
    assert halves.log_growth == pytest.approx(plain, abs=1e-9)


def test_a_long_losing_run_does_not_underflow():
    assert wealth_of([-1] * 100_000).log_growth[2] == pytest.approx(100_000 * np.log(0.01))


@pytest.mark.parametrize("score", [-1.001, np.nan, np.inf])
def test_a_score_that_could_break_the_bound_is_refused_whole(score):
    wealth = _core.Wealth(STAKES)
    with pytest.raises(InputError):
        wealth.add(np.array([1, score]))
    assert wealth.log_growth == [0, 0, 0]


def test_bad_stakes_are_refused():
    with pytest.raises(InputError):
        _core.Wealth([1.0])
    with pytest.raises(InputError):
        wealth_of([]).merge(_core.Wealth([0.5]))
