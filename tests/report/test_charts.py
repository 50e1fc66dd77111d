"""The charts tell the truth about hosts whose logits are known."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thatsmine.report.axes import factor_axis, factor_text, linear_axis
from thatsmine.report.evidence import evidence_chart
from thatsmine.report.figures import figures_of


def figures(run):
    return figures_of(run.result, run.ledger)


def correlation(chart):
    return np.corrcoef(np.array(chart.dots)[:, :2].T)[0, 1]


def test_only_the_served_file_has_its_points_on_a_line(identification):
    found = {chart.name: correlation(chart) for chart in figures(identification).by_token}
    assert found.pop("b.gguf") > 0.6
    assert len(found) == 2
    assert max(found.values()) < 0.4


def test_the_scale_puts_a_copy_and_a_stranger_beside_their_kind(match, different):
    ours, theirs = figures(match).scale, figures(different).scale
    assert ours.hosts["The endpoint"].low > ours.others_keep
    assert theirs.hosts["The endpoint"].high < theirs.copies_keep
    assert theirs.references["This model"] == pytest.approx(1)
    assert theirs.references["Control small"] < theirs.others_keep


def test_evidence_moves_only_where_a_round_ends():
    trace = [(10, {"a": 0.0}), (30, {"a": 2.0}), (50, {"a": 2.0}), (60, {"a": -math.inf})]
    chart = evidence_chart(trace, 7.0)
    corners = chart.lines[0].corners
    assert corners[:4] == [(0, 0), (30, 0), (30, 2), (60, 2)]
    assert (chart.y.down(corners[-1][1]), chart.lines[0].final) == (100, "0")
    assert chart.clipped
    assert not chart.reached


@pytest.mark.parametrize(
    ("value", "text"),
    [(1, "1"), (999.9, "990"), (1000, "1,000"), (0.0489, "0.048"), (4.67e21, "4.6 × 10²¹")],
)
def test_evidence_is_never_rounded_up(value, text):
    assert factor_text(math.log(value)) == text


def test_evidence_beyond_a_float_is_still_worded():
    assert factor_text(2000 * math.log(10) + 1) == "2.7 × 10²⁰⁰⁰"


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.floats(-200, 0), st.floats(0.01, 1e6))
def test_axes_have_a_few_ticks_within_their_ends(low, high):
    linear, factors = linear_axis(low, high), factor_axis(low, high)
    assert len(linear.ticks) >= 2
    for axis in (linear, factors):
        assert 0 in axis.ticks
        assert len(set(axis.ticks.values())) == len(axis.ticks) <= 6
        assert all(low - 1e-6 <= tick <= high + 1e-6 for tick in axis.ticks)
