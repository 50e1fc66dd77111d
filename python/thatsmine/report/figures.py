"""The charts that a run yields. Any of them may be missing, where the replies are too few."""

from dataclasses import dataclass, field

from thatsmine.auditing.result import AuditResult
from thatsmine.evidence.estimates import compare
from thatsmine.identifying.fitting import logits_at
from thatsmine.identifying.ledger import LineupLedger
from thatsmine.identifying.trial import Trial
from thatsmine.procedure import Ledger
from thatsmine.report.digest import Result
from thatsmine.report.odds import Scatter, token_charts
from thatsmine.report.scale import KeptScale, kept_scale


@dataclass(frozen=True)
class Figures:
    by_token: list[Scatter] = field(default_factory=list)
    scale: KeptScale | None = None


def figures_of(result: Result, ledger: Ledger | None) -> Figures:
    if isinstance(result, AuditResult):
        return Figures(scale=kept_scale(result))
    if isinstance(ledger, LineupLedger):
        return Figures(by_token=[c for trial in ledger.trials.values() for c in _of_trial(trial)])
    return Figures()


def _of_trial(trial: Trial) -> list[Scatter]:
    """Every file on the cells of the one that fits best."""
    leader = trial.readings[trial.standing.leader]
    if not (compared := compare(leader)):
        return []
    probes, texts = compared.cells.probes, [leader.texts[s] for s in compared.cells.symbols]
    files = {own.table.origin.name: logits_at(own, probes, texts) for own in trial.readings}
    return token_charts(compared, files)
