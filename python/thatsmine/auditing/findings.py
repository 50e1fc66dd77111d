"""What an audit learned about the host, in sentences."""

from collections.abc import Iterator

from thatsmine.auditing.ledger import AuditLedger
from thatsmine.evidence import host_checks
from thatsmine.evidence.token_counts import ALIKE
from thatsmine.procedure import HostFacts
from thatsmine.verdict.wording import transport_findings


def findings(ledger: AuditLedger, host: HostFacts) -> tuple[str, ...]:
    return *transport_findings(host), *_about_prompts(ledger), *_about_replies(ledger)


def _about_prompts(ledger: AuditLedger) -> Iterator[str]:
    gaps = ledger.tally.token_gaps
    for gap, times in gaps.most_common(1):
        if times < ALIKE * gaps.total():
            yield (
                "The host's counts of prompt tokens do not follow ours: it has another tokenizer "
                "or template, or a gateway does the counting. The verdict does not rest on them."
            )
        elif gap:
            yield (
                f"The host's prompts have {gap:+} tokens beside ours, as they would with another "
                "system prompt or template."
            )
    if date := ledger.tables[0].origin.rendering.date:
        yield f"The chat template prints the date; ours was {date}."


def _about_replies(ledger: AuditLedger) -> Iterator[str]:
    tally = ledger.tally
    if ledger.is_constant or host_checks.is_constant(ledger.measured):
        yield "Each prompt always gave the same reply: the host is greedy, seeded or cached."
    if 2 * (strays := tally.strays.total() - tally.strays[None]) > tally.draws:
        yield f"In {strays:,} of the draws, the reply was no word of its list, and did not count."
    if searches := len(ledger.pools) - 1:
        yield f"The probes ran out, and {searches} more search{'es' * (searches > 1)} followed."
