"""The checks that run before any draw: is the API there, is the key good, which model is meant."""

import asyncio
import difflib
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple, TypeVar

import msgspec

from thatsmine.errors import EndpointError, InputError
from thatsmine.suspect.address import Address
from thatsmine.suspect.dialects import Dialect, Style
from thatsmine.suspect.failures import (
    ATTEMPTS,
    Failure,
    Faulted,
    Garbled,
    NotFound,
    Redirected,
    Refused,
    TimedOut,
    Unavailable,
    Unreachable,
    Untrusted,
)
from thatsmine.suspect.transport import Transport

T = TypeVar("T")

_GARBLED_ATTEMPTS = 4  # few, since a wrong URL is the likelier cause
_NAMES_SHOWN = 8


class Discovered(NamedTuple):
    model: str
    findings: list[str]
    draws: int = 0


class Discovery:
    def __init__(self, address: Address, dialect: Dialect, transport: Transport) -> None:
        self._address = address
        self._dialect = dialect
        self._transport = transport
        self._bases = address.bases  # those still possible

    async def run(self, model: str | None) -> Discovered:
        """Settle the model's name, and which base URL the user meant."""
        try:
            listed = await self._at_each_base(self._list_models)
        except (Unreachable, Untrusted, TimedOut, Redirected) as failure:
            raise self._address.error(failure) from None
        except Failure as failure:
            # A key may be good for generating and not for listing, so `_knock` has the last word.
            if model is None:
                raise self._unlisted(failure) from None
            listed = []
        discovered = self._choose(model, listed)
        try:
            draws = await self._at_each_base(partial(self._knock, discovered.model))
        except Failure as failure:
            raise self._address.error(failure) from None
        return discovered._replace(draws=draws)

    async def _at_each_base(self, check: Callable[[], Awaitable[T]]) -> T:
        failures = []
        for base in self._bases:
            self._address.base = base
            try:
                found = await self._persistently(check)
            except (NotFound, Refused, Garbled) as failure:
                failures.append(failure)
            else:
                self._bases = [base]
                return found
        self._address.base = self._bases[0]
        raise failures[0]

    async def _persistently(self, check: Callable[[], Awaitable[T]]) -> T:
        failures = 0
        while True:
            try:
                return await check()
            except (Unavailable, Faulted, Garbled) as failure:
                failures += 1
                attempts = _GARBLED_ATTEMPTS if isinstance(failure, Garbled) else ATTEMPTS
                if isinstance(failure, Unreachable) or failures >= attempts:
                    raise
                wait = max(failure.wait(failures), failure.retry_after or 0)
                await asyncio.sleep(min(wait, self._transport.timeout / ATTEMPTS))

    async def _list_models(self) -> list[str]:
        response = await self._transport.fetch(self._dialect.models_route, None)
        return self._dialect.parse_models(response.good_text())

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
        forms = model, f"{model}:latest", model.rpartition(":")[0]
        if not listed or set(map(self._address.redactor.hide, forms)) & set(listed):
            return Discovered(model, [])
        name = self._address.quote(model)
        if len(listed) == 1:  # a server with one model often answers to any name
            return Discovered(model, [f"The host lists only {self._show(listed)}, not {name}."])
        if not self._dialect.lists_every_model:
            return Discovered(model, [])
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
        route = self._dialect.route_for(Style(model))
        body = msgspec.json.encode(self._dialect.knock(model))
        try:
            response = await self._transport.fetch(route, body)
            return len(self._dialect.parse_reply(response.good_text()).choices)
        except (Refused, Faulted, Unavailable, TimedOut):
            return 0  # as it should be
