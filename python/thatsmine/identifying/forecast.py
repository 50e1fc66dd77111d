"""What an identification would cost, found by rehearsing it on each file's own logits."""

from collections import Counter
from collections.abc import Sequence

import msgspec
import numpy as np

from thatsmine.identifying.ledger import LineupLedger
from thatsmine.identifying.planning import plan
from thatsmine.identifying.standing import STRANGERS_ERROR
from thatsmine.probes.table import ProbeTable
from thatsmine.simulate.understudy import MOST_REHEARSED, REHEARSALS, Understudy, rehearse

HOST_NOISE = 0.8  # a usual host's share of the noise that a file is allowed


class Forecast(msgspec.Struct, frozen=True, kw_only=True):
    """Medians for a host that serves the file `name` under llama-server's default samplers.

    A request gives at least one draw, so there are at most as many requests as draws.
    """

    name: str
    draws: int
    input_tokens: int  # at one request a draw
    inseparable: tuple[str, ...]  # the other files that would be kept with it
    settles: bool  # whether `MOST_REHEARSED` would be enough


def forecast(tables: Sequence[ProbeTable], alpha: float) -> list[Forecast]:
    """A forecast for each file. Files with other probes are taken for unrelated models."""
    rng = np.random.default_rng(0)
    return [_forecast(tables, served, alpha, rng) for served in tables]


def _forecast(
    tables: Sequence[ProbeTable], served: ProbeTable, alpha: float, rng: np.random.Generator
) -> Forecast:
    costs, kept = [], Counter[str]()
    for _ in range(REHEARSALS):
        ledger = LineupLedger(tables, alpha)
        hosts = {first: _understudy(tables[first], served, rng) for first in ledger.trials}
        costs.append(rehearse(ledger, plan(ledger, rng), hosts, MOST_REHEARSED))
        for trial in ledger.trials.values():
            kept.update(tables[trial.numbers[file]].origin.name for file in trial.survivors)
    name, cost = served.origin.name, sorted(costs)[REHEARSALS // 2]
    return Forecast(
        name=name,
        draws=cost.draws,
        input_tokens=cost.input_tokens,
        inseparable=tuple(n for n, times in kept.items() if n != name and 2 * times > REHEARSALS),
        settles=cost.draws < MOST_REHEARSED,
    )


def _understudy(asked: ProbeTable, served: ProbeTable, rng: np.random.Generator) -> Understudy:
    """A host that serves the file of `served`, and is asked the probes of `asked`."""
    table, error = served, HOST_NOISE * served.rounding.error
    if asked.texts != served.texts:  # the served file was never run on these probes
        table, error = asked, STRANGERS_ERROR
    errors = error * rng.standard_normal(table.owner.shape, np.float32)
    return Understudy(table.owner + errors, table.shown, rng)
