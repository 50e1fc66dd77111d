"""Recomputing a result from its record, with no planner and no network."""

import math
import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from thatsmine.auditing.result import AuditResult
from thatsmine.errors import InputError, RecordError
from thatsmine.files import open_regular
from thatsmine.model import Loader, LogitSource
from thatsmine.options import Name
from thatsmine.probes.pool import Table
from thatsmine.procedure import Ledger
from thatsmine.record.chain import LONGEST_LINE
from thatsmine.record.disclosure import Disclosure
from thatsmine.record.entries import FORMAT_VERSION, RETIRED, Closing, Plan, this_software
from thatsmine.record.journal import RECORD, RESULT
from thatsmine.record.replay import Replay, blaming
from thatsmine.record.retired import RetiredLedger
from thatsmine.record.transcript import Transcript
from thatsmine.report.digest import Result
from thatsmine.running.procedures import PROCEDURES
from thatsmine.running.progress import Reporter, Watcher
from thatsmine.running.reweighing import check_weights
from thatsmine.running.subjects import opener
from thatsmine.text import printable
from thatsmine.verdict.receipt import Receipt

# Any release must reach these. Estimates and their wording may improve from one to the next.
CLAIMS = (
    *("verdict", "plausible", "settled", "ending", "expected", "method", "alpha"),
    *("draws", "requests", "model", "model_sha256", "base_url", "served_name", "api"),
)
EVIDENCE_ROUNDING = 0.01
ESTIMATE_ROUNDING = 0.1  # intervals are sampled, and the samples depend on the last digits


def verify_record(
    folder: Path,
    hashes: Sequence[str],
    weights: Sequence[Name | LogitSource],
    loader: Loader,
    watcher: Watcher | None,
) -> Result:
    if isinstance(hashes, str) or isinstance(weights, str | os.PathLike):
        raise InputError("hashes and weights must be lists.")
    reporter = Reporter(watcher)
    folder = folder.parent if folder.name == RECORD else folder
    disclosure = Disclosure(folder / RECORD)
    last = disclosure.last
    receipt = Receipt(
        folder=".", hash=last.hash.decode(), fingerprints=disclosure.plan.fingerprints
    )
    result, closing = _recomputed(disclosure)
    _check_result_file(folder / RESULT, closing.result | {"record": receipt})
    for published in hashes:
        _check_hash(published.strip().lower(), receipt, disclosure)
    checked = [
        check_weights(disclosure, opener(loader, source), reporter.report) for source in weights
    ]
    for notice in _notices(disclosure, bool(hashes), checked):
        reporter.notify(notice)
    return msgspec.structs.replace(result, record=receipt.at(folder))


def _recomputed(disclosure: Disclosure) -> tuple[Result, Closing]:
    plan, last = disclosure.plan, disclosure.last
    procedure = PROCEDURES[plan.purpose]
    by_paper = plan.method != "default"
    replay = Replay(
        disclosure,
        partial(_ledger_for, plan),
        lambda edition: procedure.adapted(edition.table(), edition.purpose),
    )
    course, closing = replay.course, replay.closing
    if not closing:
        raise RecordError(
            f"{last.path} ends at line {last.number} with no result: it was cut, or is unfinished. "
            f"Its owner can go on with `thatsmine {plan.purpose} --resume {last.path.parent}`."
        )
    if last.end != last.path.stat().st_size:
        raise last._replace(number=last.number + 1).fault("it comes after the record's closing")
    host = course.facts(closing.host.findings, closing.host.stopped)
    with blaming(last):
        if by_paper:  # their estimates need the weights, and they never reach a verdict
            stated = msgspec.convert(closing.result, AuditResult)
            counts = {"draws": host.draws, "requests": host.requests}
            result: Result = msgspec.structs.replace(stated, verdict="inconclusive", **counts)
        elif plan.retired_rules:
            stated = msgspec.convert(closing.result, AuditResult)
            counts = {"draws": host.draws, "requests": host.requests}
            result = msgspec.structs.replace(stated, recomputed=False, **counts)
        else:
            result = procedure.summarize(course.ledger, plan, host)
    found, evidence = msgspec.json.decode(msgspec.json.encode(result)), course.ledger.log_evidence()
    agreements = {
        **{f"`{name}`": found.get(name) == closing.result.get(name) for name in CLAIMS},
        "count of draws and requests": host == closing.host,
        "evidence": plan.retired_rules
        or _are_close(evidence, closing.log_evidence, EVIDENCE_ROUNDING),
        "result": plan.software != this_software()
        or plan.version < FORMAT_VERSION
        or _are_close(_figures(found), _figures(closing.result), ESTIMATE_ROUNDING),
    }
    if wrong := [subject for subject, agrees in agreements.items() if not agrees]:
        raise last.fault(f"its {wrong[0]} does not follow from the lines before it")
    return result, closing


