"""The ways in which one request can fail, and how long to wait before the next."""

import math
import random
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

import msgspec

FIRST_WAIT = 0.25  # seconds; doubles with each failure
LONGEST_WAIT = 60.0  # that a host may ask for

# Where 30% of requests fail at random, one draw in 170,000 fails this often.
ATTEMPTS = 10


class Failure(Exception):
    """One request gave no draws. `said` is the host's own text: quote it before showing it."""

    attempts: float = 1  # before the draw is given up
    waves = 1  # of failures with no success between, before the run is given up
    patience = 1  # scales the backoff
    doublings = 2  # of the backoff
    selective = False  # whether a healthy host may fail this way on one prompt or token
    advice = "Check that the server is healthy, then try again."

    def __init__(self, cause: str, said: str = "", retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.said = said
        self.retry_after = retry_after

    def wait(self, failures: int) -> float:
        """Seconds to hold back after this many failures in a row."""
        longest = FIRST_WAIT * self.patience * 2.0 ** min(failures - 1, self.doublings)
        return longest * random.uniform(0.5, 1)


class Denied(Failure):
    advice = "Put a valid key in an environment variable and pass --api-key-env NAME."


class Unpaid(Failure):
    advice = "Add credit to the account."


class Redirected(Failure):
    advice = "Redirects are not followed; if you trust that address, use it as the base URL."


class NotFound(Failure):
    advice = "Check --model, --api and the base URL, which usually ends in /v1."


class Templated(Failure):
    """Raw text would not reach the model as it is, so every draw would mislead."""

    advice = "Pass --api ollama-raw."


class Refused(Failure):
    """The host objects to something in the request's body."""

    selective = True
    advice = "Check --model, --api and any --body."


class Faulted(Failure):
    """The host failed while generating, perhaps because of the token that it had sampled."""

    attempts = ATTEMPTS
    selective = True


class Unavailable(Failure):
    attempts: float = ATTEMPTS
    waves = ATTEMPTS + 2
    doublings = 5


class Unreachable(Unavailable):
    advice = "Check the URL, http or https included, and that the server is running."


class Untrusted(Failure):
    advice = "If you trust its certificate authority, pass --ca-file FILE."


class RateLimited(Unavailable):
    attempts = math.inf  # it says nothing about the draw
    patience = 4
    advice = "Check the account's quota, or try again later."


class TimedOut(Failure):
    attempts = ATTEMPTS
    waves = 4
    advice = "Check the URL, http or https included, and that the server is not overloaded."


class Garbled(Failure):
    attempts = ATTEMPTS
    selective = True
    advice = "Check --api, and that the base URL is the API's, which usually ends in /v1."


_BY_STATUS: dict[int, type[Failure]] = {
    401: Denied,
    402: Unpaid,
    403: Denied,
    404: NotFound,
    405: NotFound,
    407: Unreachable,
    408: Unavailable,
    409: Unavailable,
    429: RateLimited,
    500: Faulted,
}


# An error inside a good reply has a name, if it has no status.
_STATUS_BY_NAME = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "overloaded_error": 529,
}
# OpenAI reports a spent quota as 429, and Gemini a wrong key as 400.
_BY_MENTION: dict[str, type[Failure]] = {
    '"insufficient_quota"': Unpaid,
    '"API_KEY_INVALID"': Denied,
}
_RETRY_DELAY = re.compile(r'"retryDelay"\s*:\s*"([\d.]+)s"')  # Gemini's, in the body


def http_failure(status: int, headers: Mapping[str, str], body: str, route: str) -> Failure:
    """What a reply with a status of 300 or more means for the request."""
    if status < 400:
        target = headers.get("Location", "").partition("?")[0]
        return Redirected("redirects to another address", target)
    cause = f"answered /{route.partition('?')[0]} with HTTP {status}"
    return _kind(status, body)(cause, _complaint(body), retry_after(headers, body))


def reported(error: object, body: str) -> Failure:
    """What an error inside a good reply, or inside a stream, means for the request."""
    labels = [error.get("code"), error.get("type")] if isinstance(error, dict) else [error]
    codes = (_STATUS_BY_NAME.get(label) if isinstance(label, str) else label for label in labels)
    status = next((code for code in codes if isinstance(code, int) and 400 <= code < 600), 500)
    return _kind(status, body)("reported an error", _complaint(body), retry_after({}, body))


def _kind(status: int, body: str) -> type[Failure]:
    usual = _BY_STATUS.get(status, Unavailable if status >= 500 else Refused)
    return next((kind for mention, kind in _BY_MENTION.items() if mention in body), usual)


def _complaint(body: str) -> str:
    """The message inside an error reply, wherever this server nests it."""
    try:
        found = msgspec.json.decode(body)
    except (msgspec.DecodeError, RecursionError):
        return body
    for field in ("error", "detail", "message"):
        if isinstance(found, dict):
            if "metadata" in found:  # where OpenRouter keeps the provider's own words
                return body
            found = found.get(field, found)
    return found if isinstance(found, str) else body


def retry_after(headers: Mapping[str, str], body: str = "") -> float | None:
    """The wait in seconds that a reply asks for, capped, or None if it names none."""
    readers: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
        lambda: float(_RETRY_DELAY.findall(body)[0]),
    )
    for read in readers:
        with suppress(LookupError, ValueError, OverflowError):
            seconds = read()
            if not math.isnan(seconds):
                return min(max(seconds, 0.0), LONGEST_WAIT)
    return None
