"""What an identification would cost, found by rehearsing it on each file's own logits."""

import statistics
from collections.abc import Sequence

import msgspec
import numpy as np

from thatsmine.draws import Answer
from thatsmine.identifying.ledger import LineupLedger
from thatsmine.identifying.planning import plan
from thatsmine.identifying.standing import STRANGERS_ERROR
from thatsmine.probes.table import ProbeTable
from thatsmine.simulate.sampling import Sampler
from thatsmine.simulate.settings import LLAMA_SERVER_DEFAULTS

REHEARSALS = 5
MOST_DRAWS = 10_000
HOST_NOISE = 0.8  # a usual host's share of the noise that a file is allowed


class Forecast(msgspec.Struct, frozen=True, kw_only=True):
    """Medians for a host that serves the file `name` under llama-server's default samplers.

    A request gives at least one draw, so there are at most as many requests as draws.
    """

    name: str
    draws: int
    input_tokens: int  # at one request a draw
    inseparable: tuple[str, ...]  # the other files that would be kept with it
    settles: bool  # whether `MOST_DRAWS` would be enough


def forecast(tables: Sequence[ProbeTable], alpha: float) -> list[Forecast]:
    """A forecast for each file. Files with other probes are taken for unrelated models."""
    rng = np.random.default_rng(0)
    found = []
    for number, table in enumerate(tables):
        ledgers = [_rehearsed(tables, table, alpha, rng) for _ in range(REHEARSALS)]
        draws = statistics.median(sum(t.draws for t in one.trials.values()) for one in ledgers)
        kept = np.mean([_kept(ledger) for ledger in ledgers], axis=0) > 0.5
        found.append(
            Forecast(
                name=table.origin.name,
                draws=int(draws),
                input_tokens=round(draws * float(table.prompt_tokens.mean())),
                inseparable=tuple(
                    tables[n].origin.name for n in np.flatnonzero(kept).tolist() if n != number
                ),
                settles=draws < MOST_DRAWS,
            )
        )
    return found


def _kept(ledger: LineupLedger) -> list[bool]:
    places = map(ledger.place_of, range(len(ledger.tables)))
    return [file in trial.survivors for trial, file in places]


def _rehearsed(
    tables: Sequence[ProbeTable], served: ProbeTable, alpha: float, rng: np.random.Generator
) -> LineupLedger:
    ledger, left = LineupLedger(tables, alpha), MOST_DRAWS
    hosts = {first: _Host(tables[first], served, rng) for first in ledger.trials}
    for step in plan(ledger, rng):
        answers = []
        for probe, count in zip(step.probes, step.counts, strict=True):
            answers.append(hosts[step.table].answer(probe, min(count, left)))
            left -= len(answers[-1].texts)
        ledger.settle(step, answers)
    return ledger


class _Host:
    """It serves the file of `served`, and is asked the probes of `asked`."""

    def __init__(self, asked: ProbeTable, served: ProbeTable, rng: np.random.Generator) -> None:
        if asked.texts == served.texts:
            table, error = served, HOST_NOISE * served.rounding.error
        else:  # the served file was never run on these probes
            table, error = asked, STRANGERS_ERROR
        self._logits = table.owner + error * rng.standard_normal(table.owner.shape, np.float32)
        self._shown = table.shown
        self._sampler = Sampler(LLAMA_SERVER_DEFAULTS, [text.encode() for text in table.shown])
        self._rng = rng

    def answer(self, probe: int, count: int) -> Answer:
        columns, shares = self._sampler.distribution(self._logits[probe])
        drawn = self._rng.choice(columns, count, p=shares)
        return Answer(tuple(self._shown[column] or None for column in drawn))
