"""What a run would cost, found by rehearsing its real planner on the tables' own logits."""

import statistics
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from thatsmine.enrolling.recipe import Report
from thatsmine.errors import InputError
from thatsmine.fingerprint.sealing import Purpose
from thatsmine.identifying.result import IdentifyResult
from thatsmine.probes.pool import Table
from thatsmine.procedure import HostFacts
from thatsmine.record.entries import Plan
from thatsmine.running.casts import Part, cast_of
from thatsmine.running.job import Job
from thatsmine.running.material import expected_among, gather, recipe_of, sealed_tables
from thatsmine.running.procedures import PROCEDURES
from thatsmine.running.progress import Reporter, Watcher
from thatsmine.running.setup import new_plan
from thatsmine.simulate.understudy import Cost, Understudy, rehearse

FORMAT_VERSION = 1
REHEARSALS = 5  # of each host
MOST_REHEARSED = 10_000  # draws; a longer rehearsal would take too long to be of use


class Outlook(msgspec.Struct, frozen=True, kw_only=True):
    """Medians, for a host that serves `serves` under llama-server's default samplers."""

    serves: str
    verdict: str
    draws: int
    requests: int  # at most: a host that takes `n` needs fewer, and one that fails needs retries
    input_tokens: int
    inseparable: tuple[str, ...] = ()  # the files of a line-up that would be kept with it


class DryRun(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    dry_run: Literal[True] = True
    purpose: Purpose
    local_seconds: float  # spent on the probes just now; the real run finds them cached
    fingerprints: tuple[str, ...]  # their hashes
    outlooks: tuple[Outlook, ...]


class _Rehearsal(NamedTuple):
    cost: Cost
    verdict: str
    kept: tuple[str, ...]  # the files of a line-up that were not ruled out


def dry_run(job: Job, watcher: Watcher | None) -> DryRun:
    if job.options.resume or job.options.method != "default" or job.connection.logprobs:
        raise InputError("--dry-run rehearses a new run; leave out --resume, --method, --logprobs.")
    job, report, began = job.capped(), Reporter(watcher).report, time.monotonic()
    with ExitStack() as resources:
        material = gather(job, recipe_of(job), resources, report)
        expected_among(material.candidates, job.options.expect)
        fingerprints = material.fingerprints()
    seconds = round(time.monotonic() - began, 1)
    adapted = PROCEDURES[job.purpose].adapted
    tables = [adapted(one.table, one.purpose) for one in sealed_tables(fingerprints, job)]
    return DryRun(
        purpose=job.purpose,
        local_seconds=seconds,
        fingerprints=tuple(fingerprint.hash for fingerprint in fingerprints),
        outlooks=tuple(_outlooks(tables, new_plan(job, (), "", ""), report)),
    )


def _outlooks(tables: Sequence[Table], plan: Plan, report: Report) -> Iterator[Outlook]:
    cast = cast_of(tables)
    rng = np.random.default_rng(0)  # the same probes always get the same outlook
    for done, (name, parts) in enumerate(cast.items()):
        rehearsals = []
        for again in range(REHEARSALS):
            report("Rehearsing", (done + again / REHEARSALS) / len(cast))
            rehearsals.append(_rehearsal(tables, plan, parts, rng))
        yield _outlook(name, rehearsals)


def _rehearsal(
    tables: Sequence[Table], plan: Plan, parts: Sequence[Part], rng: np.random.Generator
) -> _Rehearsal:
    procedure = PROCEDURES[plan.purpose]
    ledger = procedure.new_ledger(plan, tables)
    hosts = [Understudy(*part, rng) for part in parts]
    most = min(plan.connection.max_draws or MOST_REHEARSED, MOST_REHEARSED)
    cost = rehearse(ledger, procedure.planner(ledger, plan, rng, None), hosts, most)
    result = procedure.summarize(ledger, plan, HostFacts(draws=cost.draws, requests=cost.draws))
    kept = result.plausible if isinstance(result, IdentifyResult) else ()
    return _Rehearsal(cost, result.verdict, kept)


def _outlook(name: str, rehearsals: Sequence[_Rehearsal]) -> Outlook:
    cost = sorted(one.cost for one in rehearsals)[len(rehearsals) // 2]
    beside = Counter(other for one in rehearsals for other in one.kept if other != name)
    return Outlook(
        serves=name,
        verdict=statistics.mode(one.verdict for one in rehearsals),
        draws=cost.draws,
        requests=cost.draws,
        input_tokens=cost.input_tokens,
        inseparable=tuple(other for other, times in beside.items() if 2 * times > len(rehearsals)),
    )
