"""The evidence about files that share their probes."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from thatsmine.arrays import Ints
from thatsmine.draws import Answer
from thatsmine.evidence.replies import Draws, Replies
from thatsmine.evidence.token_counts import Counted, read_token_counts
from thatsmine.identifying.excuses import Excuse, best_excuse
from thatsmine.identifying.standing import Standing
from thatsmine.probes.table import ProbeTable

CHANCE = 1.5  # standard deviations of noise that may lie along any one bet
OWN_SHARE = 0.25  # of the noise's variance, that of the table itself, which every gap contains
HEADROOM = 1.25  # over the noise, for a bet that seeks out its worst cells
LEAST_REACH = 0.2  # in nats for each logit, for such a bet


class Trial:
    """Files are numbered within the trial. `numbers` are their tables' places in the line-up."""

    def __init__(self, numbers: list[int], tables: Sequence[ProbeTable], needed: float) -> None:
        self.numbers = numbers
        self.readings = [Replies(tables[number]) for number in numbers]
        self.log_against = [0.0] * len(numbers)
        self.needed = needed
        self.recheck_passed: bool | None = None

    @cached_property
    def standing(self) -> Standing:
        return Standing(self.readings)

    @cached_property
    def excuse(self) -> Excuse | None:
        """A recheck comes only once none is left, and a cache would give it other replies."""
        if self.recheck_passed is not None:
            return None
        return best_excuse(self.readings, self.standing, self.survivors)

    @property
    def draws(self) -> int:
        return self.readings[0].total

    @property
    def survivors(self) -> list[int]:
        return [file for file, evidence in enumerate(self.log_against) if evidence < self.needed]

    @property
    def is_unlisted(self) -> bool:
        """Whether the host seems to serve none of the files, so that its replies guide the bets."""
        return self.standing.strays or self.standing.leader not in self.survivors

    @property
    def targets(self) -> list[int]:
        """The files that are still to be ruled out."""
        return [f for f in self.survivors if self.is_unlisted or not self.standing.is_twin(f)]

    @property
    def is_decided(self) -> bool:
        is_bet_out = not self.survivors or (self.standing.fits and not self.targets)
        return is_bet_out and (not self.excuse or self.excuse.is_upheld)

    @property
    def replaceable_system(self) -> str | None:
        """A template's own system prompt, if equal token counts could hide that it was replaced."""
        fitting = (one for one in self.readings if read_token_counts(one) is Counted.OUR_PROMPTS)
        return next(filter(None, (one.table.origin.default_system for one in fitting)), None)

    @property
    def needs_recheck(self) -> bool:
        return self.recheck_passed is None and self.replaceable_system is not None

    def add(self, probes: Sequence[int], answers: Sequence[Answer]) -> list[Draws]:
        draws = [replies.add(probes, answers) for replies in self.readings]
        for replies in self.readings:
            replies.learn_spacing()
        self._forget_standing()
        return draws

    def _forget_standing(self) -> None:
        self.__dict__.pop("standing", None)
        self.__dict__.pop("excuse", None)

    def allowance(self, file: int, places: Ints, freedom: int) -> float:
        """How far the file's errors may reach along a bet on these places of its sample, in nats.

        A bet that follows the leader's logits meets little of the noise. One that follows the
        replies can find all of it.
        """
        standing = self.standing
        noise = standing.noises[file]
        aligned = max(HEADROOM * noise, LEAST_REACH)
        if not self.is_unlisted:
            aligned = min(OWN_SHARE * noise**2 / max(standing.gap(file, places), 1e-9), aligned)
        return float(CHANCE * noise + aligned * np.sqrt(freedom))
