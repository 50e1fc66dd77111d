"""The report: one HTML file that needs no other, and runs no script."""

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

from thatsmine.procedure import Ledger
from thatsmine.report.rows import Result, digest

Trace = Sequence[tuple[int, Mapping[str, float]]]
"""After each step: the draws so far, and the ledger's `log_evidence()`."""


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
    path.write_text(f"<pre>{escape(str(digest(result)))}</pre>", encoding="utf-8")
