"""The sentences that audits and identifications have in common."""

from collections import Counter

from thatsmine.procedure import HostFacts

Explanation = tuple[str, str | None]
"""The reason for an ending and, if there is one, the next step."""

TRY_RAW_TEXT = "If the host offers it, try --api completions, which uses no chat template."
NO_HIDDEN_PROMPT = "This assumes no hidden system prompt; the host's token counts cannot show that."
NO_TOKENS: Explanation = (
    "Almost no reply showed a first token: in most, {cause}.",
    f"Switch off any reasoning mode on the host. {TRY_RAW_TEXT}",
)


def filled_in(explanation: Explanation, host: HostFacts, **details: object) -> Explanation:
    """Beside `details`, the text may name the `cause` of unusable draws and the `limit` met."""
    details["cause"] = next((cause for cause, _ in _causes(host)), "there was no text")
    details["limit"] = "requests" if host.stopped == "requests" else "draws"
    reason, next_step = explanation
    return reason.format_map(details), next_step and next_step.format_map(details)


def transport_findings(host: HostFacts) -> tuple[str, ...]:
    unusable = (f"In {count:,} of the draws, {cause}." for cause, count in _causes(host))
    return *host.findings, *unusable


def _causes(host: HostFacts) -> list[tuple[str, int]]:
    return Counter(host.unusable).most_common()
