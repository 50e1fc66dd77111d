"""Sending one request, and learning what its reply or its failure says about the host."""

import time

import msgspec

from thatsmine.connection import Connection
from thatsmine.draws import Learned, Thinking
from thatsmine.errors import EndpointError
from thatsmine.suspect.address import Address
from thatsmine.suspect.choices import SINGLE, ChoicePolicy, Plan
from thatsmine.suspect.dialects import DIALECTS, Style
from thatsmine.suspect.failures import ATTEMPTS, Failure, RateLimited, Refused
from thatsmine.suspect.fields import Fields
from thatsmine.suspect.prompt_cache import PromptCache
from thatsmine.suspect.reading import Reader, Reply
from thatsmine.suspect.streams import FirstChunk
from thatsmine.suspect.thinking import ThinkingPolicy
from thatsmine.suspect.throttle import Throttle
from thatsmine.suspect.transport import Transport
from thatsmine.turns import Prompt


class Attempt(msgspec.Struct):
    """One request and what came of it, which is a reply or a failure unless it was cancelled."""

    prompt: Prompt
    plan: Plan
    known_to_fail: bool  # this prompt, so that its failure says nothing about the host
    system: str | None = None
    alone: bool = False  # no other request overlaps it
    request: str = ""
    status: int | None = None
    body: str = ""
    reply: Reply | None = None
    failure: Failure | None = None
    again: bool = False  # the fields have changed, so it settles nothing and is no fault
    fatal: EndpointError | None = None  # every other request would fail too


class Sender:
    """Everything that is known about a host, and the count of what was asked of it."""

    def __init__(
        self,
        connection: Connection,
        address: Address,
        transport: Transport,
        model: str,
        thinking: Thinking,
    ) -> None:
        self.draws = 0
        self.requests = 0
        self.answered = False
        self.address = address
        self._dialect = DIALECTS[connection.api]
        self.throttle = Throttle(connection.concurrency, connection.rate)
        self.prompt_cache = PromptCache()
        self.thinking = ThinkingPolicy(self._dialect, thinking)
        self._fields = Fields(connection, self._dialect, model, self.thinking)
        style = self._fields.style
        self._choices = ChoicePolicy(self._dialect.takes_n and not (style.stream or style.logprobs))
        self._route = self._dialect.route_for(style)
        self._reader = Reader(connection)
        self._transport = transport
        self._counts_prompts = False
        self._gives_logprobs = False
        self._outage_waves = 0  # since the last success
        self._last_wave = 0.0

    @property
    def learned(self) -> Learned:
        return Learned(
            token_limit=self._fields.style.limit,
            longer=self._fields.longer,
            seeded=self._fields.style.fresh == "seed",
            most_choices=self._choices.most_choices,
            copies=self._choices.copies,
            usage=self._counts_prompts,
            thinking=self.thinking.state,
            reasons=self.thinking.reasons,
        )

    @property
    def findings(self) -> list[str]:
        findings = self._fields.findings + self.thinking.findings + self._choices.findings
        if self.throttle.narrowed:
            findings.append("The host limits the rate of requests, so fewer were sent at once.")
        return findings

    def plan(self, prompt: Prompt, wanted: int, can_waste: bool) -> Plan:
        return self._choices.plan(prompt, wanted, self.draws, can_waste)

    async def send(self, attempt: Attempt) -> None:
        """Make the planned request, from inside the throttle, and fill the attempt in."""
        version, longer, sent_at = self._fields.version, self._fields.longer, time.monotonic()
        body = self._fields.encode(attempt.prompt, attempt.plan.n, attempt.system)
        attempt.request = self.address.redactor.hide(body.decode())
        until = FirstChunk(self._dialect).feed if self._fields.style.stream else None
        self.requests += 1
        try:
            response = await self._transport.fetch(self._route, body, until)
            attempt.status, attempt.body = response.status, response.text
            attempt.reply = self._reader.read(response.good_text(), longer)
        except Failure as failure:
            attempt.failure = failure
            attempt.body = self.address.redactor.hide_all(attempt.body)
            if isinstance(failure, Refused):
                self._learn_from_refusal(attempt, failure, version)
            else:
                self._back_off(attempt, failure, sent_at)
        else:
            if attempt.alone:
                seconds = time.monotonic() - sent_at
                self.prompt_cache.note(attempt.prompt, attempt.reply.work, seconds)
            self._learn_from_reply(attempt, attempt.reply, version)
        finally:
            used = attempt.reply and not attempt.again and attempt.reply.outcomes
            self._choices.settle(attempt.prompt, attempt.plan, used or ())

    def _learn_from_reply(self, attempt: Attempt, reply: Reply, version: tuple[Style, int]) -> None:
        self.answered = True
        self._outage_waves = 0
        self._counts_prompts |= reply.prompt_tokens is not None
        style, way_of_thinking = version
        if style is self._fields.style:
            self._fields.answered(reply.longer)
        # Another way of thinking is another prompt, so its draws cannot be pooled with the rest.
        stale = way_of_thinking != self.thinking.attempt
        attempt.again = stale or self.thinking.observe(attempt.prompt, reply.outcomes)
        if version == self._fields.version:
            self.throttle.widen()

        self._gives_logprobs |= reply.logprobs is not None
        if style.logprobs and not self._gives_logprobs and isinstance(reply.outcomes[0], str):
            lack = Failure("sent a token without its log-probabilities")
            attempt.fatal = self.address.error(lack, "Leave out --logprobs.")

    def _learn_from_refusal(
        self, attempt: Attempt, refusal: Refused, version: tuple[Style, int]
    ) -> None:
        if attempt.plan is not SINGLE:
            self._choices.refused(attempt.plan)
            attempt.again = True
        elif version != self._fields.version or self._fields.refused(refusal.said):
            attempt.again = True
        elif not self.answered:  # otherwise these fields have worked, so it objects to the prompt
            advice = "Try without --logprobs." if self._fields.style.logprobs else None
            attempt.fatal = self.address.error(refusal, advice)

    def _back_off(self, attempt: Attempt, failure: Failure, sent_at: float) -> None:
        """Back off as one, so that the time to give up does not grow with the concurrency."""
        if isinstance(failure, RateLimited):
            self.throttle.narrow(sent_at)
        if failure.retry_after:
            self.throttle.pause(failure.retry_after)
        if failure.selective or (attempt.known_to_fail and failure.attempts == ATTEMPTS):
            return
        # Requests that were in flight together fail together, and count as one wave.
        if sent_at >= self._last_wave or not self._outage_waves:
            self._outage_waves += 1
            self._last_wave = time.monotonic()
        if self._outage_waves >= failure.waves:
            attempt.fatal = self.address.error(failure)
        elif self._outage_waves > 1:
            self.throttle.pause(failure.wait(self._outage_waves))
