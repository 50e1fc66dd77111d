"""One round of asks: a slot for every draw, and the workers that fill the slots."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from typing import Literal

import msgspec

from thatsmine.connection import Connection
from thatsmine.draws import AnswerSheet, Ask, Exchange
from thatsmine.suspect.failures import ATTEMPTS, Failure
from thatsmine.suspect.reading import NO_REPLY, Outcome, Unusable, texts_and_causes
from thatsmine.suspect.sender import Attempt, Sender
from thatsmine.turns import Prompt, opening_of, turns_of

# A few prompts may always draw a token that the host cannot send, so losses end the run only
# once they span several prompts, and come in a long streak or make up most of a round.
HOPELESS_PROMPTS = 4
HOPELESS_STREAK = 12
HOPELESS_SHARE = 0.9

Stop = Literal["draws", "requests", "reasoning"]


class _Job(msgspec.Struct, frozen=True, gc=False):
    ask: int
    slots: Sequence[int]
    failures: int = 0


class Round:
    """After `run`, `sheet` holds every slot, unless `stopped` says why not."""

    def __init__(
        self,
        connection: Connection,
        sender: Sender,
        asks: Sequence[Ask],
        done: Sequence[Exchange],
        on_exchange: Callable[[Exchange], object],
    ) -> None:
        self.sheet = AnswerSheet(asks, done)
        self.stopped: Stop | None = None
        self._concurrency = connection.concurrency
        self._max_draws = connection.max_draws or math.inf
        self._max_requests = connection.max_requests or math.inf
        self._sender = sender
        self._asks = asks
        self._on_exchange: Callable[[Exchange], object] | None = on_exchange
        self._ending = False
        self._failing: set[Prompt] = set()  # prompts that have lost a slot since their last success
        self._streak: list[Prompt] = []  # the prompts of the slots lost since any success
        self._losses: list[Failure] = []

        self._owed = 0  # draws that are waiting or in flight
        settled = {(exchange.ask, slot) for exchange in done for slot in exchange.slots}
        jobs = []
        for index, ask in enumerate(asks):
            slots: Sequence[int] = range(ask.count)
            if settled:
                slots = [slot for slot in slots if (index, slot) not in settled]
            if len(slots) > self._spare:
                slots, self.stopped = slots[: max(int(self._spare), 0)], "draws"
            if slots:
                jobs.append(_Job(index, slots))
                self._owed += len(slots)
        # A stack, so that what is left of a prompt goes next, while the host still has it cached.
        self._jobs: asyncio.LifoQueue[_Job] = asyncio.LifoQueue()
        prompts, cached = [ask.content for ask in asks], sender.prompt_cache.last_opening
        openings = list(map(opening_of, prompts))
        jobs.sort(key=lambda job: (openings[job.ask] != cached, turns_of(prompts[job.ask])))
        for job in reversed(jobs):
            self._jobs.put_nowait(job)
        self._prompts = len(set(prompts))
        self._alone = sender.prompt_cache.suits(self._owed, len(set(openings)))

    @property
    def _spare(self) -> float:
        return self._max_draws - self._sender.draws - self._owed

    async def run(self) -> None:
        wanted, errors = self._owed, []
        while self._alone and not self._jobs.empty():
            await self._do(self._jobs.get_nowait())
            self._alone &= self._sender.prompt_cache.beats_overlapping
        try:
            async with asyncio.TaskGroup() as group:
                count = min(self._concurrency, wanted)
                workers = [group.create_task(self._work()) for _ in range(count)]
                await self._jobs.join()
                for worker in workers:
                    worker.cancel()
        except ExceptionGroup as group_of_errors:
            errors = list(group_of_errors.exceptions)
        if errors:
            raise errors[0]
        mostly_lost = self._losses and len(self._losses) >= HOPELESS_SHARE * wanted
        if mostly_lost and (self._prompts >= HOPELESS_PROMPTS or not self._sender.answered):
            raise self._sender.address.error(self._losses[-1])

    async def _work(self) -> None:
        try:
            while True:
                await self._do(await self._jobs.get())
        finally:
            self._ending = True  # other workers may wake before they are cancelled

    async def _do(self, job: _Job) -> None:
        if not self._dropped(job):  # asked twice, since the throttle may take long
            async with self._sender.throttle:
                failed = None if self._dropped(job) else await self._attempt(job)
            if failed:
                self._alone = False  # or each later wait would hold up the whole round
                await self._retry(*failed)
        self._jobs.task_done()

    def _dropped(self, job: _Job) -> bool:
        """Give a job up, in whole or in part, if it may not be sent."""
        if self._ending:
            return True
        if self._sender.thinking.reasons:
            self.stopped = "reasoning"
        elif self._sender.requests >= self._max_requests:
            self.stopped = "requests"
        elif self._spare < 0:  # the host has served draws that could not be used
            self.stopped = "draws"
            job = self._keep(job, 1)
        else:
            return False
        self._owed -= len(job.slots)
        return True

    def _keep(self, job: _Job, count: int) -> _Job:
        """The first `count` slots of a job. The rest go back to wait."""
        if len(job.slots) <= count:
            return job
        self._jobs.put_nowait(_Job(job.ask, job.slots[count:]))
        return _Job(job.ask, job.slots[:count], job.failures)

    async def _attempt(self, job: _Job) -> tuple[_Job, Failure] | None:
        """Send one request, and return whatever of the job is to be retried after a wait."""
        prompt, system = self._asks[job.ask].content, self._asks[job.ask].system
        plan = self._sender.plan(prompt, len(job.slots), can_waste=self._spare > 0)
        job = self._keep(job, plan.used)
        attempt = Attempt(prompt, plan, prompt in self._failing, system, self._alone)
        self._owed += plan.n - plan.used
        try:
            await self._sender.send(attempt)
        except asyncio.CancelledError:
            self._record(job, attempt, ())
            raise
        self._owed -= plan.n - plan.used

        outcomes = self._settled(job, attempt)
        self._record(job, attempt, outcomes)
        if attempt.fatal:
            raise attempt.fatal
        failure = None if attempt.again else attempt.failure
        if failure and not outcomes:
            return job, failure
        self._owed -= len(outcomes)
        if len(outcomes) < len(job.slots):
            self._jobs.put_nowait(_Job(job.ask, job.slots[len(outcomes) :]))
        if failure and system is None:  # a host may refuse system messages, and still work
            self._note_loss(prompt, failure)
        elif outcomes and self._failing:
            self._failing.discard(prompt)
            self._streak.clear()
        return None

    def _settled(self, job: _Job, attempt: Attempt) -> Sequence[Outcome]:
        """The outcomes of as many of the job's slots as this attempt settles."""
        if attempt.again:
            return ()
        if attempt.reply:
            return attempt.reply.outcomes[: len(job.slots)]
        if attempt.fatal or attempt.failure is None or len(job.slots) > 1:
            return ()
        failures = ATTEMPTS if attempt.known_to_fail else job.failures + 1
        return [Unusable.FAILED] if failures >= attempt.failure.attempts else ()

    def _record(self, job: _Job, attempt: Attempt, outcomes: Sequence[Outcome]) -> None:
        reply = attempt.reply or NO_REPLY
        texts, causes = texts_and_causes(outcomes)
        exchange = Exchange(
            ask=job.ask,
            slots=tuple(job.slots[: len(outcomes)]),
            texts=texts,
            unusable=causes,
            served=len(reply.outcomes),
            prompt_tokens=reply.prompt_tokens,
            longer=reply.longer,
            backend=reply.backend,
            model=reply.model,
            logprobs=reply.logprobs,
            time=time.time(),
            request=attempt.request,
            status=attempt.status,
            reply=attempt.body,
        )
        # If it raises, it is not called again for the requests that are then cancelled.
        on_exchange, self._on_exchange = self._on_exchange, None
        if on_exchange:
            on_exchange(exchange)
            self._on_exchange = on_exchange
            self.sheet.add(exchange)

    async def _retry(self, job: _Job, failure: Failure) -> None:
        if self._sender.requests < self._max_requests:
            await asyncio.sleep(failure.wait(job.failures + 1))
        failures = job.failures + math.isfinite(failure.attempts)
        # One bad token fails a whole request, so each slot tries again by itself.
        for slot in job.slots:
            self._jobs.put_nowait(_Job(job.ask, [slot], failures))

    def _note_loss(self, prompt: Prompt, failure: Failure) -> None:
        self._failing.add(prompt)
        self._losses.append(failure)
        self._streak.append(prompt)
        if len(self._streak) >= HOPELESS_STREAK and len(set(self._streak)) >= HOPELESS_PROMPTS:
            raise self._sender.address.error(failure)
