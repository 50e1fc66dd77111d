"""What an identification asks next. A poor choice costs draws, and never weakens an error bound."""

from collections.abc import Iterator

import numpy as np

from thatsmine.arrays import Ints
from thatsmine.evidence import pools
from thatsmine.identifying.bends import CACHE
from thatsmine.identifying.bets import choose_round
from thatsmine.identifying.ledger import LineupLedger
from thatsmine.identifying.scouting import promising_probes
from thatsmine.identifying.steps import LineupStep, Refute
from thatsmine.identifying.trial import Trial
from thatsmine.verdict.planning import finish_open_bets, poisson_draws
from thatsmine.verdict.steps import Scout

FIRST_PROBES = 14
SCOUTING_DRAWS = 10
COMPARED_PROBES = 8
NEW_PROBES = 3  # scouted before each round of bets
FIRST_BETS = 300  # the most draws in a round of bets, until the run is long
GROWTH = 0.7  # from then on, as a share of the draws so far
FITTING_PROBES = 16
FITTING_GROWTH = 0.15
DEEP_PROBES = 4
DEEP_GROWTH = 0.25
SIZE = 600  # the draws of a usual run. A longer one resolves smaller gaps, on more probes.


def plan(ledger: LineupLedger, rng: np.random.Generator) -> Iterator[LineupStep]:
    """Steps until the ledger has an ending."""
    rounds = _rounds(ledger, rng)
    while not ledger.is_settled:
        yield ledger.recheck_due() or next(rounds)


def _rounds(ledger: LineupLedger, rng: np.random.Generator) -> Iterator[LineupStep]:
    yield from finish_open_bets(ledger, rng)
    for trial in ledger.trials.values():
        if not trial.draws:
            yield _scout(trial, _first_probes(trial), SCOUTING_DRAWS)
    while True:
        trial = min((t for t in ledger.trials.values() if not t.is_decided), key=lambda t: t.draws)
        if trial.targets and len(probes := _probes_to_scout(trial)):
            yield _scout(trial, probes, _scouting_draws(trial))
        if chosen := choose_round(trial, max(FIRST_BETS, GROWTH * trial.draws)):
            named = np.unique([probe for bet in chosen.bets for probe in bet.contrast.probes])
            asked, counts = poisson_draws(named, chosen.window, rng)
            yield Refute(
                table=trial.numbers[0],
                probes=asked,
                counts=counts,
                window=chosen.window,
                bets=chosen.bets,
            )
            yield from finish_open_bets(ledger, rng)
        elif not trial.is_decided:
            yield _look_deeper(trial) if _may_be_cached(trial) else _look_closer(trial)


def _first_probes(trial: Trial) -> Ints:
    return np.arange(min(FIRST_PROBES, len(trial.readings[0].table.texts)))


def _probes_to_scout(trial: Trial) -> Ints:
    probes = promising_probes(trial, _scaled(COMPARED_PROBES, trial))
    unseen = trial.readings[0].draws_of(probes) < _scouting_draws(trial)
    return probes[unseen][: max(NEW_PROBES, trial.draws // 150)]


def _look_closer(trial: Trial) -> Scout:
    """A file's fit shows soonest in many cells of moderate counts, so the least drawn go first."""
    probes = promising_probes(trial, _scaled(FITTING_PROBES, trial))
    probes = probes[np.argsort(trial.readings[0].draws_of(probes), kind="stable")]
    probes = probes[: (len(probes) + 1) // 2]
    return _scout(trial, probes, max(round(FITTING_GROWTH * trial.draws / len(probes)), 6))


def _may_be_cached(trial: Trial) -> bool:
    return not trial.survivors and trial.excuse is not None and trial.excuse.cause == CACHE


def _look_deeper(trial: Trial) -> Scout:
    """A pool of replies shows soonest in many draws of a few probes that give many tokens."""
    replies = trial.readings[0]
    cells, probes = replies.cells(), replies.most_drawn(pools.PROBES)
    tokens = (cells.probes == probes[:, None]).sum(axis=1)
    probes = probes[np.argsort(-tokens, kind="stable")[:DEEP_PROBES]]
    return _scout(trial, probes, round(DEEP_GROWTH * trial.draws / len(probes)))


def _scouting_draws(trial: Trial) -> int:
    return max(SCOUTING_DRAWS, trial.draws // 150)


def _scaled(count: int, trial: Trial) -> int:
    return round(count * float(max(trial.draws / SIZE, 1) ** 0.3))


def _scout(trial: Trial, probes: Ints, draws: int) -> Scout:
    return Scout(table=trial.numbers[0], probes=probes.tolist(), counts=[draws] * len(probes))
