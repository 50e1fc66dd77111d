"""The host's log-probabilities on the cells that it gave most."""

from dataclasses import dataclass

from thatsmine.arrays import Floats
from thatsmine.evidence.replies import Cells
from thatsmine.offsets import Offsets


@dataclass(frozen=True, slots=True)
class Comparison:
    cells: Cells
    offsets: Offsets
    observed: Floats  # known only up to the offsets
    variances: Floats  # from sampling
