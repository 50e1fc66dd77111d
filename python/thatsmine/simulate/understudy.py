"""Hosts made of a table's own logits, against which a planner can rehearse with nothing sent."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from thatsmine.arrays import Floats
from thatsmine.draws import Answer
from thatsmine.probes.pool import Pool, Table
from thatsmine.procedure import Ledger, Planner
from thatsmine.simulate.sampling import Sampler
from thatsmine.simulate.settings import LLAMA_SERVER_DEFAULTS


class Understudy:
    """It samples a row of `logits` as llama-server does by default.

    `shown` gives a row's texts, and `error` is the size of a fixed, random error in each logit.
    """

    def __init__(
        self,
        logits: Floats,
        shown: Callable[[int], Sequence[str]],
        error: float,
        rng: np.random.Generator,
    ) -> None:
        if error:
            logits = logits + error * rng.standard_normal(logits.shape, np.float32)
        self._logits, self._shown, self._rng = logits, shown, rng
        self._sampler = Sampler(LLAMA_SERVER_DEFAULTS, [text.encode() for text in shown(0)])

    def answer(self, probe: int, count: int) -> Answer:
        columns, shares = self._sampler.distribution(self._logits[probe])
        drawn, shown = self._rng.choice(columns, count, p=shares), self._shown(probe)
        return Answer(tuple(shown[column] or None for column in drawn))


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
            tokens += count * _prompt_tokens(ledger.tables[step.table], probe)
        ledger.settle(step, answers)
    return Cost(draws, tokens)


def _prompt_tokens(table: Table, row: int) -> int:
    if isinstance(table, Pool):
        return table.choices[row].prompt_tokens
    return int(table.prompt_tokens[row])
