"""Where copies and other models fall, and the verdict that follows from a share kept.

The bounds are calibrated: docs/calibration.md has the study behind each.
"""

import math

from thatsmine.auditing.outcome import Ending
from thatsmine.evidence.kept import Kept

OTHERS_KEEP = 0.35  # at most
COPIES_KEEP = 0.6  # at least
FLOOR = 0.25  # hits beyond chance, which probes must pass for `match` and twins for `different`

# A host between the bounds proves one claim before the other, and must not stop at that verdict.
COPY_ESTIMATE = 0.7  # for `match`; traffic that is split evenly keeps a little over half
# Giving up claims nothing, so it takes little evidence.
DESPAIR = math.log(20)


def claims(kept: Kept) -> dict[str, float]:
    """The logarithm of the evidence for each of the two claims."""
    return {
        "match": kept.log_evidence(OTHERS_KEEP, above=True, floor=FLOOR),
        "different": kept.log_evidence(COPIES_KEEP, above=False, floor=FLOOR),
    }


def verdict_on(kept: Kept, log_threshold: float) -> Ending | None:
    above_others, below_copies = (evidence >= log_threshold for evidence in claims(kept).values())
    if above_others and below_copies:
        return Ending.KEEPS_PART
    if below_copies and kept.estimate < OTHERS_KEEP:
        return Ending.KEEPS_LITTLE
    if above_others and kept.estimate >= COPY_ESTIMATE:
        return Ending.KEEPS_MOST
    return None


def is_unreadable(kept: Kept) -> bool:
    """Whether neither claim can pass its floor."""
    return kept.log_evidence_of_rates(FLOOR) >= DESPAIR
