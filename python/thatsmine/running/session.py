"""A run taken one round at a time, with the draws fetched by any transport."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Generic, Self

import msgspec
import numpy as np

from thatsmine.draws import Answer, Ask, Suspect
from thatsmine.errors import InputError
from thatsmine.fingerprint import shelf
from thatsmine.fingerprint.sealing import Fingerprint
from thatsmine.probes.pool import Pool
from thatsmine.procedure import MoreProbes
from thatsmine.record.entries import Answered
from thatsmine.record.recorder import Recorder
from thatsmine.running.procedures import Procedure, R
from thatsmine.running.progress import Reporter


class Session(Generic[R]):
    """Made by `start_audit` or `start_identify`. It sends nothing. Use it in a `with` block.

        while asks := session.next_round():
            session.feed([Answer(draw(ask)) for ask in asks])
        result = session.result()

    The error bounds need every draw to be new, and to be reported whatever it shows.
    """

    def __init__(
        self,
        procedure: Procedure[R],
        recorder: Recorder,
        *,
        max_draws: int,
        more: MoreProbes | None,
        reporter: Reporter,
        resources: ExitStack,
    ) -> None:
        self._procedure, self._recorder, self._course = procedure, recorder, recorder.course
        self._max_draws, self._reporter, self._resources = max_draws, reporter, resources
        course = self._course
        more = more and partial(self._recorded_search, more)
        steps = procedure.planner(course.ledger, course.plan, np.random.default_rng(), more)
        self._steps = iter(()) if recorder.closing else steps
        self._ran_short = self._is_ending = False

    @property
    def thinking_off(self) -> bool:
        """Whether requests must turn the model's thinking off, as its probes were computed."""
        return not self._course.ledger.tables[0].origin.rendering.thinking

    @property
    def prefill(self) -> str:
        """The text that requests must begin the reply with, for a model that always reasons."""
        return self._course.ledger.tables[0].origin.rendering.prefill

    def next_round(self) -> list[Ask]:
        """What to draw next: the same until it is fed, and nothing once the run is over."""
        while self._has_round():
            if asks := self._affordable():
                self._show_progress()
                return asks
            self._settle([], 0, 0)
        return []

    def feed(
        self, answers: Sequence[Answer], *, draws: int | None = None, requests: int | None = None
    ) -> None:
        """Take one answer for each ask, in their order. An answer that is short ends the run.

        `draws` counts the tokens that the host served, if some were of no use, and `requests`
        those that were sent, if not one a draw.
        """
        asks = self._affordable()
        if not asks or len(answers) != len(asks):
            raise InputError(f"There are {len(answers)} answers for a round of {len(asks)} asks.")
        given = sum(len(answer.texts) for answer in answers)
        for ask, answer in zip(asks, answers, strict=True):
            if isinstance(answer.texts, str) or len(answer.texts) > ask.count:
                raise InputError(f"An ask for {ask.count} draws takes a tuple of as many texts.")
            if {len(answer.backends), len(answer.models)} - {0, len(answer.texts)}:
                raise InputError("An answer that names back ends must name one for each text.")
        draws = max(draws or 0, given)
        self._settle(answers, draws, draws if requests is None else requests)

    def result(self, *, findings: Sequence[str] = (), stopped: str | None = None) -> R:
        """Close the record and give the result. A run with rounds left ends as out of draws.

        `findings` are sentences about the host, for the result to carry. `stopped` says why a
        round was short: `draws`, `requests` or `reasoning`.
        """
        self._is_ending = True
        while self._has_round():
            self._settle([], 0, 0)
        course, closing = self._course, self._recorder.closing
        stopped = stopped or ("draws" if self._ran_short else None)
        host = closing.host if closing else course.facts(findings, stopped)
        result = self._procedure.summarize(course.ledger, course.plan, host)
        return self._recorder.close(host, result)

    async def draw_from(self, suspect: Suspect) -> None:
        """Feed every round from `suspect`. The computing between rounds leaves the loop free."""
        while asks := await self._reporter.off_loop(self.next_round):
            draws, requests = suspect.draws, suspect.requests
            answers = await suspect.draw(asks)
            counts = {"draws": suspect.draws - draws, "requests": suspect.requests - requests}
            await self._reporter.off_loop(partial(self.feed, answers, **counts))

    def close(self) -> None:
        """Release the model and the record. One without a result can be resumed."""
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _has_round(self) -> bool:
        if self._course.step is None and (step := next(self._steps, None)) is not None:
            self._recorder.begin(step)
        return self._course.step is not None

    def _affordable(self) -> list[Ask]:
        course = self._course
        if not course.plan.own_transport:  # our client keeps to the cap itself, retries included
            return list(course.asks)
        asks, left = [], self._max_draws - course.draws
        for ask in course.asks:
            if left > 0:
                asks.append(Ask(ask.content, min(ask.count, left), ask.system))
            left -= ask.count
        return asks

    def _settle(self, answers: Sequence[Answer], draws: int, requests: int) -> None:
        asks = self._course.asks
        if not self._course.plan.own_transport:  # its exchanges are in the record already
            self._recorder.settle()
            return
        answered = Answered([*answers, *[Answer(())] * (len(asks) - len(answers))], draws, requests)
        try:  # so that the ledger settles exactly what a reader of the record will see
            answered = msgspec.json.decode(msgspec.json.encode(answered), type=Answered)
        except (TypeError, ValueError) as error:
            raise InputError(f"These answers cannot be recorded: {error}.") from None
        self._ran_short = sum(len(a.texts) for a in answers) < sum(ask.count for ask in asks)
        self._recorder.settle(answered)
        self._reporter.drew(self._course.draws)

    def _show_progress(self) -> None:
        ledger = self._course.ledger
        # A run is over once every claim but one is proved, so the weakest of those sets the pace.
        share = sorted(ledger.log_evidence().values())[:2][-1] / ledger.log_threshold
        doing = "Measuring settings" if ledger.is_settled else "Gathering evidence"
        self._reporter.report(doing, share)

    def _recorded_search(self, more: MoreProbes, spent: list[str]) -> Pool | None:
        if self._is_ending or self._course.draws >= self._max_draws:
            return None
        self._reporter.notify("The probes ran out with no verdict, so the search goes on.")
        if pool := more(spent):
            fingerprint = Fingerprint.of("audit", [pool])
            shelf.keep(fingerprint)
            self._recorder.add_table(fingerprint)
        return pool
