"""Hosts made of a table's own logits, against which a planner can rehearse with nothing sent."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thatsmine.arrays import Floats
from thatsmine.draws import Answer
from thatsmine.procedure import Ledger, Planner
from thatsmine.simulate.sampling import Sampler
from thatsmine.simulate.settings import LLAMA_SERVER_DEFAULTS


class Understudy:
    """It samples a row of `logits` as llama-server does by default.

    `shown` names the columns, and `error` is the size of a fixed, random error in each logit.
    """

    def __init__(
        self, logits: Floats, shown: Sequence[str], error: float, rng: np.random.Generator
    ) -> None:
        if error:
            logits = logits + error * rng.standard_normal(logits.shape, np.float32)
        self._logits, self._shown, self._rng = logits, shown, rng
        self._sampler = Sampler(LLAMA_SERVER_DEFAULTS, [text.encode() for text in shown])

    def answer(self, probe: int, count: int) -> Answer:
        columns, shares = self._sampler.distribution(self._logits[probe])
        drawn = self._rng.choice(columns, count, p=shares)
        return Answer(tuple(self._shown[column] or None for column in drawn))


class Cost(NamedTuple):
    draws: int
    input_tokens: int  # at one request a draw


def rehearse(
    ledger: Ledger, planner: Planner, hosts: Sequence[Understudy], most_draws: int
) -> Cost:
    """Settle every step of `planner`. `hosts` has one for each table."""
    draws = tokens = 0
    for step in planner:
        answers = []
        for probe, wanted in zip(step.probes, step.counts, strict=True):
            count = min(wanted, most_draws - draws)
            answers.append(hosts[step.table].answer(probe, count))
            draws += count
            tokens += count * int(ledger.tables[step.table].prompt_tokens[probe])
        ledger.settle(step, answers)
    return Cost(draws, tokens)
