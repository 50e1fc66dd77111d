"""What an audit returns, and what `--json` prints."""

import msgspec

from thatsmine.auditing.outcome import Verdict
from thatsmine.interval import Interval
from thatsmine.verdict.result import RunResult


class Evidence(msgspec.Struct, frozen=True):
    """Natural logarithms of the evidence for the two claims. Each is proved at `needed`."""

    match: float
    different: float
    needed: float


class AgreementEstimate(msgspec.Struct, frozen=True):
    """The estimate of the share kept, and the least that `match` proves."""

    estimate: float
    margin: float


class Hits(msgspec.Struct, frozen=True):
    """Replies that gave the word aimed at, of those that gave any word of their list."""

    hits: int
    choices: int


class Example(msgspec.Struct, frozen=True):
    """A probe or a twin, without the turns before it, and the host's first reply."""

    twin: bool
    words: str  # the list, as it was sent
    expected: str  # the word that the owner's model picks
    reply: str
    hit: bool


class BackendResult(msgspec.Struct, frozen=True):
    verdict: Verdict
    kept: Interval | None
    draws: int


class AuditResult(RunResult, frozen=True, kw_only=True):
    """Intervals are at 95%, and None where the replies do not bound the value.

    `biases` are in logits, relative to the reference token.
    `findings`, replies and names can come from the host, so escape them before display.
    """

    verdict: Verdict
    recomputed: bool = True  # if not, `verify` gives the result as retired rules recorded it
    kept: Interval | None = None
    probes: Hits | None = None
    twins: Hits | None = None
    examples: tuple[Example, ...] = ()
    # The share that each model of the search is expected to keep, on the probes that were asked.
    references: dict[str, float] = msgspec.field(default_factory=dict)
    backends: dict[str, BackendResult] = msgspec.field(default_factory=dict)
    evidence: Evidence | None = None
    agreement: AgreementEstimate | None = None
    distance: Interval | None = None  # only the records of release 0.1.0 have these two
    tolerance: float | None = None
    temperature: Interval | None = None
    reference_token: str | None = None
    biases: dict[str, Interval] = msgspec.field(default_factory=dict)
    missing_tokens: tuple[str, ...] = ()  # often expected and never given: probably banned
    method: str
    model: str
    model_sha256: str