def _ledger_for(plan: Plan, tables: Sequence[Table]) -> Ledger:
    if plan.method != "default":
        return Transcript()
    if plan.retired_rules:
        return RetiredLedger(tables)
    return PROCEDURES[plan.purpose].new_ledger(plan, tables)


def _figures(value: object, path: str = "") -> dict[str, float]:
    """Every number in a result. A bias is left out: rounding decides whether it stands out."""
    if isinstance(value, list):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {path: value} if isinstance(value, int | float) else {}
    inner = (_figures(item, f"{path}/{name}") for name, item in value.items() if name != "biases")
    return {name: figure for figures in inner for name, figure in figures.items()}


def _are_close(found: dict[str, float], stated: dict[str, float], rounding: float) -> bool:
    close = partial(math.isclose, rel_tol=rounding, abs_tol=rounding)
    return found.keys() == stated.keys() and all(close(found[n], stated[n]) for n in found)


def _check_result_file(path: Path, expected: dict[str, Any]) -> None:
    """It is only a copy, so it may be missing. But readers trust it, so it may not differ."""
    try:
        with open_regular(path) as file:
            found = msgspec.json.decode(file.read(LONGEST_LINE))
    except FileNotFoundError:
        return
    except (OSError, ValueError, RecursionError):
        found = None
    if found != msgspec.json.decode(msgspec.json.encode(expected)):
        raise RecordError(f"{path} is not the result that its record ends with; delete it.")


def _check_hash(published: str, receipt: Receipt, disclosure: Disclosure) -> None:
    if published == receipt.hash:
        return
    if published not in receipt.fingerprints:
        raise RecordError(
            f"{printable(published, 70)} is the hash neither of {disclosure.path} nor of its "
            f"fingerprint ({', '.join(receipt.fingerprints)}); check that they belong together."
        )
    for edition in (edition for own in disclosure.editions for edition in own):
        if edition.line.kind == "table":
            raise edition.line.fault("it brings in probes that the published hash does not cover")


def _notices(disclosure: Disclosure, has_hash: bool, checked: Sequence[str]) -> Iterator[str]:
    plan = disclosure.plan
    held = f"All {disclosure.last.number:,} lines of the record hold"
    if plan.method != "default":
        yield f"{held}. The estimates of --method {plan.method} are as stated, not recomputed."
        return
    if rules := plan.retired_rules:
        yield (
            "The verdict is as recorded, and was not recomputed: its rules are retired, and only "
            f"{RETIRED[rules]} has them. {held}."
        )
    else:
        yield f"{held}, and its result follows from them."
    if plan.own_transport:
        yield "It holds the draws as its maker's own transport reported them, without the replies."
    if not has_hash:
        yield "No published hash was checked (--hash), so it could have been rewritten whole."
    origins = {
        own[0].header.origin.sha256: own[0].header.origin.name for own in disclosure.editions
    }
    if names := [name for sha256, name in origins.items() if sha256 in checked]:
        yield f"The disclosed logits of {', '.join(names)} are those of the weights."
    if names := [name for sha256, name in origins.items() if sha256 not in checked]:
        yield f"The logits of {', '.join(names)} were not checked against weights (--weights)."
