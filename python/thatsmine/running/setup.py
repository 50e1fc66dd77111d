"""All that comes before the first probe is sent."""

import shlex
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Generic

import msgspec

from thatsmine.errors import InputError
from thatsmine.fingerprint import shelf
from thatsmine.probes.renderings import thinking_of
from thatsmine.record.course import Course
from thatsmine.record.entries import RULES, Plan, this_software
from thatsmine.record.journal import Journal, new_folder
from thatsmine.record.recorder import Recorder, now
from thatsmine.running.job import Job
from thatsmine.running.material import expected_among, gather, recipe_of, sealed_tables
from thatsmine.running.procedures import Procedure, R
from thatsmine.running.progress import Reporter
from thatsmine.running.resuming import Resumption
from thatsmine.running.session import Session

REUSED = (
    "An earlier run has sent some of these probes, so a host could recognise them. "
    "For new ones, enroll again or add --fresh-probes."
)


class Setup(Generic[R]):
    """Making one is quick, and refuses bad input. The search is left for `begin`.

    Attributes:
        job: The caller's, with the usual limits and whatever a resumed record fixes.
        recorder: That of a resumed record, and otherwise None until `begin`.
    """

    def __init__(
        self, procedure: Procedure[R], job: Job, reporter: Reporter, resources: ExitStack
    ) -> None:
        self._procedure, self._reporter = procedure, reporter
        self._journal = open_journal(job, resources)
        self.recorder: Recorder | None = None
        if self._journal and self._journal.last:
            resumption = Resumption(procedure, job, self._journal)
            self.job, self.recorder = resumption.job, resumption.recorder
            self._more = resumption.more_probes(resources, reporter.report)
            resumption.reopen_if_it_can_go_on(searches=self._more is not None)
            course = self.recorder.course
            rendering = course.ledger.tables[0].origin.rendering
            is_switched = course.thinking != "default"
            self.thinking = course.thinking if is_switched else thinking_of(rendering)
            reporter.notify(f"Resuming {self._journal.folder} after {course.draws:,} draws")
            return
        if not job.subjects:
            raise InputError("That run stopped before it sent anything; name the MODEL again.")
        self.job = job.capped()
        self._material = gather(self.job, recipe_of(job), resources, reporter.report)
        self._more = self._material.more
        self._expect = expected_among(self._material.candidates, job.options.expect)
        self.thinking = self._material.candidates[0].thinking

    def begin(self, base_url: str, served_name: str, *, own_transport: bool) -> Recorder:
        """Find the probes and write the plan, unless the record has one."""
        if self.recorder:
            _check_host(self.recorder.course.plan, served_name, own_transport)
            return self.recorder
        procedure, job = self._procedure, self.job
        fingerprints = self._material.fingerprints()
        plan = msgspec.structs.replace(
            new_plan(job, self._material.arguments, base_url, served_name),
            expect=self._expect,
            own_transport=own_transport,
            manifests=[msgspec.Raw(fingerprint.manifest) for fingerprint in fingerprints],
        )
        sealed = sealed_tables(fingerprints, job)
        ledger = procedure.new_ledger(plan, [procedure.adapted(s.table, s.purpose) for s in sealed])
        self.recorder = Recorder(Course(plan, ledger), sealed, self._journal)
        if self._journal:
            folder = shlex.quote(str(self._journal.folder))
            self._reporter.notify(f"Recording; if stopped, --resume {folder}")
        if sum(map(shelf.mark_sent, fingerprints)):
            self._reporter.notify(REUSED)
        return self.recorder

    def session(self, resources: ExitStack) -> Session[R]:
        """Closing it closes `resources`."""
        assert self.recorder and self.job.connection.max_draws
        return Session(
            self._procedure,
            self.recorder,
            max_draws=self.job.connection.max_draws,
            more=self._more,
            reporter=self._reporter,
            resources=resources,
        )


def open_journal(job: Job, resources: ExitStack) -> Journal | None:
    options = job.options
    if not options.record:
        return None
    folder = Path(options.resume or options.out or new_folder(job.purpose))
    return resources.enter_context(Journal(folder, resume=bool(options.resume)))


def new_plan(job: Job, arguments: Sequence[str], base_url: str, served_name: str) -> Plan:
    return Plan(
        software=this_software(),
        purpose=job.purpose,
        method=job.options.method,
        rules=RULES[job.purpose],
        alpha=job.options.alpha,
        measure_draws=job.options.measure_draws,
        started=now(),
        command=job.command(arguments, base_url),
        connection=job.connection.public(),
        base_url=base_url,
        served_name=served_name,
    )


def _check_host(plan: Plan, served_name: str, own_transport: bool) -> None:
    if plan.own_transport != own_transport:
        way = f"start_{plan.purpose}" if plan.own_transport else plan.purpose
        raise InputError(f"That record was begun by `{way}`; resume it in the same way.")
    if served_name != plan.served_name:
        raise InputError(
            f"The host now serves {served_name}, and the record is of {plan.served_name}; "
            "start a new run."
        )
