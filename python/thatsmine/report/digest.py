"""The labels and figures of a result, worded once for the terminal, notebooks and the report."""

from dataclasses import dataclass

from thatsmine.auditing.result import AuditResult, Hits
from thatsmine.auditing.rules import COPIES_KEEP, OTHERS_KEEP
from thatsmine.identifying.result import FileStanding, IdentifyResult
from thatsmine.interval import Interval
from thatsmine.report.axes import factor_text
from thatsmine.text import printable

Result = AuditResult | IdentifyResult
Rows = dict[str, list[str]]
"""The lines under each label. A label with none is not shown."""

LONGEST_LINE = 2000
HEADLINES = {
    "match": ("Match", "good"),
    "identified": ("Identified", "good"),
    "different": ("Different", "bad"),
    "related": ("Related", "open"),
    "none": ("None of these", "bad"),
    "inconclusive": ("Inconclusive", "open"),
}


@dataclass(frozen=True)
class Digest:
    """All of its text is `printable`."""

    headline: str
    tone: str  # good, bad or open
    model: str
    endpoint: str
    reason: str
    topics: dict[str, Rows]  # the report gives each topic a place of its own

    @property
    def rows(self) -> Rows:
        return {label: lines for rows in self.topics.values() for label, lines in rows.items()}

    @property
    def subject(self) -> str:
        return f"{self.model} at {self.endpoint}"

    def __str__(self) -> str:
        width = max(map(len, self.rows))
        table = (
            f"{'' if index else label:{width}}  {line}"
            for label, lines in self.rows.items()
            for index, line in enumerate(lines)
        )
        return "\n".join([f"{self.headline.upper()}  {self.subject}", self.reason, "", *table])


def digest(result: Result) -> Digest:
    headline, tone = HEADLINES[result.verdict]
    verdict = {"Next step": _line(result.next_step), "Error rate": _line(result.error_rate)}
    if isinstance(result, AuditResult):
        model, own_topics = result.model, _audit_topics(result)
        if not result.recomputed:
            headline += " (as recorded, not recomputed)"
    else:
        model, own_topics = _counted(len(result.files), "file"), {"files": _files(result)}
        if result.expected:
            fate = "ruled out" if result.rules_out_expected else "not ruled out"
            verdict = {"Expected": [f"{result.expected}, which is {fate}"]} | verdict
        if result.rules_out_expected:
            headline, tone = "Not the expected file", "bad"
    cost = f"{_counted(result.draws, 'draw')} in {_counted(result.requests, 'request')}"
    topics = {
        "verdict": verdict,
        **own_topics,
        "host": {"Cost": [cost], "Host": list(result.findings)},
        "limits": {"Limits": list(result.caveats)},
    }
    if record := result.record:
        # Left out of the page, which is passed on.
        topics["folder"] = {"Record": [record.folder, "Open its report.html in a browser."]}
        topics["hashes"] = {"Record hash": [record.hash], "Fingerprint": list(record.fingerprints)}
    return Digest(
        headline,
        tone,
        printable(model),
        printable(result.base_url),
        printable(result.reason, LONGEST_LINE),
        {topic: tidied(rows) for topic, rows in topics.items()},
    )


def tidied(rows: Rows) -> Rows:
    """The rows that have something to say, as `printable` text."""
    shown = {
        printable(label): [printable(line, LONGEST_LINE) for line in lines if line]
        for label, lines in rows.items()
    }
    return {label: lines for label, lines in shown.items() if lines}


def interval_text(interval: Interval, form: str = ".2f") -> str:
    return f"{interval.estimate:{form}} (between {interval.low:{form}} and {interval.high:{form}})"


def _audit_topics(result: AuditResult) -> dict[str, Rows]:
    share: Rows = {}
    if result.kept:
        bounds = f"copies keep over {COPIES_KEEP:.0%}, other models under {OTHERS_KEEP:.0%}"
        share["Share kept"] = [f"{interval_text(result.kept, '.0%')}; {bounds}"]
    if result.probes and result.twins:
        share["Probes"] = [f"{_hits(result.probes)} picked the word that only this model favours"]
        share["Twins"] = [f"{_hits(result.twins)} picked the word that any model favours"]
    share["Back ends"] = [
        f"{name}: {own.verdict} in {_counted(own.draws, 'draw')}"
        + (f", keeping {interval_text(own.kept, '.0%')}" if own.kept else "")
        for name, own in result.backends.items()
    ]
    if not result.recomputed:
        share |= _of_retired_rules(result)
    examples = [
        f"{'twin' if one.twin else 'probe'} '{one.words}': "
        f"this model favours {one.expected!r}, the host said {one.reply!r}"
        for one in result.examples
    ]
    return {"share": share, "examples": {"Examples": examples}, "settings": _settings(result)}


def _hits(found: Hits) -> str:
    return f"{found.hits:,} of {found.choices:,} choices"


def _of_retired_rules(result: AuditResult) -> Rows:
    rows: Rows = {}
    if agreement := result.agreement:
        needs = f"a match needs over {agreement.margin:g}"
        rows["Agreement"] = [f"about {agreement.estimate:.2f} of 1; {needs}"]
    if result.distance:
        copies = f"copies lie within {result.tolerance or 0:.2f}"
        rows["Distance"] = [f"{interval_text(result.distance)}; {copies}"]
    return rows


def _settings(result: AuditResult) -> Rows:
    rows: Rows = {}
    biases = [
        f"{token!r} {interval_text(bias, '+.1f')} beside {result.reference_token!r}"
        for token, bias in result.biases.items()
    ]
    if result.temperature:
        rows["Temperature"] = [interval_text(result.temperature)]
    elif result.verdict == "match" and result.method != "logprobs":
        rows["Temperature"] = ["not bounded by these replies"]
    if biases or result.temperature:
        rows["Biases"] = biases or ["none stands out"]
    if result.missing_tokens:
        rows["Never given"] = [f"{', '.join(map(repr, result.missing_tokens))} (banned?)"]
    return rows


def _files(result: IdentifyResult) -> Rows:
    return {
        "Not ruled out": _standings([file for file in result.files if file.kept]),
        "Ruled out": _standings([file for file in result.files if not file.kept]),
    }


def _standings(files: list[FileStanding]) -> list[str]:
    """A reason that several files share is given once, after them."""
    lines = []
    for why in dict.fromkeys(file.why for file in files):
        alike = [file for file in files if file.why == why]
        lines += [f"{f.name} (evidence against it: {factor_text(f.evidence)})" for f in alike]
        lines.append(why if len(alike) == 1 else f"For each: {why}")
    return lines


def _line(text: str | None) -> list[str]:
    return [text] if text else []


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
