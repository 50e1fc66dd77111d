"""The result that a settled ledger amounts to."""

from typing import Any

from thatsmine.auditing import wording
from thatsmine.auditing.findings import findings
from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.outcome import Ending
from thatsmine.auditing.result import AgreementEstimate, AuditResult, Evidence
from thatsmine.evidence.estimates import estimate, missing_tokens
from thatsmine.procedure import HostFacts


def summarize(ledger: AuditLedger, host: HostFacts) -> AuditResult:
    """A ledger with no ending yet reads as one that ran out of draws."""
    ending, tally = ledger.ending or Ending.OUT_OF_DRAWS, ledger.tally
    reason, next_step = wording.explain(ending, tally, host)
    origin = ledger.tables[0].origin
    return AuditResult(
        verdict=ending.verdict,
        reason=reason,
        next_step=next_step,
        error_rate=wording.error_rate(ending, ledger.alpha),
        caveats=tuple(wording.caveats(ending, tally)),
        alpha=ledger.alpha,
        draws=host.draws,
        requests=host.requests,
        findings=findings(tally, host),
        method="logprobs" if tally.logprobs else "default",
        model=origin.name,
        model_sha256=origin.sha256,
        base_url=host.base_url,
        served_name=host.served_name,
        api=host.api,
        **(_measurements(ledger, ending) if tally.agreement.pairs else {}),
    )


def _measurements(ledger: AuditLedger, ending: Ending) -> dict[str, Any]:
    tally = ledger.tally
    found = estimate(tally.owner, tally.likeliest_decoding()[1], tally.agreement.estimate)
    fields = {
        "evidence": Evidence(tally.log_match, tally.log_different, ledger.log_threshold),
        "agreement": AgreementEstimate(tally.agreement.estimate, tally.agreement.margin),
        "distance": found.distance,
        "tolerance": found.tolerance,
    }
    if ending is not Ending.AGREES:  # settings read off our logits mean nothing for another model
        return fields
    return fields | {
        "temperature": found.temperature,
        "reference_token": found.reference_token,
        "biases": found.biases,
        "missing_tokens": missing_tokens(tally.owner),
    }
