"""The report: one HTML file that needs no other, and runs no script."""

from pathlib import Path
from typing import Any

from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.result import AuditResult
from thatsmine.evidence.estimates import compare
from thatsmine.interval import Interval
from thatsmine.procedure import Ledger
from thatsmine.report.evidence import Trace, evidence_chart
from thatsmine.report.markup import render, style_and_policy
from thatsmine.report.odds import odds_charts
from thatsmine.report.particulars import file_rows
from thatsmine.report.rows import Result, Rows, digest, tidied
from thatsmine.report.scale import distance_scale

__all__ = ["Trace", "write_report"]


def write_report(
    path: Path,
    result: Result,
    ledger: Ledger | None = None,
    trace: Trace = (),
    *,
    command: str | None = None,
    started: str | None = None,
    fingerprint_hash: str | None = None,
    record_hash: str | None = None,
) -> None:
    """The paper's methods have no ledger. `command` is shell-quoted, and must hold no secret.

    Only the rows that the ledger's steps have read are used, and the clock is not.
    """
    style, policy = style_and_policy()
    hashes = {"Fingerprint's hash": fingerprint_hash, "Record's last hash": record_hash}
    page = render(
        "audit.html",
        style=style,
        policy=policy,
        result=result,
        digest=digest(result),
        evidence=evidence_chart(trace, ledger.log_threshold) if ledger else None,
        needed=f"{1 / result.alpha:,.6g}",
        endpoint=tidied(_endpoint_rows(result)),
        files=_files(result, ledger),
        hashes={label: [value] for label, value in hashes.items() if value},
        has_record=bool(record_hash),
        command=command,
        started=started,
        **_audit_charts(result, ledger),
    )
    path.write_bytes(page.encode())


def _endpoint_rows(result: Result) -> Rows:
    return {"Address": [result.base_url], "Model name": [result.served_name], "API": [result.api]}


def _files(result: Result, ledger: Ledger | None) -> list[tuple[str, Rows]]:
    if not ledger:
        return [(result.model, {"SHA-256": [result.model_sha256]})]
    return [(table.origin.name, tidied(file_rows(table.origin))) for table in ledger.tables]


def _audit_charts(result: AuditResult, ledger: Ledger | None) -> dict[str, Any]:
    if not isinstance(ledger, AuditLedger):
        return {"odds": None, "scale": None}
    replies, fit = ledger.tally.owner, ledger.tally.logprobs
    table, compared = replies.table, fit.comparison if fit else compare(replies)
    if not compared:
        return {"odds": None, "scale": None}
    cut = compared.cells.probes, compared.cells.columns
    files = {table.origin.name: table.owner} | table.rivals
    odds = odds_charts(compared, {name: logits[cut] for name, logits in files.items()})
    host, tolerance = result.distance, result.tolerance
    if fit:
        host, tolerance = Interval(fit.distance, fit.distance, fit.distance), fit.tolerance
    scale = distance_scale(table, compared, host, tolerance) if host and tolerance else None
    return {"odds": odds, "scale": scale}
