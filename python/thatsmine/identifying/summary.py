"""The result that a settled ledger amounts to."""

from thatsmine.identifying import wording
from thatsmine.identifying.ledger import LineupLedger
from thatsmine.identifying.outcome import Ending
from thatsmine.identifying.result import FileStanding, IdentifyResult
from thatsmine.procedure import HostFacts
from thatsmine.verdict.wording import transport_findings


def summarize(ledger: LineupLedger, host: HostFacts) -> IdentifyResult:
    ending = ledger.ending
    assert ending
    files = tuple(_standing(ledger, ending, number) for number in range(len(ledger.tables)))
    kept = [file.name for file in files if file.kept]
    reason, next_step = wording.explain(ending, kept, ledger, host)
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
        findings=transport_findings(host),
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
