"""Our own audit in bench/comparison.py."""

import numpy as np

from comparison_trials import ALPHA, FILES, MOST_DRAWS, OWNER, UNDECIDED
from stage import Stage
from support import pools

SEED = 1
BUDGETS = np.geomspace(16, MOST_DRAWS, 89).round().astype(int).tolist()  # eight to a doubling


def audits(folder, trials):
    """An audit stops by itself, so one run shows what any budget would have given."""
    stage = Stage(folder, OWNER, SEED)
    hosts = {label: stage.weights(":".join(file)) for label, file in FILES.items()}
    for trial in trials:
        host, _ = trial.set_up(hosts)
        verdict = pools.verdict_of(pools.audited(stage.tables, host, ALPHA))
        mark = trial.mark(verdict == "match") if verdict in ("match", "different") else UNDECIDED
        yield {budget: mark if host.draws <= budget else UNDECIDED for budget in BUDGETS}
