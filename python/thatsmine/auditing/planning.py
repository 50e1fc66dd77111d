"""The steps of an audit. The ledger orders the probes; this finds more, and plans the estimates."""

import math

from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.logprobs import rows_to_read
from thatsmine.auditing.outcome import Ending
from thatsmine.auditing.steps import FIRST_POOL, SETTINGS_TABLE, Measure, Read
from thatsmine.evidence import host_checks
from thatsmine.evidence.estimates import estimate
from thatsmine.evidence.thermometer import thermometer_probes
from thatsmine.procedure import MoreProbes, Planner

FURTHER_SEARCHES = 2  # in one sitting; each takes as long as the first did
MEASURING_ROUNDS = 4


def decide(ledger: AuditLedger, more: MoreProbes | None = None) -> Planner:
    """Steps until the ledger has an ending, a round comes back short, or the probes run out."""
    searches = 0
    while not ledger.is_settled:
        if step := ledger.due():
            yield step
            if ledger.cut_short:
                return
        elif more and searches < FURTHER_SEARCHES:
            searches += 1
            choices = (choice for pool in ledger.pools.values() for choice in pool.choices.values())
            if not (
                pool := more([choice.words[choice.aim] for choice in choices if not choice.twin])
            ):
                return
            ledger.use(len(ledger.tables), pool)
        else:
            return


def read_logprobs(ledger: AuditLedger) -> Planner:
    if not ledger.is_settled:
        rows = rows_to_read(ledger.pools[FIRST_POOL])
        yield Read(table=FIRST_POOL, probes=rows, counts=[1] * len(rows))


def measure(ledger: AuditLedger, draws: int) -> Planner:
    """After a match, rounds of about `draws` until the temperature is bounded."""
    replies = ledger.measured
    while (
        ledger.ending is Ending.KEEPS_MOST
        and not (ledger.cut_short or ledger.is_constant or host_checks.is_constant(replies))
        and replies.total < MEASURING_ROUNDS * draws
        and not estimate(replies).temperature
    ):
        probes = thermometer_probes(replies).tolist()
        counts = [math.ceil(draws / len(probes))] * len(probes)
        yield Measure(table=SETTINGS_TABLE, probes=probes, counts=counts)
