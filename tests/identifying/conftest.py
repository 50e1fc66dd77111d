import numpy as np
import pytest

from support.rehearsal import rehearse
from thatsmine.identifying.ledger import LineupLedger
from thatsmine.identifying.planning import plan
from thatsmine.identifying.summary import summarize
from thatsmine.procedure import HostFacts


@pytest.fixture(scope="session")
def identify():
    def run(tables, host, seed=0, max_draws=50_000):
        ledger = LineupLedger(tables, 0.001)
        rehearse(ledger, plan(ledger, np.random.default_rng(seed)), host, max_draws)
        return summarize(ledger, HostFacts(draws=host.draws, requests=host.draws))

    return run
