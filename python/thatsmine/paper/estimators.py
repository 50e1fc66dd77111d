"""The paper's own instances of the general method."""

from thatsmine.errors import InputError
from thatsmine.paper.statistic import Pair, Statistic


def est(pair: Pair) -> Statistic:
    """The temperature. It has no known limit, so it is no test."""
    return Statistic(pair.contrasts, pair.est, name="est", pairs=[pair])


def est2(pair: Pair) -> Statistic:
    """The bias Δb, and the stand-alone test that it is zero."""
    return Statistic(
        pair.contrasts,
        pair.est2,
        constant=0,
        name="the stand-alone est2 test",
        without_poles=pair.est2_numerator,
        pairs=[pair],
        assumes_no_bias=True,
    )


def naive1(one: Pair, other: Pair) -> Statistic:
    """Two pairs must give the same temperature."""
    return Statistic(
        one.contrasts + other.contrasts,
        lambda g: one.est(g[:2]) - other.est(g[2:]),
        constant=0,
        name="Naive Method I",
        without_poles=lambda g: one.spread() * (g[2] - g[3]) - other.spread() * (g[0] - g[1]),
        pairs=[one, other],
    )


def naive2(one: Pair, other: Pair) -> Statistic:
    """Two pairs on the same tokens must give the same bias."""
    if (one.first.a, one.first.b) != (other.first.a, other.first.b):
        raise InputError("Naive Method II needs the same tokens a and b in both of its pairs.")
    return Statistic(
        one.contrasts + other.contrasts,
        lambda g: one.est2(g[:2]) - other.est2(g[2:]),
        constant=0,
        name="Naive Method II",
        without_poles=lambda g: (
            one.est2_numerator(g[:2]) * (g[2] - g[3]) - other.est2_numerator(g[2:]) * (g[0] - g[1])
        ),
        pairs=[one, other],
    )
