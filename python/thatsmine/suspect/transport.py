"""One HTTP exchange: the body of a good reply, or a `Failure`."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import aiohttp
import msgspec

from thatsmine.suspect.address import Address
from thatsmine.suspect.failures import (
    Garbled,
    Redirected,
    TimedOut,
    Unavailable,
    Unreachable,
    failure_kind,
    retry_after,
)

LARGEST_REPLY = 8 << 20  # bytes; a gateway's list of models is the longest honest reply
_KEEP_ALIVE = 4.0  # seconds; uvicorn and llama-server close an idle connection after 5

Enough = Callable[[bytes], bool]


class Transport:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._loop = asyncio.get_running_loop()
        self._last_reply = 0.0
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,  # so that the size limit bounds memory too
        )
        # Per request, since aiohttp also shows a session's default headers to the proxy.
        self._headers = {
            **address.headers,
            "Content-Type": "application/json",
            "Accept-Encoding": "identity",
        }

    async def close(self) -> None:
        await self._session.close()

    async def fetch(
        self, route: str, body: bytes | None, timeout: float, until: Enough | None = None
    ) -> str:
        """POST `body` to the route, or GET it if there is none.

        `until` sees each piece of a good reply, and returns True to hang up on the rest.
        """
        try:
            async with (
                self._unless_stalled(timeout),
                self._session.request(
                    "GET" if body is None else "POST",
                    self._address.route(route),
                    data=body,
                    headers=self._headers,
                    proxy=self._address.proxy,
                    allow_redirects=False,
                ) as response,
            ):
                text = await _read(response, until if response.status < 300 else None)
        except TimeoutError:
            raise TimedOut(f"did not answer within {timeout:g} s") from None
        except aiohttp.ClientProxyConnectionError as error:
            raise Unreachable("is behind a proxy that cannot be reached", str(error)) from None
        except aiohttp.ClientConnectorError as error:
            raise Unreachable("cannot be reached", str(error.os_error)) from None
        except aiohttp.ClientResponseError as error:  # str() of this one holds the query
            raise Unreachable("gave no HTTP reply", error.message) from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
            raise Unavailable(f"broke off its reply ({type(error).__name__})") from None

        self._last_reply = self._loop.time()
        status = response.status
        if status < 300:
            return text
        if status < 400:
            target = response.headers.get("Location", "").partition("?")[0]
            raise Redirected("redirects to another address", target)
        cause = f"answered /{route} with HTTP {status}"
        raise failure_kind(status)(cause, _complaint(text), retry_after(response.headers))

    @asynccontextmanager
    async def _unless_stalled(self, seconds: float) -> AsyncIterator[None]:
        """Time out once no request at all has been answered for `seconds`.

        A server that takes requests one at a time keeps ours queued for as long as it needs
        for the others, which is no fault.
        """

        timer: asyncio.TimerHandle

        def check() -> None:
            nonlocal timer
            due = self._last_reply + seconds
            if due > self._loop.time():
                timer = self._loop.call_at(due, check)
            else:
                deadline.reschedule(due)

        async with asyncio.timeout(None) as deadline:
            timer = self._loop.call_later(seconds, check)
            try:
                yield
            finally:
                timer.cancel()


async def _read(response: aiohttp.ClientResponse, until: Enough | None) -> str:
    body = bytearray()
    while chunk := await response.content.readany():
        body += chunk
        if len(body) > LARGEST_REPLY:
            raise Garbled(f"sent a reply of more than {LARGEST_REPLY >> 20} MiB")
        if until and until(chunk):
            break
    return body.decode(errors="replace")


def _complaint(body: str) -> str:
    """The message inside an error reply, wherever this server nests it."""
    try:
        found = msgspec.json.decode(body)
    except (msgspec.DecodeError, RecursionError):
        return body
    for field in ("error", "detail", "message"):
        if isinstance(found, dict):
            found = found.get(field, found)
    return found if isinstance(found, str) else body
