"""The checks that run before any draw: is the API there, is the key good, which model is meant."""

import asyncio
import difflib
from typing import NamedTuple

from thatsmine.errors import EndpointError, InputError
from thatsmine.suspect.address import Address
from thatsmine.suspect.dialects import Dialect, Request
from thatsmine.suspect.failures import (
    Denied,
    Failure,
    Faulted,
    Garbled,
    NotFound,
    Redirected,
    Refused,
    TimedOut,
    Unavailable,
    Unpaid,
    Unreachable,
)
from thatsmine.suspect.transport import Transport

LONGEST_CHECK = 10.0  # seconds
_LISTING_ATTEMPTS = 4
_NAMES_SHOWN = 8


class Discovered(NamedTuple):
    model: str
    findings: list[str]
    draws: int = 0


class Discovery:
    def __init__(
        self, address: Address, dialect: Dialect, transport: Transport, timeout: float
    ) -> None:
        self._address = address
        self._dialect = dialect
        self._transport = transport
        self._timeout = min(timeout, LONGEST_CHECK)

    async def run(self, model: str | None) -> Discovered:
        """Settle the model's name, and add /v1 to the address if it needs that."""
        try:
            listed = await self._find_models()
        except (Unreachable, TimedOut, Redirected) as failure:
            raise self._address.error(failure) from None
        except Failure as failure:
            # A key may be good for generating and not for listing, so `_knock` has the last word.
            if model is None:
                raise self._unlisted(failure) from None
            listed = []
        discovered = self._choose(model, listed)
        return discovered._replace(draws=await self._knock(discovered.model))

    async def _find_models(self) -> list[str]:
        typed = self._address.base
        bases = [typed] if typed.name == "v1" else [typed, typed / "v1"]
        if not typed.name:  # llama-server answers at its root too, but in a format of its own
            bases.reverse()
        failures = []
        for self._address.base in bases:
            try:
                return await self._list_models()
            except (NotFound, Refused, Garbled) as failure:
                failures.append(failure)
        self._address.base = typed
        raise failures[0]

    async def _list_models(self) -> list[str]:
        failures = 0
        while True:
            try:
                body = await self._transport.fetch(self._dialect.models_route, None, self._timeout)
                return self._dialect.parse_models(body)
            except (Unavailable, Faulted) as failure:
                failures += 1
                if isinstance(failure, Unreachable) or failures == _LISTING_ATTEMPTS:
                    raise
                wait = max(failure.wait(failures), failure.retry_after or 0)
                await asyncio.sleep(min(wait, self._timeout))

    def _unlisted(self, failure: Failure) -> EndpointError:
        advice = "Check the base URL, which usually ends in /v1; if it is right, pass --model NAME."
        missing = isinstance(failure, NotFound | Refused | Garbled)
        return self._address.error(failure, advice if missing else None)

    def _choose(self, model: str | None, listed: list[str]) -> Discovered:
        base = self._address.base
        if model is None:
            if len(listed) == 1:
                return Discovered(listed[0], [])
            if not listed:
                raise InputError(f"{base} lists no models. Name one with --model.")
            raise InputError(
                f"{base} lists {len(listed)} models. Choose one with --model: {self._show(listed)}."
            )
        # Ollama lists "name:latest" for "name"; OpenRouter lists "name" for "name:nitro".
        if not listed or {model, f"{model}:latest", model.rpartition(":")[0]} & set(listed):
            return Discovered(model, [])
        name = self._address.quote(model)
        if len(listed) == 1:  # a server with one model often answers to any name
            return Discovered(model, [f"The host lists only {self._show(listed)}, not {name}."])
        # Some servers answer an unknown name with their default model, which is the wrong suspect.
        nearest = difflib.get_close_matches(model, listed, _NAMES_SHOWN + 1, cutoff=0)
        raise EndpointError(
            f"{base} has no model named {name}. Choose one with --model: {self._show(nearest)}."
        )

    def _show(self, names: list[str]) -> str:
        shown = ", ".join(self._address.quote(name, 100) for name in names[:_NAMES_SHOWN])
        return f"{shown}, …" if len(names) > _NAMES_SHOWN else shown

    async def _knock(self, model: str) -> int:
        """Try the route and the key on a request with no prompt, and return the draws it cost.

        The list of models proves neither: llama-server shows it to anyone.
        """
        body = self._dialect.encode(Request(model, None, self._dialect.limit_fields[0]))
        try:
            reply = self._dialect.parse_reply(
                await self._transport.fetch(self._dialect.route, body, self._timeout)
            )
        except (Denied, Unpaid, NotFound, Redirected, Garbled) as failure:
            raise self._address.error(failure) from None
        except Failure:
            return 0  # as it should be
        return len(reply.outcomes)
