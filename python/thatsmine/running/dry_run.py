"""What a run would cost, found by rehearsing its real planner on the tables' own logits."""

import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Literal

import msgspec
import numpy as np

from thatsmine.arrays import Floats
from thatsmine.auditing.ledger import AuditLedger
from thatsmine.enrolling.recipe import Report
from thatsmine.errors import InputError
from thatsmine.fingerprint.sealing import Purpose
from thatsmine.identifying.forecast import forecast
from thatsmine.options import USUAL_DRAWS
from thatsmine.probes.table import ProbeTable
from thatsmine.record.entries import Plan
from thatsmine.running.job import Job
from thatsmine.running.material import expected_among, gather, recipe_of, sealed_tables
from thatsmine.running.procedures import AUDIT, IDENTIFY
from thatsmine.running.progress import Reporter, Watcher
from thatsmine.running.setup import new_plan
from thatsmine.simulate.understudy import MOST_REHEARSED, REHEARSALS, Understudy, rehearse

FORMAT_VERSION = 1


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


def dry_run(job: Job, watcher: Watcher | None) -> DryRun:
    if job.options.resume or job.options.method != "default" or job.connection.logprobs:
        raise InputError("--dry-run rehearses a new run; leave out --resume, --method, --logprobs.")
    job, report, began = job.capped(), Reporter(watcher).report, time.monotonic()
    with ExitStack() as resources:
        material = gather(job, recipe_of(job), resources, report)
        expected_among(material.candidates, job.options.expect)
        fingerprints = material.fingerprints()
    seconds = round(time.monotonic() - began, 1)
    report("Rehearsing", 0)
    plan, sealed = new_plan(job, (), "", ""), sealed_tables(fingerprints, job)
    if job.purpose == "audit":
        outlooks = _of_audit([one.table for one in sealed], plan, report)
    else:
        outlooks = _of_lineup([IDENTIFY.adapted(one.table, one.purpose) for one in sealed], plan)
    return DryRun(
        purpose=job.purpose,
        local_seconds=seconds,
        fingerprints=tuple(fingerprint.hash for fingerprint in fingerprints),
        outlooks=tuple(outlooks),
    )


def _of_lineup(tables: Sequence[ProbeTable], plan: Plan) -> Iterator[Outlook]:
    for found in forecast(tables, plan.alpha):
        settles = found.settles and found.draws <= (plan.connection.max_draws or USUAL_DRAWS)
        yield Outlook(
            serves=found.name,
            verdict="identified" if settles else "inconclusive",
            draws=found.draws,
            requests=found.draws,
            input_tokens=found.input_tokens,
            inseparable=found.inseparable,
        )


def _of_audit(tables: Sequence[ProbeTable], plan: Plan, report: Report) -> Iterator[Outlook]:
    rng, cast = np.random.default_rng(), _cast(tables)
    most = min(plan.connection.max_draws or USUAL_DRAWS, MOST_REHEARSED)
    for done, (name, layers) in enumerate(cast.items()):
        hosts = {n: Understudy(z, tables[n].shown, rng) for n, z in enumerate(layers)}
        verdicts, costs = [], []
        for again in range(REHEARSALS):
            report("Rehearsing", (done + again / REHEARSALS) / len(cast))
            ledger = AuditLedger(tables, plan.alpha)
            costs.append(rehearse(ledger, AUDIT.planner(ledger, plan, None), hosts, most))
            verdicts.append(ledger.ending.verdict if ledger.ending else "inconclusive")
        draws, tokens = map(statistics.median_high, zip(*costs, strict=True))
        verdict = statistics.mode(verdicts)
        yield Outlook(
            serves=name, verdict=verdict, draws=draws, requests=draws, input_tokens=tokens
        )


def _cast(tables: Sequence[ProbeTable]) -> dict[str, list[Floats]]:
    """Each host's logits on each table. On a rival's probes, the owner stands for all others."""
    ours, *rivals = tables
    elsewhere = [next(iter(table.rivals.values())) for table in rivals]
    cast = {ours.origin.name: [ours.owner, *elsewhere]}
    cast |= {f"its copy: {name}": [logits, *elsewhere] for name, logits in ours.copies.items()}
    for place, (table, logits) in enumerate(zip(rivals, ours.rivals.values(), strict=True)):
        own = [table.owner if other == place else z for other, z in enumerate(elsewhere)]
        cast[f"rival {place + 1}: {table.origin.name}"] = [logits, *own]
    return cast
