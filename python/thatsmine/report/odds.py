"""The charts of observed against predicted log-odds."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from thatsmine.arrays import Floats
from thatsmine.evidence.comparison import Comparison
from thatsmine.report.axes import Axis, linear_axis

FEWEST_CONTRASTS = 6  # with fewer, any model's points can fall near a line
THIN = 1 / 8  # the variance of a median cell, above which single cells show mostly noise
GROUPS, SMALLEST_GROUP = 5, 4
NORMAL_95 = 1.96


@dataclass(frozen=True)
class Dot:
    predicted: float
    observed: float
    margin: float  # of sampling error, at 95%


@dataclass(frozen=True)
class Panel:
    name: str
    dots: list[Dot]
    pooled: list[Dot]
    fit: tuple[tuple[float, float], tuple[float, float]]  # the ends of the best line


@dataclass(frozen=True)
class OddsCharts:
    x: Axis
    y: Axis
    panels: list[Panel]
    sampled: bool  # or else read from logprobs
    cells: int
    probes: int
    draws: int


def odds_charts(compared: Comparison | None, files: Mapping[str, Floats]) -> OddsCharts | None:
    """A panel for each file's logits on the compared cells. None if those are too few."""
    if not compared or compared.offsets.freedom < FEWEST_CONTRASTS:
        return None
    cells, offsets = compared.cells, compared.offsets
    # As a matrix, so that sampling errors can be carried through the removal of the offsets.
    cleaning = np.column_stack([*map(offsets.removed_from, np.eye(len(cells.probes)))])
    cleaning /= offsets.roots[:, None]
    weights, observed = offsets.roots**2, cleaning @ compared.observed
    is_thin = np.median(compared.variances) > THIN
    width = 1.1 * max(1, *(float(np.abs(cleaning @ logits).max()) for logits in files.values()))
    height = 1.25 * max(1, float(np.abs(observed).max()))

    def dots(logits: Floats, means: Floats) -> list[Dot]:
        margins = NORMAL_95 * np.sqrt(means**2 @ compared.variances)
        places = np.column_stack([means @ logits, means @ compared.observed, margins])
        return [Dot(*place) for place in places.tolist()]

    def panel(name: str, logits: Floats) -> Panel:
        predicted = cleaning @ logits
        along = max(float(weights * predicted @ observed), 0)
        slope = along / max(float(weights @ predicted**2), 1e-12)
        reach = min(width, height / max(slope, 1e-12))
        pooled = dots(logits, _group_means(predicted, weights) @ cleaning) if is_thin else []
        fit = (-reach, -slope * reach), (reach, slope * reach)
        return Panel(name, dots(logits, cleaning), pooled, fit)

    return OddsCharts(
        x=linear_axis(-width, width),
        y=linear_axis(-height, height),
        panels=[panel(*file) for file in files.items()],
        sampled=bool(compared.variances.any()),
        cells=len(cells.probes),
        probes=len(np.unique(cells.probes)),
        draws=int(cells.counts.sum()),
    )


def _group_means(predicted: Floats, weights: Floats) -> Floats:
    """A row for each group of cells with like predictions, which takes its weighted mean."""
    count = min(GROUPS, len(predicted) // SMALLEST_GROUP)
    means = np.zeros((count, len(predicted)))
    for row, group in zip(means, np.array_split(np.argsort(predicted), count), strict=True):
        row[group] = weights[group] / weights[group].sum()
    return means
