"""Carrying out a `Job`. The library and the command line both come through here."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from thatsmine.auditing.result import AuditResult
from thatsmine.errors import InputError
from thatsmine.fingerprint import file
from thatsmine.fingerprint.sealing import Fingerprint
from thatsmine.identifying.result import IdentifyResult
from thatsmine.options import Name
from thatsmine.running.job import Job
from thatsmine.running.material import gather, recipe_of
from thatsmine.running.procedures import AUDIT, IDENTIFY, Procedure, R
from thatsmine.running.progress import Reporter, Watcher
from thatsmine.running.session import Session
from thatsmine.running.setup import Setup
from thatsmine.running.subjects import sorted_out


async def audit(job: Job, watcher: Watcher | None) -> AuditResult:
    if job.options.method == "default":
        return await _live(AUDIT, job, watcher)
    from thatsmine.running.by_paper import run_by_paper  # it loads llama.cpp

    return await run_by_paper(job, Reporter(watcher))


async def identify(job: Job, watcher: Watcher | None) -> IdentifyResult:
    return await _live(IDENTIFY, job, watcher)


def start(procedure: Procedure[R], job: Job, watcher: Watcher | None) -> Session[R]:
    """A session for the caller's own transport."""
    with ExitStack() as resources:
        setup = Setup(procedure, job, Reporter(watcher), resources)
        named = setup.job.connection.public()
        recorder = setup.begin(named.base_url, named.served_name or "", own_transport=True)
        if not recorder.closing:
            recorder.sit()
        return setup.session(resources.pop_all())


def enroll(job: Job, out: Name | None, watcher: Watcher | None) -> Fingerprint:
    """The probes are new, and stay out of the cache, where an audit of the model would spend them.

    Those of a seed are the same in any case, so they may come from there.
    """
    if sorted_out(job.subjects)[0]:
        raise InputError("That is a fingerprint already; give `enroll` the model's weights.")
    if out is not None:
        file.check_can_save(Path(out))
    recipe = replace(recipe_of(job), final=True)
    if recipe.seed is None:
        recipe = replace(recipe, fresh=True, cached=False)
    with ExitStack() as resources:
        [fingerprint] = gather(job, recipe, resources, Reporter(watcher).report).fingerprints()
    if out is not None:
        file.save(fingerprint, Path(out))
    return fingerprint


async def _live(procedure: Procedure[R], job: Job, watcher: Watcher | None) -> R:
    from thatsmine.running.live import run_live  # aiohttp is slow to load

    return await run_live(procedure, job, Reporter(watcher))
