"""A run against an HTTP endpoint, with every request recorded."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from thatsmine.connection import Connection
from thatsmine.draws import Answer, Ask, Exchange, Thinking
from thatsmine.errors import InputError
from thatsmine.record.course import Course
from thatsmine.record.recorder import Recorder
from thatsmine.running.job import Job
from thatsmine.running.procedures import Procedure, R
from thatsmine.running.progress import Reporter
from thatsmine.running.setup import Setup
from thatsmine.suspect import Endpoint


class RecordedHost:
    """A `Suspect` that finishes the open round of a record. `endpoint` is to be entered first."""

    def __init__(
        self,
        connection: Connection,
        reporter: Reporter,
        thinking: Thinking = "default",
        earlier: Course | None = None,
    ) -> None:
        if not connection.base_url:
            raise InputError("--base-url is missing; give the API's root, with its /v1.")
        self.endpoint = Endpoint(
            connection,
            on_exchange=self._count,
            on_draw=reporter.drew,
            thinking=thinking,
            draws=earlier.draws if earlier else 0,
            requests=earlier.requests if earlier else 0,
        )

    @property
    def draws(self) -> int:
        return self.endpoint.draws

    @property
    def requests(self) -> int:
        return self.endpoint.requests

    def record_with(self, recorder: Recorder) -> None:
        self._recorder = recorder
        recorder.sit(self.endpoint.learned.unasked_draws)

    async def draw(self, asks: Sequence[Ask]) -> list[Answer]:
        answers = await self.endpoint.draw(asks, done=self._recorder.course.exchanges)
        self._recorder.note_thinking(self.endpoint.learned.thinking)
        return answers

    def _count(self, exchange: Exchange) -> None:
        self._recorder.count(exchange)


async def run_live(procedure: Procedure[R], job: Job, reporter: Reporter) -> R:
    """The endpoint is checked after the caller's input, and before the long search."""
    with ExitStack() as resources:
        setup = await reporter.off_loop(partial(Setup, procedure, job, reporter, resources))
        earlier = setup.recorder
        if earlier and earlier.closing:
            return await reporter.off_loop(setup.session(resources).result)
        connection, course = setup.job.connection, earlier.course if earlier else None
        host = RecordedHost(connection, reporter, setup.thinking, course)
        async with host.endpoint as endpoint:
            begin = partial(setup.begin, endpoint.url, endpoint.model, own_transport=False)
            host.record_with(await reporter.off_loop(begin))
            session = setup.session(resources)
            await session.draw_from(host)
        finish = partial(session.result, findings=endpoint.findings, stopped=endpoint.stopped)
        return await reporter.off_loop(finish)
