"""Charts of observed against predicted log-odds, token by token."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth

from thatsmine.arrays import Floats
from thatsmine.evidence.comparison import Comparison
from thatsmine.offsets import Offsets
from thatsmine.report.axes import Axis, linear_axis

NORMAL_95 = 1.96
FEWEST_CONTRASTS = 12  # with fewer, any model's points can fall near a line


@dataclass(frozen=True)
class Scatter:
    """Each dot is a prediction, an observation, and its sampling error at 95%."""

    name: str
    x: Axis
    y: Axis
    dots: list[list[float]]
    slope: float  # of a line through the origin

    @property
    def line(self) -> list[tuple[float, float]]:
        reach = min(self.x.high, self.y.high / max(self.slope, 1e-12))
        return [(end, self.slope * end) for end in (-reach, reach)]


def token_charts(compared: Comparison, files: Mapping[str, Floats]) -> list[Scatter]:
    """A chart for each file's logits on the compared cells, or none if those are too few.

    Both axes lose whatever the offsets and the other files explain. The served
    file's points stay on a line, and what all models share does not put the others' on one.
    """
    offsets = compared.offsets
    contrasts = offsets.freedom - (len(files) - 1)
    if contrasts < FEWEST_CONTRASTS:
        return []
    charts = []
    for name, logits in files.items():
        others = [theirs for other, theirs in files.items() if other != name]
        cleaning = _cleaning(offsets, others)
        predicted, observed = cleaning @ logits, cleaning @ compared.observed
        weighted = offsets.roots**2 * predicted
        slope = max(weighted @ observed, 0) / max(weighted @ predicted, 1e-9)
        margins = NORMAL_95 * np.sqrt(cleaning**2 @ compared.variances)
        charts.append(_scatter(name, predicted, observed, margins, float(slope)))
    return charts


def _cleaning(offsets: Offsets, controls: Sequence[Floats]) -> Floats:
    """Their removal as a matrix, through which sampling errors can be carried too."""
    basis = orth(np.column_stack([offsets.basis, *(offsets.roots * z for z in controls)]))
    removal: Floats = np.eye(len(basis)) - basis @ basis.T
    return removal * offsets.roots / offsets.roots[:, None]


def _scatter(
    name: str, predicted: Floats, observed: Floats, margins: Floats, slope: float
) -> Scatter:
    width = 1.1 * float(np.abs(predicted).max(initial=0.5))
    height = max(1.05 * float((np.abs(observed) + margins).max()), width * min(slope, 1), 0.5)
    dots = np.column_stack([predicted, observed, margins]).tolist()
    return Scatter(name, linear_axis(-width, width), linear_axis(-height, height), dots, slope)
