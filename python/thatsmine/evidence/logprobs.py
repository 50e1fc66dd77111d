"""What a host's own logprobs say. They are not sampled, so no α applies, and they can be forged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from thatsmine.arrays import Floats, Ints
from thatsmine.draws import Answer
from thatsmine.evidence.comparison import Comparison
from thatsmine.evidence.reading import UNSCORED
from thatsmine.evidence.replies import Cells
from thatsmine.evidence.tolerance import tolerance_on
from thatsmine.offsets import Offsets, distance
from thatsmine.probes.table import ProbeTable

PROBES_READ = 8  # which leaves two of ten requests for learning what the host accepts
FEWEST_CONTRASTS = 24
LEAST_SPREAD = 0.05  # nats; values flatter than this are placeholders
DEEPEST = -25.0  # servers report a masked token with some large negative number
SHARED, UNRELATED = 0.8, 0.65  # bounds on the correlation; docs/calibration.md shows the gap


@dataclass(frozen=True, slots=True)
class LogprobFit:
    """`correlation` is with the nearest of the owner's files, given what strangers would share."""

    contrasts: int
    correlation: float = 0.0
    kinship: float = 0.0  # the same, not given the rivals, which may be near relatives
    distance: float = 0.0
    tolerance: float = 0.0
    comparison: Comparison | None = None

    @property
    def shares_quirks(self) -> bool:
        return self.contrasts >= FEWEST_CONTRASTS and self.correlation >= SHARED

    @property
    def is_unrelated(self) -> bool:
        far = self.kinship < UNRELATED and self.distance > self.tolerance
        return self.contrasts >= FEWEST_CONTRASTS and far


def probes_to_read(table: ProbeTable) -> Ints:
    """Probes whose quirks move many likely tokens, and by more than rounding does."""
    weights = softmax(table.plain / 2, axis=1) * ~table.echoes
    quirks = table.owner - table.plain - table.meaning
    quirks -= (weights * quirks).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    merit = (weights * quirks**2).sum(axis=1) / table.roughness**2
    return table.best_of_each_family(np.where(table.searched, merit, -1), PROBES_READ)


def read_logprobs(
    table: ProbeTable,
    probes: Sequence[int],
    answers: Sequence[Answer],
    column: Callable[[str], int],
) -> LogprobFit:
    given = {
        (probe, place): logprob
        for probe, answer in zip(probes, answers, strict=True)
        for text, logprob in reversed((answer.logprobs or {}).items())
        if (place := column(text)) != UNSCORED and logprob > DEEPEST
        if not (table.in_prompt[probe, place] or table.echoes[probe, place])
    }
    rows, columns = np.array(list(given), np.intp).reshape(-1, 2).T
    cells = Cells(rows, columns, np.arange(len(given)), np.ones(len(given), np.intp)).on_cycles()
    if not len(cells.probes):
        return LogprobFit(0)
    offsets = Offsets(cells.probes, cells.columns, cells.counts / cells.counts.sum())

    def on_cells(logits: Floats) -> Floats:
        return offsets.removed_from(logits[cells.probes, cells.columns])

    reported = np.array(list(given.values()))[cells.symbols]
    host = offsets.removed_from(reported)
    if np.linalg.norm(host) < LEAST_SPREAD:
        return LogprobFit(0)

    def correlation(logits: Floats, plain: Floats, *rivals: Floats) -> float:
        controls = plain, table.bare, table.meaning, *rivals
        shared = np.column_stack([on_cells(control) for control in controls])
        both = np.column_stack([host, on_cells(logits)])
        left, right = (both - shared @ np.linalg.lstsq(shared, both)[0]).T
        return float(left @ right / max(np.linalg.norm(left) * np.linalg.norm(right), 1e-9))

    files = [(logits, table.plain) for logits in (table.owner, *table.copies.values())]
    files += [(logits, table.variant_plains[name]) for name, logits in table.variants.items()]
    return LogprobFit(
        offsets.freedom,
        max(correlation(*file, *table.rivals.values()) for file in files),
        max(correlation(*file) for file in files),
        distance(on_cells(table.owner), host),
        tolerance_on(table, cells, offsets),
        Comparison(cells, offsets, reported, np.zeros(len(reported))),
    )
