"""An audit by one of the paper's methods, with its requests recorded."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from thatsmine import paper
from thatsmine.auditing import wording
from thatsmine.auditing.result import AuditResult
from thatsmine.draws import Answer, Ask
from thatsmine.errors import InputError
from thatsmine.interval import Interval
from thatsmine.methods import PAPER_DRAWS
from thatsmine.model import Model, Rendering
from thatsmine.probes.renderings import effective, thinking_of
from thatsmine.procedure import HostFacts
from thatsmine.record.course import Course
from thatsmine.record.recorder import Recorder
from thatsmine.record.transcript import Transcript, step_for
from thatsmine.running.job import Job
from thatsmine.running.live import RecordedHost
from thatsmine.running.progress import Reporter
from thatsmine.running.setup import new_plan, open_journal
from thatsmine.running.subjects import opener, sorted_out


class TranscribedHost(RecordedHost):
    async def draw(self, asks: Sequence[Ask]) -> list[Answer]:
        self._recorder.begin(step_for(asks))
        answers = await super().draw(asks)
        self._recorder.settle()
        return answers


async def run_by_paper(job: Job, reporter: Reporter) -> AuditResult:
    job = job.capped()
    connection, options = job.connection, job.options
    with ExitStack() as resources:
        journal = open_journal(job, resources)
        owner = await reporter.off_loop(partial(_open_owner, job, resources))
        # A missing template fails here, before any request.
        rendering = await reporter.off_loop(
            partial(effective, owner, connection.prompt_kind, Rendering())
        )
        host = TranscribedHost(connection, reporter, thinking_of(rendering))
        async with host.endpoint as endpoint:
            plan = new_plan(job, [owner.name], endpoint.url, endpoint.model)
            recorder = Recorder(Course(plan, Transcript()), (), journal)
            host.record_with(recorder)
            reporter.report("Asking the endpoint", 0)
            found = await paper.run_method(
                owner,
                host,
                options.method,
                api=connection.prompt_kind,
                alpha=options.alpha,
                max_draws=connection.max_draws or PAPER_DRAWS,
                first_token=connection.first_token,
                seed=options.seed,
            )
        facts = recorder.course.facts(endpoint.findings, endpoint.stopped)
        result = _result(found, job, owner, facts)
        return await reporter.off_loop(partial(recorder.close, facts, result))


def _open_owner(job: Job, resources: ExitStack) -> Model:
    _, sources = sorted_out(job.subjects)
    owner = resources.enter_context(opener(job.loader, sources[0])()) if sources else None
    if not isinstance(owner, Model):
        raise InputError("The paper's methods need the weights; give a GGUF file as MODEL.")
    return owner


def _result(found: paper.PaperResult, job: Job, owner: Model, host: HostFacts) -> AuditResult:
    return AuditResult(
        verdict="inconclusive",
        reason=found.reason,
        next_step=wording.PAPER_NEXT_STEP,
        alpha=job.options.alpha,
        draws=host.draws,
        requests=host.requests,
        temperature=found.temperature and _plain(found.temperature),
        reference_token=found.reference_token,
        biases={bias.token: _plain(bias) for bias in found.biases},
        findings=(*host.findings, *([found.hint] if found.hint else [])),
        method=job.options.method,
        model=owner.name,
        model_sha256=owner.sha256,
        base_url=host.base_url,
        served_name=host.served_name,
        api=host.api,
    )


def _plain(estimate: Interval) -> Interval:
    return Interval(estimate.estimate, estimate.low, estimate.high)
