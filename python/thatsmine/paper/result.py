"""What the paper's methods return. Every number in it is finite."""

from typing import Literal

import msgspec

from thatsmine.interval import Interval

Outcome = Literal["consistent", "exact copy rejected", "undefined"]


class Estimate(Interval, frozen=True):
    standard_error: float


class Bias(Estimate, frozen=True):
    """The bias of `token` less that of the reference token, in logits."""

    token: str


class Look(msgspec.Struct, frozen=True):
    """φ after some draws. An exact copy is rejected if `score` is above `threshold`.

    The score is in standard errors under the calibrated threshold, and is |φ − C| under the
    paper's. It is None for a statistic with no constant.
    """

    draws: int
    phi: Estimate
    score: float | None
    threshold: float

    @property
    def rejects(self) -> bool:
        return self.score is not None and self.score > self.threshold


class Tally(msgspec.Struct, frozen=True):
    """One experiment. Pilot draws are not in it."""

    context: str
    draws: int
    counts: dict[str, int]


class PaperResult(msgspec.Struct, frozen=True, kw_only=True):
    """`reason` starts with the `outcome`. The temperature and biases assume an exact copy."""

    outcome: Outcome
    reason: str
    temperature: Estimate | None = None
    hint: str | None = None
    reference_token: str | None = None
    biases: tuple[Bias, ...] = ()
    constant: float | None = None
    looks: tuple[Look, ...] = ()
    experiments: tuple[Tally, ...] = ()
