"""A live HTTP endpoint as a `Suspect`."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Self

import msgspec

from thatsmine.connection import Connection
from thatsmine.draws import Answer, Ask, Exchange, Learned, Thinking
from thatsmine.suspect.address import Address
from thatsmine.suspect.dialects import DIALECTS
from thatsmine.suspect.discovery import Discovery
from thatsmine.suspect.rounds import Round, Stop
from thatsmine.suspect.sender import Sender
from thatsmine.suspect.transport import Transport, trust

LONGEST_CHECK = 10.0  # seconds for each request made on entering


class Endpoint:
    """Draws first tokens over HTTP. Use it as `async with Endpoint(connection) as suspect`.

    Entering checks the URL, the key and the model's name, without sending any prompt.

    Args:
        connection: Where the host is and how to ask it.
        on_exchange: Called once for every request for tokens, before its draws count. If it
            raises, the round stops with that error.
        on_draw: Called after each reply with the total of `draws` so far.
        thinking: What to ask from the start, and not only on seeing the model reason.
        draws: The total of an earlier run that this one resumes, so that the cap holds.
        requests: Likewise.

    Attributes:
        unusable: How many texts were None, by reason, in plain words.
        stopped: Why the last round came back short: a cap, or a model that keeps reasoning.
    """

    def __init__(
        self,
        connection: Connection,
        *,
        on_exchange: Callable[[Exchange], object] | None = None,
        on_draw: Callable[[int], object] | None = None,
        thinking: Thinking = "default",
        draws: int = 0,
        requests: int = 0,
    ) -> None:
        self.unusable: Counter[str] = Counter()
        self.stopped: Stop | None = None
        self._connection = connection
        self._address = Address(connection)
        self._trusted = trust(connection.ca_file)
        self._on_exchange = on_exchange
        self._on_draw = on_draw
        self._thinking = thinking
        self._earlier = draws, requests
        self._one_round = asyncio.Lock()  # two rounds at once could each spend the same budget

    async def __aenter__(self) -> Self:
        connection, address = self._connection, self._address
        transport = Transport(address, self._trusted, min(connection.timeout, LONGEST_CHECK))
        try:
            discovery = Discovery(address, DIALECTS[connection.api], transport)
            self._discovered = await discovery.run(connection.served_name or address.model)
        except BaseException:
            await transport.close()
            raise
        transport.timeout = connection.timeout
        self._transport = transport
        self._sender = Sender(connection, address, transport, self.model, self._thinking)
        self._sender.draws, self._sender.requests = self._earlier
        self._sender.draws += self._discovered.draws
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._transport.close()

    @property
    def url(self) -> str:
        """The base URL in use, without any login or query."""
        return str(self._address.base)

    @property
    def model(self) -> str:
        """The name sent in requests. The host may have chosen it, so show it by `printable`."""
        return self._discovered.model

    @property
    def draws(self) -> int:
        """Every first token that came back, whether or not it could be used."""
        return self._sender.draws

    @property
    def requests(self) -> int:
        """Every request for tokens that was sent, retries included."""
        return self._sender.requests

    @property
    def learned(self) -> Learned:
        """What has been learned about the host so far."""
        return msgspec.structs.replace(self._sender.learned, unasked_draws=self._discovered.draws)

    @property
    def findings(self) -> tuple[str, ...]:
        """Whatever of that is unusual, in plain sentences."""
        return (*self._discovered.findings, *self._sender.findings)

    async def draw(self, asks: Sequence[Ask], done: Sequence[Exchange] = ()) -> list[Answer]:
        """Answer every ask, in the order given. `max_draws` cuts the last asks short first.

        `done` holds the exchanges already recorded for this round, which the earlier totals
        include. The slots that they settle are not asked for again.
        """
        async with self._one_round:
            work = Round(self._connection, self._sender, asks, done, self._count)
            await work.run()
        self.stopped = "reasoning" if self._sender.thinking.reasons else work.stopped
        self.unusable.update(work.sheet.unusable)
        return work.sheet.answers()

    def _count(self, exchange: Exchange) -> None:
        if self._on_exchange:
            self._on_exchange(exchange)
        self._sender.draws += exchange.served
        if self._on_draw and exchange.served:
            self._on_draw(self._sender.draws)
