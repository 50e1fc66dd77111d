"""The share that the host keeps, beside what copies and other models keep."""

from dataclasses import dataclass

from thatsmine.auditing.result import AuditResult
from thatsmine.auditing.rules import COPIES_KEEP, OTHERS_KEEP
from thatsmine.interval import Interval
from thatsmine.report.axes import Axis


@dataclass(frozen=True)
class KeptScale:
    x: Axis
    hosts: dict[str, Interval]
    references: dict[str, float]
    others_keep: float = OTHERS_KEEP
    copies_keep: float = COPIES_KEEP


def kept_scale(result: AuditResult) -> KeptScale | None:
    if not result.kept:
        return None
    backends = {f"Back end {name}": own.kept for name, own in result.backends.items() if own.kept}
    axis = Axis(0, 1, {share: f"{share:.0%}" for share in (0, OTHERS_KEEP, COPIES_KEEP, 1)})
    return KeptScale(axis, {"The endpoint": result.kept} | backends, result.references)
