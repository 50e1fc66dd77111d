"""What an identification returns, and what `--json` prints."""

from typing import Literal

import msgspec

from thatsmine.identifying import wording
from thatsmine.identifying.ledger import LineupLedger
from thatsmine.identifying.outcome import Ending
from thatsmine.procedure import HostFacts
from thatsmine.record.receipt import Receipt
from thatsmine.report.readable import Readable

FORMAT_VERSION = 1


class FileStanding(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    sha256: str
    file_type: str
    kept: bool
    evidence: float  # the natural logarithm of the e-value against it
    noise: float  # the arithmetic error that it is allowed in one logit, in nats
    why: str


class IdentifyResult(Readable, frozen=True, kw_only=True):
    """`findings` can come from the host, so escape them before display."""

    version: int = FORMAT_VERSION
    verdict: Literal["identified", "none", "inconclusive"]
    plausible: tuple[str, ...]  # the names of the files that are not ruled out
    settled: bool  # whether those files were shown to fit, or there are none
    ending: Ending
    reason: str
    next_step: str | None = None
    error_rate: str | None = None  # what `alpha` bounds, in words
    caveats: tuple[str, ...] = ()
    alpha: float
    draws: int
    requests: int
    needed: float  # the evidence that rules a file out
    files: tuple[FileStanding, ...]
    findings: tuple[str, ...] = ()
    base_url: str
    served_name: str
    api: str
    expected: str | None = None  # the name of the file that the host should serve, if one was given
    record: Receipt | None = None


def conclude(ledger: LineupLedger, host: HostFacts) -> IdentifyResult:
    """The result of a ledger that has its ending."""
    ending = ledger.ending
    assert ending
    files = tuple(_standing(ledger, ending, number) for number in range(len(ledger.tables)))
    kept = [file.name for file in files if file.kept]
    reason, next_step = wording.explain(ending, kept, len(files), host)
    unusable = (f"In {count:,} of the draws, {cause}." for cause, count in host.commonest_causes)
    return IdentifyResult(
        verdict="inconclusive" if not ending.is_settled else "identified" if kept else "none",
        plausible=tuple(kept),
        settled=ending.is_settled,
        ending=ending,
        reason=reason,
        next_step=next_step,
        error_rate=wording.error_rate(ending, ledger.alpha),
        caveats=tuple(wording.caveats(ending, ledger, ruled_out=len(kept) < len(files))),
        alpha=ledger.alpha,
        draws=host.draws,
        requests=host.requests,
        needed=ledger.log_threshold,
        files=files,
        findings=(*host.findings, *unusable),
        base_url=host.base_url,
        served_name=host.served_name,
        api=host.api,
    )


def _standing(ledger: LineupLedger, ending: Ending, number: int) -> FileStanding:
    table, (trial, file) = ledger.tables[number], ledger.place_of(number)
    return FileStanding(
        name=table.origin.name,
        sha256=table.origin.sha256,
        file_type=table.origin.file_type,
        kept=file in trial.survivors or not ending.keeps_evidence,
        evidence=trial.log_against[file],
        noise=table.rounding.error,
        why=wording.why(ending, trial, file),
    )
