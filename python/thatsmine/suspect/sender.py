"""Sending one request, and deciding what its failure means."""

import time
from collections.abc import Callable, Sequence

from thatsmine.suspect.address import Address
from thatsmine.suspect.choices import SINGLE, ChoicePolicy, Plan
from thatsmine.suspect.dialects import Dialect, Reply, Request
from thatsmine.suspect.failures import Failure, RateLimited, Refused
from thatsmine.suspect.fields import Fields, blames_token_limit
from thatsmine.suspect.streams import FirstChunks
from thatsmine.suspect.throttle import Throttle
from thatsmine.suspect.transport import Transport


class Sender:
    """Everything that is known about a host, and the count of what was asked of it."""

    def __init__(
        self,
        address: Address,
        dialect: Dialect,
        transport: Transport,
        model: str,
        concurrency: int,
        timeout: float,
        on_draw: Callable[[int], object] | None,
        first_token: str,
    ) -> None:
        self.draws = 0
        self.requests = 0
        self.answered = False
        self.address = address
        self.throttle = Throttle(concurrency)
        self.choices = ChoicePolicy()
        self._fields = Fields(dialect, model, first_token)
        self._dialect = dialect
        self._transport = transport
        self._timeout = timeout
        self._on_draw = on_draw
        self._outage_waves = 0  # since the last success
        self._last_wave = 0.0

    @property
    def findings(self) -> list[str]:
        findings = self._fields.findings + self.choices.findings
        if self.throttle.narrowed:
            findings.append("The host limits the rate of requests, so fewer were sent at once.")
        return findings

    def plan(self, wanted: int, can_waste: bool) -> Plan:
        # `n` waits until a plain request has worked; after that, a refusal can be put down to it.
        return self.choices.plan(wanted, self.draws, can_waste) if self.answered else SINGLE

    async def send(self, prompt: str, plan: Plan) -> Reply:
        """Make the planned request, from inside the throttle.

        Raises a `Failure` if this request failed, and an `EndpointError` if the rest would too.
        """
        outcomes: Sequence[object] = ()
        try:
            reply = await self._exchange_adapting(prompt, plan.n)
            outcomes = reply.outcomes
        finally:
            self.choices.settle(plan, outcomes)
        self.answered = True
        self._outage_waves = 0
        self.throttle.widen()
        self.draws += len(outcomes)
        if self._on_draw:
            self._on_draw(self.draws)
        return reply

    async def _exchange_adapting(self, prompt: str, n: int) -> Reply:
        while True:
            try:
                return await self._exchange(prompt, n)
            except Refused as refusal:
                if self.answered:  # these fields have worked, so it objects to `n` or the prompt
                    raise
                if not self._fields.adapt(refusal):
                    advice = (
                        "It refuses a limit of one token; try --first-token stream."
                        if blames_token_limit(refusal)
                        else None
                    )
                    raise self.address.error(refusal, advice) from None

    async def _exchange(self, prompt: str, n: int) -> Reply:
        sent_at = time.monotonic()
        self.requests += 1
        try:
            return await self._fetch(self._fields.request(prompt, n))
        except Failure as failure:
            if isinstance(failure, RateLimited):
                self.throttle.narrow(sent_at)
            if failure.retry_after:
                self.throttle.pause(failure.retry_after)
            if not failure.selective:
                self._wait_out(failure, sent_at)
            raise

    async def _fetch(self, request: Request) -> Reply:
        sent = self._dialect.route, self._dialect.encode(request), self._timeout
        if request.first_token != "stream":
            return self._dialect.parse_reply(await self._transport.fetch(*sent), request.limit)
        chunks = FirstChunks(self._dialect, request.n)
        await self._transport.fetch(*sent, until=chunks.feed)
        return chunks.reply()

    def _wait_out(self, failure: Failure, sent_at: float) -> None:
        """Back off as one, so that the time to give up does not grow with the concurrency."""
        # Requests that were in flight together fail together, and count as one wave.
        if sent_at >= self._last_wave or not self._outage_waves:
            self._outage_waves += 1
            self._last_wave = time.monotonic()
        if self._outage_waves >= failure.attempts:
            raise self.address.error(failure) from None
        if self._outage_waves > 1:
            self.throttle.pause(failure.wait(self._outage_waves))
