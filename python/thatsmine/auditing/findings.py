"""What an audit learned about the host, in sentences."""

from collections.abc import Iterator

from thatsmine.auditing.tally import Tally
from thatsmine.evidence import host_checks
from thatsmine.evidence.token_counts import Counted, extra_tokens, read_token_counts
from thatsmine.procedure import HostFacts
from thatsmine.verdict.wording import transport_findings


def findings(tally: Tally, host: HostFacts) -> tuple[str, ...]:
    return *transport_findings(host), *_about_prompts(tally), *_about_replies(tally)


def _about_prompts(tally: Tally) -> Iterator[str]:
    table = tally.owner.table
    if tally.variant:
        yield (
            f"The host's prompts have {table.variant_tokens[tally.variant]:+} tokens beside ours, "
            f"as they would with {tally.variant}. The audit compared them with that rendering."
        )
    elif gap := extra_tokens(tally.owner):
        yield f"The host's prompts have {gap:+} tokens beside ours, which no known rendering has."
    elif read_token_counts(tally.owner) is Counted.OTHER_TOKENIZER:
        yield (
            "The host counts tokens with another tokenizer than this model's. That points to "
            "another model, unless a gateway does the counting; the verdict does not rest on it."
        )
    if date := table.origin.rendering.date:
        yield f"The chat template prints the date; ours was {date}."


def _about_replies(tally: Tally) -> Iterator[str]:
    replies = tally.owner
    if len(replies.backends) > 1:
        share = replies.backends[replies.followed_backend] / replies.backends.total()
        yield (
            f"Replies came from {', '.join(replies.backends)}. Only those from "
            f"{replies.followed_backend} ({share:.0%}) were counted."
        )
    if host_checks.is_constant(replies):
        yield "Each prompt always gave the same reply: the host is greedy, seeded or cached."
    elif host_checks.has_drifted(replies):
        yield "The replies drifted: the host's settings, prompt or model changed during the audit."
