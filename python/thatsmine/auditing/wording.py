"""Every sentence that explains a verdict, for the terminal and for JSON alike."""

from collections import Counter

from thatsmine.auditing.inquiry import Inquiry
from thatsmine.auditing.outcome import Ending
from thatsmine.evidence import host_checks
from thatsmine.evidence.token_counts import Counted, extra_tokens, read_token_counts

PAPER_NEXT_STEP = (
    "The paper's methods assume an exact copy and cannot affirm one. For a verdict, drop --method."
)
_RAW_TEXT = "If the host offers it, try --api completions, which uses no chat template."


def explain(ending: Ending, inquiry: Inquiry, unusable: Counter[str]) -> tuple[str, str | None]:
    """The reason for an ending and, if it settles nothing, the next step."""
    match ending:
        case Ending.AGREES:
            return (
                "The endpoint serves this model or a quantized copy of it: its replies share "
                "quirks that other models do not have.",
                None,
            )
        case Ending.CONTRADICTS:
            return (
                "The endpoint serves another model: no decoding settings could make this model, or "
                "a quantized copy of it, reply as it did.",
                None,
            )
        case Ending.OTHER_TOKENIZER:
            return (
                "The endpoint serves another model: it counts tokens with another tokenizer, and "
                "its replies share none of this model's quirks.",
                None,
            )
        case Ending.OTHER_PROMPT:
            return (
                "The replies do not fit this model, but the host's token counts do not fit our "
                "prompts either. A copy behind another system prompt or chat template could reply "
                "like that.",
                _RAW_TEXT,
            )
        case Ending.CLOSE_BUT_BEYOND:
            return (
                "The replies share many of this model's quirks, yet stray further than its "
                "quantized copies do. It may be a fine-tune, or an unusually coarse copy.",
                "Audit with the file that you suspect it serves.",
            )
        case Ending.UNSTEADY:
            return (
                "The replies do not fit this model, but they are not independent draws from one "
                "source: the host replays them, or changed during the audit.",
                "Run the audit again, on a route without a cache or load balancer if there is one.",
            )
        case Ending.NO_TOKENS:
            cause = unusable.most_common(1)[0][0] if unusable else "there was no text"
            return (
                f"Almost no reply showed a first token: in most, {cause}.",
                f"Switch off any reasoning mode on the host. {_RAW_TEXT}",
            )
        case Ending.CONSTANT:
            return (
                "Each prompt always gave the same reply, as a greedy or caching host does, and the "
                "replies lack this model's quirks. Such a host can be matched, never ruled out.",
                "Ask for a route that samples at a temperature above 0.",
            )
        case Ending.OUT_OF_DRAWS:
            agreement = inquiry.agreement
            leaning = "share" if agreement.estimate > agreement.margin else "do not clearly share"
            return (
                f"The limit on draws came first. So far the replies {leaning} this model's quirks.",
                "Raise --max-draws; a very hot or heavily biased host needs more.",
            )


def error_rate(ending: Ending, alpha: float) -> str | None:
    """What α bounds for this ending. It is not the chance that this verdict is wrong."""
    odds = f"at most 1 time in {1 / alpha:,.6g}"
    return {
        Ending.AGREES: f"A model whose agreement is below the margin gets this verdict {odds}.",
        Ending.CONTRADICTS: f"A copy within tolerance gets this verdict {odds}.",
    }.get(ending)


def caveats(ending: Ending, inquiry: Inquiry) -> tuple[str, ...]:
    fine_tune = "This does not rule out a fine-tune of this model."
    match ending:
        case Ending.AGREES:
            return (
                "This assumes that the host does not spot probes and route them to the real model.",
                "A light fine-tune of this model can match too.",
            )
        case Ending.OTHER_TOKENIZER:
            return (
                "This rests on the host's token counts being its model's own. A gateway that "
                "counts with another tokenizer would break that, and no error rate covers it.",
            )
        case Ending.CONTRADICTS:
            said = fine_tune, "This assumes that each reply is sampled afresh, not from a cache."
            if read_token_counts(inquiry.replies) is Counted.OUR_PROMPTS:
                return said
            return (*said, "This assumes no hidden system prompt; token counts cannot show that.")
    return ()


def findings(inquiry: Inquiry, unusable: Counter[str]) -> tuple[str, ...]:
    said = [f"In {count:,} of the draws, {cause}." for cause, count in unusable.most_common()]
    if gap := extra_tokens(inquiry.replies):
        said.append(
            f"The host's prompts have {gap:+} tokens beside ours, so it renders them its way."
        )
    if host_checks.repeat_rate(inquiry.replies) == 1:
        said.append("Each prompt always gave the same reply: the host is greedy, seeded or cached.")
    return tuple(said)
