"""How many requests may be in flight, and when."""

import asyncio
import time


class Throttle:
    """A window that halves when the host says 429 and grows back by one per windowful.

    It stays at one until the first success, so that a single request finds out which fields
    the host takes.
    """

    def __init__(self, widest: int, rate: float | None = None) -> None:
        self.narrowed = False
        self._widest = widest
        self._spacing = 1 / rate if rate else 0.0
        self._window = 1.0
        self._in_flight = 0
        self._freed = asyncio.Event()
        self._narrowed_at = self._resume_at = 0.0

    async def __aenter__(self) -> None:
        while True:
            if (pause := self._resume_at - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            elif self._in_flight + 1 > self._window:
                self._freed.clear()
                await self._freed.wait()
            else:
                self._in_flight += 1
                if self._spacing:
                    self.pause(self._spacing)
                return

    async def __aexit__(self, *exception: object) -> None:
        self._in_flight -= 1
        self._freed.set()

    def widen(self) -> None:
        grown = self._window + 1 / self._window if self.narrowed else self._widest
        self._window = min(grown, self._widest)

    def narrow(self, sent_at: float) -> None:
        # Requests that were already in flight report the same overload; count it once.
        if sent_at >= self._narrowed_at:
            self._window = max(self._window / 2, 1)
            self._narrowed_at = time.monotonic()
            self.narrowed = True

    def pause(self, seconds: float) -> None:
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)
