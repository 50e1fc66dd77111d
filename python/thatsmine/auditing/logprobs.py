"""What a host's own logprobs say. They are not sampled, so no α applies, and they can be forged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thatsmine.auditing.outcome import Ending
from thatsmine.draws import Answer
from thatsmine.probes.pool import WORDS, Choice, Pool, margins_of

# Two probes for each place, so that a taste for a place cancels, and a twin. That leaves one of
# ten requests to learn what the host accepts.
READ = [False] * 2 * WORDS + [True]
DEEPEST = 5.0  # nats below a list's best word; a reply lists only its likeliest tokens
LEAST_SPREAD = 0.05  # nats; values flatter than this are placeholders
# Bounds on the host's lead as a share of the owner's, which docs/calibration.md supports.
AGREES, DIFFERS, FOLLOWS_TWIN = 0.75, 0.35, 0.3


@dataclass(frozen=True)
class Reading:
    """The aims' lead over their lists, as a share of the owner's. None if too few were listed."""

    probes: float | None = None
    twin: float | None = None

    @property
    def ending(self) -> Ending:
        if self.probes is None:
            return Ending.LOGPROBS_UNCLEAR
        if self.probes >= AGREES:
            return Ending.LOGPROBS_AGREE
        differs = self.probes <= DIFFERS and (self.twin or 0) >= FOLLOWS_TWIN
        return Ending.LOGPROBS_DIFFER if differs else Ending.LOGPROBS_UNCLEAR


def rows_to_read(pool: Pool) -> list[int]:
    """Probes that both of the owner's files hit and the others miss, and a twin that all hit."""
    choices = list(pool.choices.values())
    owner, copy, *others = np.minimum(margins_of(choices), DEEPEST)
    shared = np.max(others, axis=0)
    probes, twins = np.argsort(shared / 2 - np.minimum(owner, copy)), np.argsort(-owner - shared)
    at_places = (
        [row for row in probes.tolist() if not choices[row].twin and choices[row].aim == place]
        for place in range(WORDS)
    )
    twin = next(row for row in twins.tolist() if choices[row].twin)
    return [*(row for rows in at_places for row in rows[:2]), twin]


def read(choices: Sequence[Choice], answers: Sequence[Answer]) -> Reading:
    leads: dict[bool, list[tuple[float, float]]] = {False: [], True: []}
    for choice, answer in zip(choices, answers, strict=True):
        if listed := _of_words(choice, answer.logprobs or {}):
            leads[choice.twin].append((_lead(choice, listed), _lead(choice, choice.logprobs[0])))

    def share(twins: bool, fewest: int) -> float | None:
        if len(leads[twins]) < fewest:
            return None
        host, owner = np.mean(leads[twins], axis=0)
        return float(host / max(owner, LEAST_SPREAD))

    return Reading(share(False, READ.count(False) - 1), share(True, 1))


def _of_words(choice: Choice, listed: dict[str, float]) -> list[float] | None:
    """A word that is not listed is at most as likely as the last token that is."""
    values, places = list(listed.values()), [choice.chosen(text) for text in listed]
    if set(places) <= {None} or np.ptp(values) < LEAST_SPREAD:
        return None
    of_words = ([v for v, at in zip(values, places, strict=True) if at == w] for w in range(WORDS))
    return [float(np.logaddexp.reduce(own or [min(values)])) for own in of_words]


def _lead(choice: Choice, logprobs: Sequence[float]) -> float:
    shallow = np.maximum(logprobs, max(logprobs) - DEEPEST)
    return float(shallow[choice.aim] - shallow.mean())
