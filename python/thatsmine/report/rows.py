"""The labels and figures of a result, worded once for the terminal, notebooks and the report."""

from collections.abc import Iterator
from dataclasses import dataclass

from thatsmine.auditing.result import AuditResult
from thatsmine.interval import Interval
from thatsmine.text import printable

Result = AuditResult
Row = tuple[str, tuple[str, ...]]
"""A label and its lines. A row with no lines is not shown."""

LONGEST_LINE = 2000


@dataclass(frozen=True)
class Digest:
    """All of its text is `printable`."""

    verdict: str
    subject: str
    reason: str
    rows: dict[str, list[str]]

    def __str__(self) -> str:
        width = max(map(len, self.rows))
        table = (
            f"{'' if index else label:{width}}  {line}"
            for label, lines in self.rows.items()
            for index, line in enumerate(lines)
        )
        return "\n".join([f"{self.verdict.upper()}  {self.subject}", self.reason, "", *table])


def digest(result: Result) -> Digest:
    rows = {
        label: [printable(line, LONGEST_LINE) for line in lines]
        for label, lines in _audit_rows(result)
        if lines
    }
    subject = f"{printable(result.model)} at {printable(result.base_url)}"
    return Digest(result.verdict, subject, printable(result.reason, LONGEST_LINE), rows)


def interval_text(interval: Interval, form: str = ".2f") -> str:
    return f"{interval.estimate:{form}} (between {interval.low:{form}} and {interval.high:{form}})"


def _audit_rows(result: AuditResult) -> Iterator[Row]:
    if result.next_step:
        yield "Next step", (result.next_step,)
    if result.error_rate:
        yield "Error rate", (result.error_rate,)
    if agreement := result.agreement:
        needs = f"a match needs over {agreement.margin:g}"
        yield "Agreement", (f"about {agreement.estimate:.2f} of 1; {needs}",)
    if result.distance:
        copies = f"copies lie within {result.tolerance:.2f}"
        yield "Distance", (f"{interval_text(result.distance)}; {copies}",)
    if result.temperature:
        yield "Temperature", (interval_text(result.temperature),)
    elif result.verdict == "match":
        yield "Temperature", ("not bounded by these replies",)
    biases = tuple(
        f"{token!r} {interval_text(bias, '+.1f')} beside {result.reference_token!r}"
        for token, bias in result.biases.items()
    )
    if biases or result.temperature:
        yield "Biases", biases or ("none stands out",)
    if result.missing_tokens:
        yield "Never given", (f"{', '.join(map(repr, result.missing_tokens))} (banned?)",)
    yield "Cost", (f"{result.draws:,} draws in {result.requests:,} requests",)
    yield "Host", result.findings
    yield "Limits", result.caveats
