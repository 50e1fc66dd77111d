"""One round of asks: a slot for every draw, and the workers that fill the slots."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from thatsmine.draws import Ask
from thatsmine.suspect.choices import Plan
from thatsmine.suspect.dialects import Reply, Unusable
from thatsmine.suspect.failures import Failure, Refused
from thatsmine.suspect.sender import Sender

# A few prompts may always draw a token that the host cannot send, so losses end the run only
# once they span several prompts, and come in a long streak or make up most of a round.
HOPELESS_PROMPTS = 4
HOPELESS_STREAK = 24
HOPELESS_SHARE = 0.9

Slot = tuple[int, int]  # which ask, and which of its draws


class _Job(NamedTuple):
    prompt: str
    slots: list[Slot]
    failures: int = 0


class Round:
    """After `run`, `outcomes` holds every slot except those that `max_draws` left no room for."""

    def __init__(self, sender: Sender, asks: Sequence[Ask], max_draws: int) -> None:
        self.outcomes: dict[Slot, str | Unusable] = {}
        self.prompt_tokens: dict[str, int] = {}
        self._sender = sender
        self._max_draws = max_draws
        self._streak: list[str] = []  # the prompts of the slots lost since the last success
        self._losses: list[Failure] = []

        self._owed = 0  # slots that are waiting or in flight
        slots: defaultdict[str, list[Slot]] = defaultdict(list)
        for index, ask in enumerate(asks):
            for position in range(min(ask.count, self._spare)):
                slots[ask.prompt].append((index, position))
                self._owed += 1
        # A stack, so that what is left of a prompt goes next, while the host still has it cached.
        self._jobs: asyncio.LifoQueue[_Job] = asyncio.LifoQueue()
        for prompt in sorted(slots, reverse=True):
            self._jobs.put_nowait(_Job(prompt, slots[prompt]))
        self._prompts = len(slots)

    @property
    def _spare(self) -> int:
        return self._max_draws - self._sender.draws - self._owed

    async def run(self, concurrency: int) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                count = min(concurrency, self._owed)
                workers = [group.create_task(self._work()) for _ in range(count)]
                await self._jobs.join()
                for worker in workers:
                    worker.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        telling = self._prompts >= HOPELESS_PROMPTS or not self._sender.answered
        if telling and self._losses and len(self._losses) >= HOPELESS_SHARE * len(self.outcomes):
            raise self._sender.address.error(self._losses[-1])

    async def _work(self) -> None:
        while True:
            await self._attempt(await self._jobs.get())
            self._jobs.task_done()

    async def _attempt(self, job: _Job) -> None:
        try:
            async with self._sender.throttle:
                if self._spare < 0:  # the host has sent choices that nobody asked for
                    self._owed -= 1
                    self._keep(job, 1)
                    return
                plan = self._sender.plan(len(job.slots), can_waste=self._spare > 0)
                job = self._keep(job, plan.used)
                reply = await self._sender.send(job.prompt, plan)
        except Failure as failure:
            await self._recover(job, plan, failure)
        else:
            self._fill(job, reply)

    def _keep(self, job: _Job, count: int) -> _Job:
        """The first `count` slots of a job. The rest go back to wait."""
        if len(job.slots) <= count:
            return job
        self._jobs.put_nowait(_Job(job.prompt, job.slots[count:]))
        return job._replace(slots=job.slots[:count])

    def _fill(self, job: _Job, reply: Reply) -> None:
        job = self._keep(job, len(reply.outcomes))
        self.outcomes.update(zip(job.slots, reply.outcomes, strict=False))
        self._owed -= len(job.slots)
        self._streak.clear()
        if tokens := reply.prompt_tokens:
            # The least, in case the host counts the prompt once for each choice.
            self.prompt_tokens[job.prompt] = min(tokens, self.prompt_tokens.get(job.prompt, tokens))

    async def _recover(self, job: _Job, plan: Plan, failure: Failure) -> None:
        if isinstance(failure, Refused) and plan.n > 1:
            self._sender.choices.refused(plan)
            self._jobs.put_nowait(job)
            return
        failures = job.failures + 1
        if failures < failure.attempts:
            await asyncio.sleep(failure.wait(failures))
            # One bad token fails a whole request, so each slot tries again by itself.
            for slot in job.slots:
                self._jobs.put_nowait(_Job(job.prompt, [slot], failures))
        else:
            self._lose(job, failure)

    def _lose(self, job: _Job, failure: Failure) -> None:
        for slot in job.slots:
            self.outcomes[slot] = Unusable.FAILED
            self._losses.append(failure)
            self._streak.append(job.prompt)
        self._owed -= len(job.slots)
        if len(self._streak) >= HOPELESS_STREAK and len(set(self._streak)) >= HOPELESS_PROMPTS:
            raise self._sender.address.error(failure) from None
