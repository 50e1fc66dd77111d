"""The result that a ledger amounts to."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import softmax

from thatsmine.auditing import rules, wording
from thatsmine.auditing.findings import findings
from thatsmine.auditing.judging import is_silent
from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.outcome import Ending
from thatsmine.auditing.result import (
    AgreementEstimate,
    AuditResult,
    BackendResult,
    Evidence,
    Example,
    Hits,
)
from thatsmine.auditing.steps import FIRST_POOL
from thatsmine.auditing.tally import Asked, Tally
from thatsmine.evidence.decoding import USUAL_SHARPNESS
from thatsmine.evidence.estimates import estimate, missing_tokens
from thatsmine.evidence.kept import Kept, share_kept
from thatsmine.interval import Interval
from thatsmine.probes.pool import logprobs_of
from thatsmine.procedure import HostFacts

PROBES_SHOWN, TWINS_SHOWN = 4, 2
LONGEST_REPLY = 40


def summarize(ledger: AuditLedger, host: HostFacts) -> AuditResult:
    ending = ending_of(ledger, host)
    reason, next_step = wording.explain(ending, ledger, host)
    origin = ledger.tables[0].origin
    return AuditResult(
        verdict=ending.verdict,
        reason=reason,
        next_step=next_step,
        error_rate=wording.error_rate(ending, ledger.alpha),
        caveats=tuple(wording.caveats(ending, ledger)),
        alpha=ledger.alpha,
        draws=host.draws,
        requests=host.requests,
        findings=findings(ledger, host),
        method="logprobs" if ledger.reading else "default",
        model=origin.name,
        model_sha256=origin.sha256,
        base_url=host.base_url,
        served_name=host.served_name,
        api=host.api,
        examples=tuple(_examples(ledger.tally)),
        **(_of_share(ledger) if ledger.tally.places and not ledger.reading else {}),
        **(_of_settings(ledger) if ledger.measured.total else {}),
    )


def ending_of(ledger: AuditLedger, host: HostFacts) -> Ending:
    """A ledger with no ending yet has run out of something."""
    if ledger.ending:
        return ledger.ending
    if host.stopped == "reasoning" or is_silent(ledger.tally):
        return Ending.NO_TOKENS
    return Ending.OUT_OF_DRAWS if ledger.due() else Ending.OUT_OF_PROBES


def _of_share(ledger: AuditLedger) -> dict[str, Any]:
    tally, decided = ledger.tally, ledger.judge.by_backend
    backends = {
        name: BackendResult(
            decided.get(name, Ending.OUT_OF_DRAWS).verdict, _bounded(kept), tally.names[name]
        )
        for name, kept in tally.backends.items()
    }
    return {
        "kept": _bounded(tally.kept),
        "probes": _hits(tally, twins=False),
        "twins": _hits(tally, twins=True),
        "references": _references(ledger),
        "backends": backends,
        "evidence": Evidence(**ledger.log_evidence(), needed=ledger.log_threshold),
        "agreement": AgreementEstimate(tally.kept.estimate, rules.OTHERS_KEEP),
    }


def _of_settings(ledger: AuditLedger) -> dict[str, Any]:
    found = estimate(ledger.measured)
    return {
        "temperature": found.temperature,
        "reference_token": found.reference_token,
        "biases": found.biases,
        "missing_tokens": missing_tokens(ledger.measured),
    }


def _bounded(kept: Kept) -> Interval | None:
    interval = kept.interval()
    return interval if (interval.low, interval.high) != (0, 1) else None


def _of_kind(tally: Tally, twins: bool) -> list[Asked]:
    return [asked for asked in tally.asked.values() if asked.choice.twin == twins]


def _hits(tally: Tally, *, twins: bool) -> Hits:
    outcomes = [outcome for asked in _of_kind(tally, twins) for outcome in asked.outcomes()]
    return Hits(outcomes.count(True), len(outcomes) - outcomes.count(None))


def _examples(tally: Tally) -> Iterator[Example]:
    """The first whose replies chose a word, so that none is picked to suit the verdict."""
    for twins, count in (False, PROBES_SHOWN), (True, TWINS_SHOWN):
        for asked in sorted(_of_kind(tally, twins), key=lambda a: a.outcomes()[0] is None)[:count]:
            choice = asked.choice
            yield Example(
                twin=twins,
                words=choice.last_list,
                expected=choice.words[choice.aim],
                reply=(asked.texts[0] or "")[:LONGEST_REPLY],
                hit=bool(asked.outcomes()[0]),
            )


def _references(ledger: AuditLedger) -> dict[str, float]:
    """Under a usual temperature, from the search's own logits."""
    models, rates = ledger.pools[FIRST_POOL].models, []
    for twins in (False, True):
        asked = [one.choice for one in _of_kind(ledger.tally, twins)]
        if not (choices := [choice for choice in asked if len(choice.logprobs) == len(models)]):
            return {}
        shares = softmax(USUAL_SHARPNESS * logprobs_of(choices), axis=2)
        rates.append(shares[:, np.arange(len(choices)), [c.aim for c in choices]].mean(axis=1))
    return {
        wording.REFERENCES[model.role].format(model.name): share_kept(*pair)
        for model, *pair in zip(models, *(rate.tolist() for rate in rates), strict=True)
    }
