"""The chart of evidence against draws."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from thatsmine.report.axes import Axis, factor_axis, factor_text, linear_axis

Trace = Sequence[tuple[int, Mapping[str, float]]]
"""After each step: the draws so far, and the ledger's `log_evidence()`."""

DEEPEST, HIGHEST = -1.0, 2.5  # the ends of the scale at most, in thresholds


@dataclass(frozen=True)
class Line:
    claim: str
    corners: list[tuple[int, float]]  # evidence moves only when a round is settled
    final: str


@dataclass(frozen=True)
class EvidenceChart:
    x: Axis
    y: Axis
    threshold: float
    needed: str
    lines: list[Line]
    reached: bool
    clipped: bool


def evidence_chart(trace: Trace, threshold: float) -> EvidenceChart | None:
    """None if no bet was won or lost."""
    values = [value for _, evidence in trace for value in evidence.values()]
    if not any(abs(value) > 1e-9 for value in values):
        return None
    low = max(min(*values, 0) - 0.15 * threshold, DEEPEST * threshold)
    high = min(max(*values, threshold) + 0.2 * threshold, HIGHEST * threshold)
    return EvidenceChart(
        x=linear_axis(0, max(trace[-1][0], 5)),
        y=factor_axis(low, high),
        threshold=threshold,
        needed=f"{math.exp(threshold):,.6g}",
        lines=[_line(trace, claim) for claim in trace[-1][1]],
        reached=max(values) >= threshold,
        clipped=min(values) < low or max(values) > high,
    )


def _line(trace: Trace, claim: str) -> Line:
    corners, level = [(0, 0.0)], 0.0
    for draws, evidence in trace:
        if evidence[claim] != level:
            corners += [(draws, level), (draws, evidence[claim])]
            level = evidence[claim]
    return Line(claim, [*corners, (trace[-1][0], level)], factor_text(level))
