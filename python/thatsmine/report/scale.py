"""The host's distance from the owner's model, beside other files' on the same cells."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from thatsmine.arrays import Floats
from thatsmine.evidence.comparison import Comparison
from thatsmine.evidence.tolerance import distance_on
from thatsmine.interval import Interval
from thatsmine.probes.table import ProbeTable
from thatsmine.report.axes import Axis, linear_axis


@dataclass(frozen=True)
class DistanceScale:
    x: Axis
    host: Interval
    tolerance: float
    copies: dict[str, float]
    rivals: dict[str, float]
    furthest: float  # the distance of logits with nothing of the owner's in them


def distance_scale(
    table: ProbeTable, compared: Comparison, host: Interval, tolerance: float
) -> DistanceScale:
    def distance_of(logits: Floats) -> float:
        return distance_on(table, logits, compared.cells, compared.offsets)

    def nearest_first(files: Mapping[str, Floats]) -> dict[str, float]:
        distances = {name: distance_of(logits) for name, logits in files.items()}
        return dict(sorted(distances.items(), key=lambda file: file[1]))

    furthest = distance_of(np.zeros_like(table.owner))
    axis = linear_axis(0, 1.05 * max(furthest, tolerance))
    copies, rivals = nearest_first(table.copies), nearest_first(table.rivals)
    return DistanceScale(axis, host, tolerance, copies, rivals, furthest)
