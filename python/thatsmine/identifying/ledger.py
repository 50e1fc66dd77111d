"""Everything that an identification rests on. It chooses nothing, and never touches a network."""

from collections.abc import Iterable, Sequence

import numpy as np

from thatsmine.draws import Answer, Ask
from thatsmine.evidence.refutation import SLACK, Contrast, check_poisson_counts, checked_places
from thatsmine.identifying.judging import judge
from thatsmine.identifying.outcome import Ending
from thatsmine.identifying.rechecking import passes_recheck, recheck_of
from thatsmine.identifying.steps import Bet, LineupStep, Refute
from thatsmine.identifying.trial import Trial
from thatsmine.offsets import Offsets
from thatsmine.probes.pool import Table
from thatsmine.probes.table import ProbeTable
from thatsmine.procedure import Step, UnsoundStep
from thatsmine.verdict.ledger import BettingLedger
from thatsmine.verdict.steps import Extend, Recheck


class LineupLedger(BettingLedger[Ending]):
    """One table for each file, from `prepare_lineup` or `as_candidate`, and one e-process each."""

    step_types = LineupStep

    def __init__(self, tables: Sequence[ProbeTable], alpha: float) -> None:
        super().__init__(tables, alpha)
        sharing: dict[tuple[str, ...], list[int]] = {}
        for number, table in enumerate(tables):
            sharing.setdefault(table.texts, []).append(number)
        self.trials = {own[0]: Trial(own, tables, self.log_threshold) for own in sharing.values()}

    def log_evidence(self) -> dict[str, float]:
        return {
            f"not {self.tables[number].origin.name}": evidence
            for trial in self.trials.values()
            for number, evidence in zip(trial.numbers, trial.log_against, strict=True)
        }

    def place_of(self, table: int) -> tuple[Trial, int]:
        """The trial of a table, and its file's number there."""
        trial = next(trial for trial in self.trials.values() if table in trial.numbers)
        return trial, trial.numbers.index(table)

    def use(self, index: int, table: Table) -> None:
        raise UnsoundStep("a line-up's tables are fixed")

    def rows_read(self, step: LineupStep) -> Iterable[tuple[int, int]]:
        return [(number, probe) for number in self._trial_of(step).numbers for probe in step.probes]

    def asks(self, step: Step) -> list[Ask]:
        asks = super().asks(step)
        if isinstance(step, Recheck):
            system = self._trial_of(step).replaceable_system
            return [Ask(ask.content, ask.count, system) for ask in asks]
        return asks

    def recheck_due(self) -> Recheck | None:
        """The step that must come next, once every file has been bet out with no excuse."""
        if any(trial.survivors or trial.excuse for trial in self.trials.values()):
            return None
        return next((recheck_of(one) for one in self.trials.values() if one.needs_recheck), None)

    def settle(self, step: LineupStep, answers: Sequence[Answer]) -> None:
        trial = self._trial_of(step)
        self._check(step, answers)
        # The bets are built before their draws are taken in, so that they cannot depend on them.
        contrasts = _checked_bets(trial, step) if isinstance(step, Refute) else {}
        earlier = trial.readings[0].in_order() if isinstance(step, Recheck) else None
        draws = trial.add(step.probes, answers)
        cut_short = len(draws[0].probes) < sum(step.counts)
        if not cut_short:
            if isinstance(step, Extend):
                for file, (contrast, window) in self._open_bets.items():
                    trial.log_against[file] += contrast.log_payoff(window, draws[file], step.seed)
            elif earlier is not None:
                trial.recheck_passed = passes_recheck(trial.readings[0], earlier, draws[0])
            self._open_table = step.table
            self._open_bets = {file: (bet, draws[file]) for file, bet in contrasts.items()}
        if cut_short or not contrasts:
            self.ending = judge(list(self.trials.values()), cut_short)

    def _trial_of(self, step: Step) -> Trial:
        if step.table not in self.trials:
            raise UnsoundStep("it does not name the first of the files that share its probes")
        return self.trials[step.table]

    def _check(self, step: LineupStep, answers: Sequence[Answer]) -> None:
        if self.is_settled:
            raise UnsoundStep("it comes after the end of the run")
        self._check_round(step, answers)


def _checked_bets(trial: Trial, step: Refute) -> dict[int, Contrast]:
    open_to_bets = {trial.numbers[file]: file for file in trial.survivors}
    contrasts = {}
    for bet in step.bets:
        if (file := open_to_bets.pop(bet.table, None)) is None:
            raise UnsoundStep("it bets twice on one file, or on one that is not in question")
        contrasts[file] = _checked_bet(trial, file, bet, step.window)
        check_poisson_counts(step, contrasts[file])
    return contrasts


def _checked_bet(trial: Trial, file: int, bet: Bet, window: float) -> Contrast:
    seen, replies = trial.standing.samples[file].cells, trial.readings[file]
    places, exponents = checked_places(bet.contrast, seen), np.array(bet.contrast.exponents)
    cells, length = seen.where(places), float(np.linalg.norm(exponents))
    freedom = Offsets(cells.probes, cells.symbols, np.ones(len(places))).freedom
    sums = np.append(np.bincount(cells.probes, exponents), np.bincount(cells.symbols, exponents))
    if not (freedom and window > 0 and np.abs(sums).max() <= SLACK**2 * length):
        raise UnsoundStep("a bias could win its bet")
    logits = replies.table.owner[cells.probes, replies.columns[cells.symbols]]
    if not exponents @ logits + (trial.allowance(file, places, freedom) - SLACK) * length <= 0:
        raise UnsoundStep("the file itself could win its bet")
    return Contrast(cells, exponents, window)
