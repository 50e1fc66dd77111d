"""A live HTTP endpoint as a `Suspect`."""

import asyncio
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Self

from thatsmine.draws import Answer, Ask
from thatsmine.errors import InputError
from thatsmine.methods import FIRST_TOKEN_WAYS
from thatsmine.suspect.address import Address
from thatsmine.suspect.dialects import DIALECTS, Unusable
from thatsmine.suspect.discovery import Discovery
from thatsmine.suspect.rounds import Round
from thatsmine.suspect.sender import Sender
from thatsmine.suspect.transport import Transport
from thatsmine.text import printable


class Endpoint:
    """Draws first tokens over HTTP. Use it as `async with Endpoint(url) as suspect`.

    Entering checks the URL, the key and the model's name, without sending any prompt.

    Args:
        base_url: The API's root, such as `http://localhost:8080/v1`.
        api: `chat` sends each prompt as a user message, and `completions` as raw text.
        model: The host's name for the model. By default, the only one that it lists.
        api_key_env: The name of the environment variable that holds the key.
        concurrency: The most requests in flight.
        timeout: Seconds for which the host may answer no request at all.
        max_draws: The most draws to ask for in all. Slots beyond it are left out of answers.
        on_draw: Called after each reply with the total of `draws` so far.
        first_token: `limit` asks for one token. `stream` takes the first chunk of a streamed
            reply. `atomic` gives the whole of a longer reply, for its beginning to be read.

    Attributes:
        unusable: How many texts were None, by reason, in plain words.
    """

    def __init__(
        self,
        base_url: str,
        api: str = "chat",
        model: str | None = None,
        api_key_env: str | None = None,
        concurrency: int = 8,
        timeout: float = 120.0,
        max_draws: int | None = None,
        on_draw: Callable[[int], object] | None = None,
        first_token: str = "limit",
    ) -> None:
        if api not in DIALECTS:
            raise InputError(
                f"There is no API named {printable(api)}. Use {' or '.join(DIALECTS)}."
            )
        if first_token not in FIRST_TOKEN_WAYS:
            raise InputError(
                f"A first token cannot be seen by {printable(first_token)}. "
                f"Use {' or '.join(FIRST_TOKEN_WAYS)}."
            )
        if not (concurrency >= 1 and timeout > 0):
            raise InputError("The concurrency and the timeout must both be above zero.")
        if model is not None and not (model and model.isprintable()):
            raise InputError("The model's name is empty or is not plain text. Check --model.")
        self.unusable: Counter[str] = Counter()
        self._dialect = DIALECTS[api]
        self._address = Address(base_url, self._dialect, api_key_env)
        self._requested_model = model
        self._concurrency = concurrency
        self._timeout = timeout
        self._max_draws = sys.maxsize if max_draws is None else max_draws
        self._on_draw = on_draw
        self._first_token = first_token
        self._one_round = asyncio.Lock()  # two rounds at once could each spend the same budget

    async def __aenter__(self) -> Self:
        self._transport = Transport(self._address)
        host = self._address, self._dialect, self._transport
        try:
            self._discovered = await Discovery(*host, self._timeout).run(self._requested_model)
        except BaseException:
            await self._transport.close()
            raise
        self._sender = Sender(
            *host, self.model, self._concurrency, self._timeout, self._on_draw, self._first_token
        )
        self._sender.draws = self._discovered.draws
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
    def findings(self) -> tuple[str, ...]:
        """What has been learned about the host, in plain sentences."""
        return (*self._discovered.findings, *self._sender.findings)

    async def draw(self, asks: Sequence[Ask]) -> list[Answer]:
        """Answer every ask, in the order given. `max_draws` cuts the last asks short first."""
        async with self._one_round:
            work = Round(self._sender, asks, self._max_draws)
            await work.run(self._concurrency)
        texts: list[list[str | None]] = [[] for _ in asks]
        for (index, _), outcome in sorted(work.outcomes.items()):
            if isinstance(outcome, Unusable):
                self.unusable[outcome.value] += 1
            texts[index].append(outcome if isinstance(outcome, str) else None)
        return [
            Answer(tuple(drawn), work.prompt_tokens.get(ask.prompt))
            for ask, drawn in zip(asks, texts, strict=True)
        ]
