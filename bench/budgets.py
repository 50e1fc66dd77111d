"""Draws against the search's budget: PYTHONPATH=tests python bench/budgets.py FOLDER

Conversations are searched independently, so those of all the 135M owner's seeds in FOLDER are dealt
into pools of each size.
"""

import sys
from dataclasses import replace

import numpy as np

from calibration import ARITHMETIC
from calibration_tables import cell, table
from stage import Stage
from support import pools
from support.rehearsal import AUDITED_SETTINGS, Host
from thatsmine.probes.pool import ROUND

CONVERSATIONS, RUNS = (8, 16, 24, 32, 48), 30
CASES = [(host, kind) for host in ("135m:Q4_K_M", "360m") for kind in ("defaults", "greedy")]


class Joined:
    """One host on the prompts of several stages."""

    def __init__(self, weights, settings, rng):
        self._hosts = [Host(own, settings, rng, ARITHMETIC, False) for own in weights]
        self._host_of = {text: host for host in self._hosts for text in host.weights.texts}

    @property
    def draws(self):
        return sum(host.draws for host in self._hosts)

    def serve(self, ask, count):
        return self._host_of[ask.content].serve(ask, count)


def audit(stages, weights, conversations, kind, rng):
    found = [choice for stage in stages for choice in stage.pool.choices.values()]
    dealt = rng.permutation(len(found) // ROUND)[:conversations]
    choices = [choice for at in dealt for choice in found[at * ROUND : (at + 1) * ROUND]]
    pool = replace(stages[0].pool, choices=dict(enumerate(choices)), size=len(choices))
    host = Joined(weights, AUDITED_SETTINGS[kind](rng), rng)
    ledger = pools.audited([stages[0].tables[0], pool], host)
    return {"verdict": pools.verdict_of(ledger), "draws": host.draws}


def row(stages, weights, size):
    yield size
    for host, kind in CASES:
        rngs = map(np.random.default_rng, range(RUNS))
        yield cell([audit(stages, weights[host], size, kind, rng) for rng in rngs])


if __name__ == "__main__":
    stages = [stage for stage in Stage.all_in(sys.argv[1]) if stage.owner == "135m"]
    weights = {host: [stage.weights(host) for stage in stages] for host, _ in CASES}
    header = ["Conversations", *map(", ".join, CASES)]
    table(header, (list(row(stages, weights, size)) for size in CONVERSATIONS))
