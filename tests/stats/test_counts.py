from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thatsmine._core import Counts
from thatsmine.errors import InputError

ROWS, COLUMNS = 3, 5
column = st.integers(0, COLUMNS - 1)
draws = st.lists(st.tuples(st.integers(0, ROWS - 1), column), max_size=120)
ratios = st.lists(st.tuples(column, column), min_size=1, max_size=3).map(
    lambda pairs: tuple(zip(*pairs, strict=True))
)
seeded = settings(derandomize=True, deadline=None, max_examples=100)


def table_of(pairs):
    counts = Counts(ROWS, COLUMNS)
    counts.add([row for row, _ in pairs], [column for _, column in pairs])
    return counts


def listed(counts):
    return list(zip(*(part.tolist() for part in counts.cells()), strict=True))


def plain_covariance(n, first, second):
    """The delta method on the full multinomial covariance, with no term cancelled."""
    p = n / n.sum()
    shares = (np.diag(p) - np.outer(p, p)) / n.sum()

    def gradient(a, b):
        return (np.bincount(a, minlength=len(n)) - np.bincount(b, minlength=len(n))) / p

    return gradient(*first) @ shares @ gradient(*second)


@seeded
@given(draws)
def test_counts_match_a_counter(pairs):
    counts, plain = table_of(pairs), Counter(pairs)
    assert listed(counts) == sorted((*cell, n) for cell, n in plain.items())
    for row in range(ROWS):
        in_row = [plain[row, column] for column in range(COLUMNS)]
        assert [counts.count(row, column) for column in range(COLUMNS)] == in_row
        assert counts.total(row) == counts.totals(np.arange(ROWS))[row] == sum(in_row)


@seeded
@given(draws, draws)
def test_merging_two_halves_equals_one_pass(first, second):
    merged, whole = table_of(first), table_of(first + second)
    merged.merge(table_of(second))
    assert listed(merged) == listed(whole)
    assert [merged.total(row) for row in range(ROWS)] == [whole.total(row) for row in range(ROWS)]


def test_merging_a_table_with_itself_doubles_it():
    counts = table_of([(0, 1), (2, 3), (2, 3)])
    counts.merge(counts)
    assert listed(counts) == [(0, 1, 2), (2, 3, 4)]


@seeded
@given(st.lists(st.integers(1, 40), min_size=COLUMNS, max_size=COLUMNS), ratios, ratios)
def test_estimators_match_plain_formulas(n, first, second):
    n = np.array(n)
    counts = table_of([(1, column) for column in np.repeat(range(COLUMNS), n)] + [(0, 0)])
    a, b = map(list, first)
    assert counts.g(1, a, b) == pytest.approx(np.log(n[a]).sum() - np.log(n[b]).sum(), abs=1e-12)
    assert counts.variance(1, a, b) == pytest.approx(plain_covariance(n, first, first), abs=1e-12)
    assert counts.covariance(1, a, b, *second) == pytest.approx(
        plain_covariance(n, first, second), abs=1e-12
    )


def test_a_zero_count_leaves_the_estimators_undefined():
    counts = table_of([(0, 0), (0, 1)])
    assert counts.g(0, [0], [1]) == 0
    assert counts.g(0, [0], [2]) is None
    assert counts.variance(0, [2], [1]) is None
    assert counts.covariance(0, [0], [1], [0], [2]) is None


def test_a_huge_table_stores_only_what_was_drawn():
    last = 2**31 - 2
    counts = Counts(last + 1, last + 1)
    counts.add(np.array([last, 0], np.int32), np.array([last, 7], np.int32))
    assert listed(counts) == [(0, 7, 1), (last, last, 1)]


@pytest.mark.parametrize(
    "misuse",
    [
        lambda counts: counts.add([0, ROWS], [0, 0]),
        lambda counts: counts.add([0, 0], [0, -1]),
        lambda counts: counts.add([0, 0], [0]),
        lambda counts: counts.add([[0]], [[0]]),
        lambda counts: counts.count(0, COLUMNS),
        lambda counts: counts.total(-1),
        lambda counts: counts.g(0, [0, 1], [2]),
        lambda counts: counts.g(0, [], []),
        lambda counts: counts.merge(Counts(ROWS, COLUMNS + 1)),
        lambda _: Counts(-1, 1),
        lambda _: Counts(1, 2**31),
    ],
)
def test_misuse_is_refused_and_changes_nothing(misuse):
    counts = Counts(ROWS, COLUMNS)
    with pytest.raises(InputError):
        misuse(counts)
    assert listed(counts) == []
