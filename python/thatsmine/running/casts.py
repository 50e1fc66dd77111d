"""The hosts that a dry run rehearses against."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from thatsmine.arrays import Floats
from thatsmine.auditing.wording import REFERENCES
from thatsmine.identifying.standing import STRANGERS_ERROR
from thatsmine.probes.pool import Pool, Table, logprobs_of
from thatsmine.probes.table import ProbeTable

HOST_NOISE = 0.8  # a usual host's share of the noise that a line-up's file is allowed
# On the owner's probes and twins, as docs/calibration.md measures them.
FOUR_BIT_ERROR = 0.6  # nats in a word's logit
STRANGERS_TASTE = 1.5  # nats; it is what the control's cannot show, since probes avoid that
STRANGERS_SHARE = 0.15  # of the owner's taste


class Part(NamedTuple):
    """How a host answers the prompts of one table."""

    logits: Floats
    shown: Callable[[int], Sequence[str]]  # for a row, the text of each column
    error: float = 0.0  # of each logit, drawn anew for each rehearsal


Cast = dict[str, list[Part]]
"""For each thing that a host might serve, its part on each table."""


def cast_of(tables: Sequence[Table]) -> Cast:
    logit_tables = [table for table in tables if isinstance(table, ProbeTable)]
    pool = tables[-1]
    return _of_audit(logit_tables[0], pool) if isinstance(pool, Pool) else _of_lineup(logit_tables)


def _of_audit(settings: ProbeTable, pool: Pool) -> Cast:
    """The model, a copy, an innocent host and each rival."""
    choices = list(pool.choices.values())
    by_model = logprobs_of(choices)
    owner, control = by_model[0], by_model[2]

    def parts(logprobs: Floats, error: float = 0.0, chooses_as: Floats | None = None) -> list[Part]:
        """A last column stands for every reply that is no word of the list."""
        chosen = np.logaddexp.reduce(logprobs if chooses_as is None else chooses_as, 1)[:, None]
        words = logprobs - np.logaddexp.reduce(logprobs, 1)[:, None] + chosen
        logits = np.hstack([words, np.log1p(-np.minimum(np.exp(chosen), 0.999)) - 1])
        own = Part(logits, lambda row: (*choices[row].words, ""), error)
        return [Part(settings.owner, lambda row: settings.shown), own]

    is_twin = np.array([[choice.twin] for choice in choices])
    stranger = np.where(is_twin, control, STRANGERS_SHARE * owner)
    cast = {
        pool.origin.name: parts(owner),
        "a 4-bit copy": parts(owner, FOUR_BIT_ERROR),
        "another model": parts(stranger, STRANGERS_TASTE, chooses_as=owner),
    }
    for model, logprobs in zip(pool.models, by_model, strict=True):
        if model.role == "rival":
            cast[REFERENCES["rival"].format(model.name)] = parts(logprobs)
    return cast


def _of_lineup(tables: Sequence[ProbeTable]) -> Cast:
    def part(served: ProbeTable, asked: ProbeTable) -> Part:
        if asked.texts != served.texts:  # it was never run on these probes, so call it unrelated
            return Part(asked.owner, lambda row: asked.shown, STRANGERS_ERROR)
        return Part(served.owner, lambda row: served.shown, HOST_NOISE * served.rounding.error)

    return {served.origin.name: [part(served, asked) for asked in tables] for served in tables}
