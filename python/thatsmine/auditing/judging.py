"""When an audit ends, and how."""

import math
import re

from thatsmine.auditing import rules
from thatsmine.auditing.outcome import Ending
from thatsmine.auditing.tally import Tally
from thatsmine.probes.table import Origin

# Beyond a first few draws, a host must choose a word in one of so many to be worth asking.
FIRST_DRAWS, CHOOSING_ODDS = 36, 25
ONE_PLACE = 0.85  # of a host's choices, from which it goes by a word's place and not by the word
_COARSE_FILE = re.compile(r"[IT]?Q[1-3]")


class Judge:
    """Turns the draws so far into a verdict.

    Attributes:
        by_backend: The verdict on each named back end that has one. They share α.
    """

    def __init__(self, tally: Tally, origin: Origin, log_threshold: float) -> None:
        self._tally, self._origin, self._log_threshold = tally, origin, log_threshold
        self.by_backend: dict[str, Ending] = {}

    def ending(self) -> Ending | None:
        tally = self._tally
        ending = rules.verdict_on(tally.kept, self._log_threshold)
        if tally.backends:
            ending = self._given_backends(ending)
        if ending in (Ending.KEEPS_LITTLE, Ending.KEEPS_PART, Ending.SPLIT):
            return self._excuse() or ending
        return ending or self._dead_end()

    def _given_backends(self, pooled: Ending | None) -> Ending | None:
        """The pooled verdict stands only if no back end leans against it."""
        backends = self._tally.backends
        threshold = self._log_threshold + math.log(len(backends))
        for name, kept in backends.items():
            if ending := rules.verdict_on(kept, threshold):
                self.by_backend.setdefault(name, ending)
        if {Ending.KEEPS_MOST, Ending.KEEPS_LITTLE} <= set(self.by_backend.values()):
            return Ending.SPLIT
        copy_like = {kept.estimate >= rules.COPIES_KEEP for kept in backends.values()}
        is_agreed = copy_like == {pooled is Ending.KEEPS_MOST}
        return pooled if is_agreed or pooled is Ending.KEEPS_PART else None

    def _excuse(self) -> Ending | None:
        """Why a copy might keep few answers here, though it follows the twins."""
        places = self._tally.places
        if max(places.values()) >= ONE_PLACE * places.total():
            return Ending.FOLLOWS_PLACE
        return excuse_of(self._origin)

    def _dead_end(self) -> Ending | None:
        tally = self._tally
        if tally.draws - tally.strays.total() < (tally.draws - FIRST_DRAWS) / CHOOSING_ODDS:
            return Ending.NO_TOKENS if is_silent(tally) else Ending.NO_CHOICES
        return Ending.MISSES_TWINS if rules.is_unreadable(tally.kept) else None


def excuse_of(origin: Origin) -> Ending | None:
    """Much of a 2- or 3-bit file's taste is its own rounding, which a better copy lacks."""
    return Ending.COARSE_OWNER if _COARSE_FILE.match(origin.file_type) else None


def is_silent(tally: Tally) -> bool:
    return 2 * tally.strays[None] > tally.draws
