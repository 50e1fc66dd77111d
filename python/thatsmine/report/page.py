"""The report: one HTML file that needs no other, and runs no script."""

from pathlib import Path

from thatsmine.auditing.result import AuditResult
from thatsmine.procedure import Ledger
from thatsmine.report.digest import Result, digest
from thatsmine.report.evidence import Trace, evidence_chart
from thatsmine.report.figures import figures_of
from thatsmine.report.markup import render, style_and_policy
from thatsmine.report.particulars import endpoint_rows, file_rows

__all__ = ["Trace", "write_report"]


def write_report(
    path: Path,
    result: Result,
    ledger: Ledger | None = None,
    trace: Trace = (),
    *,
    command: str | None = None,
    started: str | None = None,
) -> None:
    """The paper's methods have no ledger. `command` is shell-quoted, and must hold no secret.

    It reads neither the clock nor a row that no step has read, so a record can rebuild its page.
    """
    style, policy = style_and_policy()
    page = render(
        "audit.html" if isinstance(result, AuditResult) else "identify.html",
        style=style,
        policy=policy,
        result=result,
        digest=digest(result),
        evidence=evidence_chart(trace, ledger.log_threshold) if ledger else None,
        figures=figures_of(result, ledger),
        endpoint=endpoint_rows(result),
        files=file_rows(result, ledger),
        command=command,
        started=started,
    )
    path.write_bytes(page.encode())
