"""The charts that a ledger yields. Any of them may be missing, where the replies are too few."""

from dataclasses import dataclass, field

import numpy as np

from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.result import AuditResult
from thatsmine.evidence.estimates import compare
from thatsmine.identifying.fitting import logits_at
from thatsmine.identifying.ledger import LineupLedger
from thatsmine.identifying.trial import Trial
from thatsmine.interval import Interval
from thatsmine.procedure import Ledger
from thatsmine.report.digest import Result
from thatsmine.report.odds import Scatter, pooled_chart, token_charts
from thatsmine.report.scale import DistanceScale, distance_scale

THIN = 1 / 6  # the variance of a median cell, above which single cells show mostly noise


@dataclass(frozen=True)
class Figures:
    pooled: list[Scatter] = field(default_factory=list)
    pooled_draws: int = 0
    by_token: list[Scatter] = field(default_factory=list)
    is_thin: bool = False
    scale: DistanceScale | None = None


def figures_of(result: Result, ledger: Ledger | None) -> Figures:
    if isinstance(ledger, AuditLedger) and isinstance(result, AuditResult):
        return _of_audit(result, ledger)
    if isinstance(ledger, LineupLedger):
        return Figures(by_token=[c for trial in ledger.trials.values() for c in _of_trial(trial)])
    return Figures()


def _of_audit(result: AuditResult, ledger: AuditLedger) -> Figures:
    tally, pooled, pooled_draws = ledger.tally, [], 0
    table, fit = tally.owner.table, tally.logprobs
    names = [table.origin.name, *(f"Rival {rival.origin.name}" for rival in ledger.tables[1:])]
    for name, agreement in zip(names, tally.agreements, strict=True):
        chart = pooled_chart(name, agreement.forecasts)
        # Forecasts adapt to any host and pooling hides scatter, so it would flatter a stranger.
        if chart and agreement.estimate > agreement.margin:
            pooled.append(chart)
            pooled_draws += agreement.forecasts.draws
    if not (compared := fit.comparison if fit else compare(tally.owner)):
        return Figures(pooled, pooled_draws)

    cut = compared.cells.probes, compared.cells.columns
    is_thin = bool(np.median(compared.variances) > THIN)
    rivals = {f"Rival {name}": logits[cut] for name, logits in table.rivals.items()}
    files = {table.origin.name: table.owner[cut]} | rivals
    controls = [logits[cut] for logits in (table.plain, table.bare, table.meaning)]
    by_token = [] if pooled and is_thin else token_charts(compared, files, controls)
    host, tolerance = result.distance, result.tolerance
    if fit:
        host, tolerance = Interval(fit.distance, fit.distance, fit.distance), fit.tolerance
    scale = distance_scale(table, compared, host, tolerance) if host and tolerance else None
    return Figures(pooled, pooled_draws, by_token, is_thin, scale)


def _of_trial(trial: Trial) -> list[Scatter]:
    """Every file on the cells of the one that fits best."""
    leader = trial.readings[trial.standing.leader]
    if not (compared := compare(leader)):
        return []
    probes, texts = compared.cells.probes, [leader.texts[s] for s in compared.cells.symbols]
    files = {own.table.origin.name: logits_at(own, probes, texts) for own in trial.readings}
    return token_charts(compared, files)
