"""The ways in which one request can fail, and how long to wait before the next."""

import math
import random
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

FIRST_WAIT = 0.25  # seconds; doubles with each failure
LONGEST_WAIT = 60.0


class Failure(Exception):
    """One request gave no draws. `said` is the host's own text: quote it before showing it."""

    attempts = 1
    patience = 1  # scales the backoff
    selective = False  # whether a healthy host may fail this way on one prompt or token
    advice = "Check that the server is healthy, then try again."

    def __init__(self, cause: str, said: str = "", retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.said = said
        self.retry_after = retry_after

    def wait(self, failures: int) -> float:
        """Seconds to hold back after this many failures in a row."""
        backoff = FIRST_WAIT * self.patience * 2.0 ** (failures - 1) * random.uniform(0.5, 1)
        return min(backoff, LONGEST_WAIT)


class Denied(Failure):
    advice = "Put a valid key in an environment variable and pass --api-key-env NAME."


class Unpaid(Failure):
    advice = "Add credit to the account."


class Redirected(Failure):
    advice = "Redirects are not followed; if you trust that address, use it as the base URL."


class NotFound(Failure):
    advice = "Check --model, --api and the base URL, which usually ends in /v1."


class Refused(Failure):
    """The host objects to something in the request's body."""

    selective = True
    advice = "Check --model and --api."


class Faulted(Failure):
    """The host failed while generating, perhaps because of the token that it had sampled."""

    attempts = 4
    selective = True


class Unavailable(Failure):
    attempts = 8


class Unreachable(Unavailable):
    advice = "Check the URL, http or https included, and that the server is running."


class RateLimited(Unavailable):
    patience = 4
    advice = "Check the account's quota, or try again later."


class TimedOut(Failure):
    attempts = 3
    advice = "Check the URL, http or https included, and that the server is not overloaded."


class Garbled(Failure):
    attempts = 3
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


def failure_kind(status: int) -> type[Failure]:
    """What an HTTP error status means for the request."""
    return _BY_STATUS.get(status, Unavailable if status >= 500 else Refused)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The wait in seconds that a reply asks for, capped, or None if it names none."""
    for name, read in (
        ("retry-after-ms", lambda value: float(value) / 1000),
        ("retry-after", float),
        ("retry-after", lambda value: parsedate_to_datetime(value).timestamp() - time.time()),
    ):
        with suppress(KeyError, ValueError, OverflowError):
            seconds: float = read(headers[name])
            if not math.isnan(seconds):
                return min(max(seconds, 0.0), LONGEST_WAIT)
    return None
