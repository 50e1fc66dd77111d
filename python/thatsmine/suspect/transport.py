"""One HTTP request: whatever reply came, or a `Failure` if none did."""

import asyncio
import ssl
from collections.abc import Callable, Mapping

import aiohttp
import msgspec
from yarl import URL

from thatsmine.errors import InputError
from thatsmine.suspect.address import Address
from thatsmine.suspect.failures import (
    Garbled,
    TimedOut,
    Unavailable,
    Unreachable,
    Untrusted,
    http_failure,
)
from thatsmine.text import printable

LARGEST_LISTING = 8 << 20  # bytes; a gateway's list of models is the longest honest reply
LARGEST_REPLY = 1 << 20  # for tokens; each is kept in the record
_KEEP_ALIVE = 4.0  # seconds; uvicorn and llama-server close an idle connection after 5

Enough = Callable[[bytes], bool]


class Response(msgspec.Struct, frozen=True):
    """The text holds none of our secrets."""

    route: str
    status: int
    headers: Mapping[str, str]
    text: str

    def good_text(self) -> str:
        if self.status >= 300:
            raise http_failure(self.status, self.headers, self.text, self.route)
        return self.text


def trust(ca_file: str | None) -> ssl.SSLContext | bool:
    """The certificates to trust. True stands for the system's."""
    try:
        return ca_file is None or ssl.create_default_context(cafile=ca_file)
    except (OSError, ValueError):
        name = printable(str(ca_file))
        raise InputError(f"Cannot read certificates in PEM from {name}. Check --ca-file.") from None


class Transport:
    """`timeout` is the seconds for which the host may answer no request at all."""

    def __init__(self, address: Address, trusted: ssl.SSLContext | bool, timeout: float) -> None:
        self.timeout = timeout
        self._address = address
        self._urls: dict[tuple[URL, str], URL] = {}
        self._loop = asyncio.get_running_loop()
        self._last_reply = 0.0
        self._started: dict[asyncio.Timeout, float] = {}  # the oldest first
        self._watchdog = self._loop.call_soon(self._watch)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE, ssl=trusted),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            headers={"Content-Type": "application/json", "Accept-Encoding": "identity"},
            auto_decompress=False,  # so that the size limit bounds memory too
        )
        # Per request, since aiohttp also shows a session's default headers to the proxy.
        self._headers = address.headers
        # llama-server closes the connection after a stream without saying so.
        self._stream_headers = self._headers | {"Connection": "close"}

    async def close(self) -> None:
        self._watchdog.cancel()
        await self._session.close()

    async def fetch(self, route: str, body: bytes | None, until: Enough | None = None) -> Response:
        """POST `body` to the route, or GET it if there is none.

        `until` sees each piece of a good reply, and returns True to hang up on the rest.
        """
        place = self._address.base, route
        url = self._urls.get(place) or self._urls.setdefault(place, self._address.route(route))
        method, largest = ("GET", LARGEST_LISTING) if body is None else ("POST", LARGEST_REPLY)
        deadline = asyncio.timeout(None)
        self._started[deadline] = self._loop.time()
        try:
            async with (
                deadline,
                self._session.request(
                    method,
                    url,
                    data=body,
                    headers=self._stream_headers if until else self._headers,
                    proxy=self._address.proxy,
                    allow_redirects=False,
                ) as response,
            ):
                good = response.status < 300
                text = await _read(response, largest, until if good else None)
        except TimeoutError:
            raise TimedOut(f"did not answer within {self.timeout:g} s") from None
        except aiohttp.ClientConnectorCertificateError as error:
            raise Untrusted("has a certificate that is not trusted", str(error.args[1])) from None
        except aiohttp.ClientProxyConnectionError as error:
            raise Unreachable("is behind a proxy that cannot be reached", str(error)) from None
        except aiohttp.ClientConnectorError as error:
            raise Unreachable("cannot be reached", str(error.os_error)) from None
        except aiohttp.ClientResponseError as error:  # str() of this one holds the query
            raise Unreachable("gave no HTTP reply", error.message) from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
            raise Unavailable(f"broke off its reply ({type(error).__name__})") from None
        finally:
            self._started.pop(deadline, None)
        self._last_reply = self._loop.time()
        return Response(route, response.status, response.headers, self._address.redactor.hide(text))

    def _watch(self) -> None:
        """Time requests out once none at all has been answered for the whole timeout.

        A server that takes requests one at a time keeps ours queued for as long as it needs
        for the others, which is no fault. One timer costs less than one for each request.
        """
        now = self._loop.time()
        for deadline, started in list(self._started.items()):
            if max(started, self._last_reply) + self.timeout > now:
                break
            del self._started[deadline]
            deadline.reschedule(now)
        self._watchdog = self._loop.call_later(min(self.timeout / 10, 1), self._watch)


async def _read(response: aiohttp.ClientResponse, largest: int, until: Enough | None) -> str:
    body = bytearray()
    while chunk := await response.content.readany():
        body += chunk
        if len(body) > largest:
            raise Garbled(f"sent a reply of more than {largest >> 20} MiB")
        if (until and until(chunk)) or response.content.at_eof():
            break
    return body.decode(errors="replace")
