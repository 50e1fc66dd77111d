"""What a workload is given, and what it yields."""

import random
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from thatsmine.enrolling.recipe import served_voice
from thatsmine.errors import ThatsmineError
from thatsmine.model import Model
from thatsmine.probes.voice import Voice

Side = Callable[[], int]
"""Does the timed work once, and returns how many of the row's units that was."""


@dataclass(frozen=True)
class Contest:
    """Two ways to do one job. `ours` runs first, so the baseline may repeat what it chose."""

    ours: Side
    baseline: Side
    note: str = ""  # the sizes and settings


Contests = Generator[Contest, None, None]


class Unmeasurable(ThatsmineError):
    """This machine lacks something that a row needs."""


@dataclass(frozen=True)
class Setup:
    model: Path
    threads: int  # for both sides
    llama_server: str | None = None

    @contextmanager
    def voice(self, api: str, device: str = "cpu") -> Iterator[tuple[Model, Voice]]:
        with (
            Model(self.model, device=device, threads=self.threads) as model,
            served_voice(lambda: nullcontext(model), api) as voice,
        ):
            yield model, voice


Workload = Callable[[Setup, random.Random], Contests]
"""Yields contests on fresh inputs without end. Only their sides are timed. Close it afterwards."""
