"""What an audit returns, and what `--json` prints."""

import msgspec

from thatsmine.auditing.outcome import Verdict
from thatsmine.interval import Interval
from thatsmine.verdict.result import RunResult


class Evidence(msgspec.Struct, frozen=True):
    """Natural logarithms of the two e-values. A verdict needs one of them to reach `needed`."""

    match: float
    different: float
    needed: float


class AgreementEstimate(msgspec.Struct, frozen=True):
    """The host's agreement with the model's quirks, and the least that `match` proves."""

    estimate: float
    margin: float


class AuditResult(RunResult, frozen=True, kw_only=True):
    """Intervals are at 95%, and None where the replies do not bound the value.

    `biases` are in logits, relative to the reference token.
    `findings` and token texts can come from the host, so escape them before display.
    """

    verdict: Verdict
    evidence: Evidence | None = None
    agreement: AgreementEstimate | None = None
    distance: Interval | None = None
    tolerance: float | None = None
    temperature: Interval | None = None
    reference_token: str | None = None
    biases: dict[str, Interval] = msgspec.field(default_factory=dict)
    missing_tokens: tuple[str, ...] = ()  # often expected and never given: probably banned
    method: str
    model: str
    model_sha256: str
