"""Telling the caller how a run is going, and keeping its long work off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Progress:
    """What a run is doing, and how much of that is done, from 0 to 1.

    A `notice` is a sentence that the user should see. Each comes once.
    """

    doing: str
    share: float
    draws: int = 0
    notice: str | None = None


Watcher = Callable[[Progress], object]
"""It may be called from another thread."""


class Reporter:
    def __init__(self, watcher: Watcher | None = None) -> None:
        self._watcher = watcher or (lambda progress: None)
        self._doing, self._share, self._draws = "Starting", 0.0, 0
        self._abandoned = threading.Event()

    def report(self, doing: str, share: float) -> None:
        if self._abandoned.is_set():  # a thread cannot be cancelled, so it stops itself here
            raise asyncio.CancelledError
        self._doing, self._share = doing, min(max(share, 0), 1)
        self._show()

    def drew(self, draws: int) -> None:
        self._draws = draws
        self._show()

    def notify(self, notice: str) -> None:
        self._show(notice)

    async def off_loop(self, work: Callable[[], T]) -> T:
        """Run `work` in a thread. If cancelled, wait for it to stop using models and files."""
        running = asyncio.get_running_loop().run_in_executor(None, work)
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            self._abandoned.set()
            await asyncio.gather(running, return_exceptions=True)
            self._abandoned.clear()
            raise

    def _show(self, notice: str | None = None) -> None:
        self._watcher(Progress(self._doing, self._share, self._draws, notice))
