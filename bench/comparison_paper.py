"""The paper's Naive Methods in bench/comparison.py.

The contexts, pilot and shares are those of `paper.run_method`. Each budget is then a test of its
own at the whole of α, which is more powerful than `run_method`'s rule for stopping.
"""

import asyncio
from contextlib import suppress
from functools import cache

from comparison_trials import ALPHA, MOST_DRAWS, OWNER, UNDECIDED, load_requests
from support import models
from thatsmine.model import Model
from thatsmine.paper import Owner, Rule, Sample, choosing
from thatsmine.paper.allocation import best_plan
from thatsmine.paper.decision import look_at
from thatsmine.paper.pipeline import PILOT_SHARE, PRIOR_LAWS
from thatsmine.paper.priors import pilot_prior
from thatsmine.paper.statistic import Undefined, watched_by

BUDGETS = [MOST_DRAWS >> halvings for halvings in range(7, -1, -1)]


class _Suspect:
    def __init__(self, host):
        self._host = host

    async def draw(self, asks):
        return [self._host.answer(ask.prompt, ask.count) for ask in asks]


def naive(folder, trials, method):
    hosts = load_requests(folder)
    with Model(models.path(OWNER)) as model:
        owner = Owner(model)
        owner.usable = cache(owner.usable)  # every trial asks about the same contexts
        for trial in trials:
            yield asyncio.run(_marks(method, owner, hosts, trial))


async def _marks(method, owner, hosts, trial):
    host, rng = trial.set_up(hosts)
    suspect, marks = _Suspect(host), dict.fromkeys(BUDGETS, UNDECIDED)
    try:
        plan = await _plan(method, owner, suspect, hosts[trial.host].texts, rng)
    except Undefined:
        return marks
    sample, pilot_draws = Sample(watched_by(plan.statistic.contrasts)), host.draws
    for budget in BUDGETS:
        left = budget - pilot_draws
        await sample.grow(suspect, {key: int(left * share) for key, share in plan.shares.items()})
        with suppress(Undefined):
            marks[budget] = trial.mark(not look_at(plan.statistic, sample, Rule(ALPHA)).rejects)
    return marks


async def _plan(method, owner, suspect, contexts, rng):
    most = int(MOST_DRAWS * PILOT_SHARE)
    candidates, pilot = await choosing.pilot_candidates(method, owner, suspect, contexts, most)
    watched = watched_by(c for candidate in candidates for c in candidate.contrasts)
    prior = pilot_prior(pilot)
    return best_plan(candidates, [prior(watched, rng) for _ in range(PRIOR_LAWS)])
