"""Flat functions over `running`. A model is a `Subject`: a path or name, a fingerprint or its
path, or a `LogitSource`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Unpack

import msgspec

from thatsmine.auditing.result import AuditResult
from thatsmine.fingerprint.sealing import Fingerprint, Purpose
from thatsmine.identifying.result import IdentifyResult
from thatsmine.library import keywords as kw
from thatsmine.model import LogitSource
from thatsmine.options import Name
from thatsmine.running import dispatch
from thatsmine.running.blocking import wait_for
from thatsmine.running.job import Subject, purpose_of
from thatsmine.running.procedures import AUDIT, IDENTIFY
from thatsmine.running.session import Session
from thatsmine.running.verifying import verify_record


def audit(model: Subject, base_url: str, **options: Unpack[kw.Audit]) -> AuditResult:
    """Does the endpoint at `base_url` serve `model`, or a quantized copy of it?"""
    return wait_for(audit_async(model, base_url, **options))


async def audit_async(model: Subject, base_url: str, **options: Unpack[kw.Audit]) -> AuditResult:
    """`audit` as a coroutine. The computing runs off the event loop."""
    job = kw.job_of("audit", [model], base_url, options, kw.Audit)
    return await dispatch.audit(job, options.get("watcher"))


def identify(
    models: Subject | Iterable[Subject], base_url: str, **options: Unpack[kw.Identify]
) -> IdentifyResult:
    """Which of `models` does the endpoint at `base_url` serve?"""
    return wait_for(identify_async(models, base_url, **options))


async def identify_async(
    models: Subject | Iterable[Subject], base_url: str, **options: Unpack[kw.Identify]
) -> IdentifyResult:
    """`identify` as a coroutine. The computing runs off the event loop."""
    job = kw.job_of("identify", _listed(models), base_url, options, kw.Identify)
    return await dispatch.identify(job, options.get("watcher"))


def start_audit(
    model: Subject, base_url: str = "", **options: Unpack[kw.StartAudit]
) -> Session[AuditResult]:
    """An audit whose draws the caller fetches. `base_url` only labels its result."""
    job = kw.job_of("audit", [model], base_url, options, kw.StartAudit)
    return dispatch.start(AUDIT, job, options.get("watcher"))


def start_identify(
    models: Subject | Iterable[Subject], base_url: str = "", **options: Unpack[kw.StartIdentify]
) -> Session[IdentifyResult]:
    """An identification whose draws the caller fetches. `base_url` only labels its result."""
    job = kw.job_of("identify", _listed(models), base_url, options, kw.StartIdentify)
    return dispatch.start(IDENTIFY, job, options.get("watcher"))


def enroll(
    models: Subject | Iterable[Subject], out: Name | None = None, **options: Unpack[kw.Enroll]
) -> Fingerprint:
    """Do the computing once, and write it to the new file `out` if that is given.

    One model gives a fingerprint for `audit`. Several, or `quantize`, give one for `identify`.
    """
    subjects = _listed(models)
    purpose = purpose_of(subjects, options.get("quantize", ()))
    job = kw.job_of(purpose, subjects, "", options, kw.Enroll)
    return dispatch.enroll(job, out, options.get("watcher"))


def verify(
    folder: Name,
    *,
    hashes: Sequence[str] = (),
    weights: Sequence[Name | LogitSource] = (),
    **options: Unpack[kw.Running],
) -> AuditResult | IdentifyResult:
    """The result of the record in `folder`, recomputed offline, or else a `RecordError`.

    Each of `hashes` must be a fingerprint's or the record's own. The disclosed logits of each
    of `weights` are computed again.
    """
    loader = kw.loader_of(options, kw.Running)
    return verify_record(Path(folder), hashes, weights, loader, options.get("watcher"))


def result_schema(command: Purpose) -> dict[str, Any]:
    """The JSON Schema of what `audit` or `identify` prints with `--json`."""
    schema = msgspec.json.schema({"audit": AuditResult, "identify": IdentifyResult}[command])
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _listed(models: Subject | Iterable[Subject]) -> list[Subject]:
    if isinstance(models, str) or not isinstance(models, Iterable):
        return [models]
    return list(models)
