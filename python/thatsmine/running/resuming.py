"""Taking up a record where it stopped."""

import math
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.steps import FIRST_POOL
from thatsmine.enrolling.preparing import Preparation
from thatsmine.enrolling.recipe import Report
from thatsmine.errors import InputError
from thatsmine.fingerprint import shelf
from thatsmine.fingerprint.sealing import Fingerprint, SealedTable
from thatsmine.options import Options
from thatsmine.procedure import MoreProbes
from thatsmine.record.disclosure import Disclosure, Edition
from thatsmine.record.entries import RETIRED, Plan
from thatsmine.record.journal import Journal
from thatsmine.record.recorder import Recorder
from thatsmine.record.replay import Replay
from thatsmine.running.job import Job
from thatsmine.running.material import Candidate, controls_of, expected_among, recipe_of
from thatsmine.running.procedures import Procedure
from thatsmine.running.subjects import opener, sorted_out


class Resumption:
    """A record replayed on its whole tables. `job` gains the choices that the record fixes."""

    def __init__(self, procedure: Procedure[Any], job: Job, journal: Journal) -> None:
        disclosure = Disclosure(journal.path)
        plan = disclosure.plan
        _check_plan(plan, job)
        candidates = [Candidate.of(editions[0].header.origin) for editions in disclosure.editions]
        if expected_among(candidates, job.options.expect) not in (None, plan.expect):
            raise InputError("The record was made with another --expect; leave it out.")
        self.job = job.resuming(plan.connection)
        given, self._sources = sorted_out(job.subjects)
        self._fingerprints = {fingerprint.hash: fingerprint for fingerprint in given}
        if not self._fingerprints.keys() <= set(plan.fingerprints):
            raise InputError("The record was made with another fingerprint; give that one.")
        replay = Replay(
            disclosure,
            partial(procedure.new_ledger, plan),
            lambda edition: procedure.adapted(self._sealed(edition).table, edition.purpose),
        )
        tables = [self._sealed(editions[-1]) for editions in disclosure.editions]
        self.recorder = Recorder(replay.course, tables, journal, replay.disclosed, replay.closing)

    def more_probes(self, stack: ExitStack, report: Report) -> MoreProbes | None:
        """An audit can search again if the audited model and its rivals have been named."""
        job, ledger = self.job, self.recorder.course.ledger
        if not (self._sources and isinstance(ledger, AuditLedger)):
            return None
        pool = ledger.pools[FIRST_POOL]
        owner = stack.enter_context(opener(job.loader, self._sources[0])())
        rivals = [opener(job.loader.local(), rival) for rival in job.options.rivals]
        hashes = [owner.sha256]
        for open_rival in rivals:
            with open_rival() as rival:
                hashes.append(rival.sha256)
        named = [model for model in pool.models if model.role in ("owner", "rival")]
        if hashes != [model.sha256 for model in named]:
            names = " and ".join(model.name for model in named)
            raise InputError(f"The record was made with {names}; name the same models, or none.")
        recipe = replace(recipe_of(job), rendering=pool.origin.rendering)
        return Preparation(owner, recipe, controls_of(job), rivals, report).more

    def reopen_if_it_can_go_on(self, *, searches: bool) -> None:
        """An audit that was closed for want of draws or probes goes on, now that it has more."""
        recorder, connection = self.recorder, self.job.connection
        course, ledger = recorder.course, recorder.course.ledger
        if (
            isinstance(ledger, AuditLedger)
            and not ledger.is_settled
            and (searches or ledger.due())
            and course.draws < (connection.max_draws or math.inf)
            and course.requests < (connection.max_requests or math.inf)
        ):
            recorder.closing = None

    def _sealed(self, edition: Edition) -> SealedTable:
        digest = edition.fingerprint
        fingerprint: Fingerprint | None = self._fingerprints.get(digest) or shelf.find(digest)
        if not fingerprint:
            raise InputError(
                f"The probes of {edition.header.origin.name} are no longer in the cache; "
                "give their fingerprint as MODEL, or start a new run."
            )
        self._fingerprints[digest] = fingerprint
        return fingerprint.sealed[edition.place]


def _check_plan(plan: Plan, job: Job) -> None:
    if plan.purpose != job.purpose:
        raise InputError(f"That record is of `{plan.purpose}`; resume it with that command.")
    if rules := plan.retired_rules:
        raise InputError(
            f"That record follows retired rules, which only {RETIRED[rules]} can go on with; "
            "start a new run."
        )
    if plan.method != "default":
        raise InputError(f"A run of --method {plan.method} cannot be resumed; start a new one.")
    if job.options.alpha not in (Options.alpha, plan.alpha):
        raise InputError(f"The record fixes --alpha at {plan.alpha:g}; leave it out.")
