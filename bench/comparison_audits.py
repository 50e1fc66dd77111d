"""Our own audit in bench/comparison.py, on searched probes or on random ones."""

import random

import numpy as np

from comparison_trials import ALPHA, FILES, MOST_DRAWS, OWNER, UNDECIDED, kept
from stage import load_stage
from support import models
from support.rehearsal import rehearse_audit, weights_on
from thatsmine.model import Model
from thatsmine.model.rendering import USUAL
from thatsmine.probes import search
from thatsmine.probes.tabulating import Tabulator
from thatsmine.probes.renderings import effective
from thatsmine.probes.voice import Voice

BUDGETS = np.geomspace(16, MOST_DRAWS, 89).round().astype(int).tolist()  # eight to a doubling


def searched(folder, trials, seed, rival=False):
    return _audits(*load_stage(folder, OWNER, seed, rival=rival, only=FILES), trials)


def unsearched(folder, trials):
    return _audits(*kept(folder / "unsearched.pickle", _unsearched_stage), trials)


def _audits(tables, hosts, trials):
    """An audit stops by itself, so one run shows what any budget would have given."""
    for trial in trials:
        host, rng = trial.set_up(hosts)
        verdict = rehearse_audit(tables, host, rng, ALPHA, MOST_DRAWS).ending.verdict
        mark = UNDECIDED if verdict == "inconclusive" else trial.mark(verdict == "match")
        yield {budget: mark if host.draws <= budget else UNDECIDED for budget in BUDGETS}


def _unsearched_stage():
    with Model(models.path(OWNER)) as owner:
        voice = Voice(owner, "chat", effective(owner, "chat", USUAL))
        probes = list(_random_probes(random.Random(0)))
        tables = [Tabulator(voice, probes, [], lambda share: None).table()]
        return tables, {label: weights_on(tables, owner, *file) for label, file in FILES.items()}


def _random_probes(rng):
    """As many as a search gives, and as long, but each step keeps its first candidate."""
    for family, request in enumerate(search.choose_requests(rng, ())):
        for pieces in search.PLAIN_PIECES:
            yield search.Probe(family, request, search.grown("", rng, pieces), searched=False)
        tail = ""
        for step in range(search.STEPS):
            tail = search.grown(tail, rng, search.PIECES_PER_STEP)
            if step >= search.STEPS - search.KEPT_STEPS:
                yield search.Probe(family, request, tail, searched=True)
