"""When an identification ends, and how."""

from collections.abc import Sequence

import numpy as np

from thatsmine.evidence import host_checks, pools
from thatsmine.evidence.replies import Replies
from thatsmine.evidence.token_counts import Counted, read_token_counts
from thatsmine.identifying.fitting import busiest_cells
from thatsmine.identifying.outcome import Ending
from thatsmine.identifying.trial import Trial

PATIENCE = 500  # draws of each trial before a host is given up on as constant or prompted
LONG_RUN = 2000  # and before it is given up on as unsteady
FEWEST_DRAWS = 100  # fewer can agree by chance, and come before any bet
FEWEST_COUNTS = 3  # in a cell, for its rounds to be compared


def judge(trials: Sequence[Trial], cut_short: bool) -> Ending | None:
    readings = [trial.readings[0] for trial in trials if trial.draws]
    if readings and all(map(host_checks.is_silent, readings)):
        return Ending.NO_TOKENS
    if host_checks.has_several_backends(readings):
        return Ending.SEVERAL_BACKENDS
    if any(trial.recheck_passed is False for trial in trials):
        return Ending.OTHER_PROMPT
    if len(readings) < len(trials) and not cut_short:
        return None
    decided = all(trial.is_decided for trial in trials)
    over, draws = decided or cut_short, sum(trial.draws for trial in trials) / len(trials)
    if not over and draws < PATIENCE:
        return None
    if _has_unexplained_prompt(trials, over):
        return Ending.OTHER_PROMPT
    is_sampled = sum(trial.draws for trial in trials) >= FEWEST_DRAWS
    if is_sampled and all(map(host_checks.is_constant, readings)):
        return Ending.CONSTANT
    if (over or draws >= LONG_RUN) and not all(map(_is_steady, readings)):
        return Ending.UNSTEADY
    if over and any(trial.excuse for trial in trials):
        return Ending.UNUSUAL_HOST
    if not decided:
        return Ending.OUT_OF_DRAWS if cut_short else None
    survivors = sum(len(trial.survivors) for trial in trials)
    if not survivors and any(trial.needs_recheck for trial in trials):
        return Ending.UNCHECKED if cut_short else None
    return (Ending.NONE, Ending.IDENTIFIED, Ending.INSEPARABLE)[min(survivors, 2)]


def token_counts(trials: Sequence[Trial]) -> set[Counted]:
    """What the host's counts of prompt tokens say, as read for each file."""
    return {read_token_counts(replies) for trial in trials for replies in trial.readings}


def _has_unexplained_prompt(trials: Sequence[Trial], over: bool) -> bool:
    """Templates differ, so one file's counts can explain another's gap, if that file is served."""
    if Counted.OTHER_PROMPTS not in token_counts(trials):
        return False
    return not any(
        read_token_counts(trial.readings[file]) is Counted.OUR_PROMPTS
        for trial in trials
        if trial.is_decided or not over
        for file in trial.survivors
    )


def _is_steady(replies: Replies) -> bool:
    if pools.is_pooled(replies):
        return False
    cells = busiest_cells(replies)
    asked = np.concatenate([np.unique(draws.probes) for draws in replies.rounds])
    cells = cells.where((np.bincount(asked)[cells.probes] > 1) & (cells.counts >= FEWEST_COUNTS))
    if not len((cells := cells.on_cycles()).probes):
        return True
    return host_checks.is_steady(replies.rounds, cells) and not host_checks.has_drifted(replies)
