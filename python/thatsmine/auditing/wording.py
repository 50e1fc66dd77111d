"""Every sentence that explains a verdict, for the terminal, JSON and the report alike."""

from collections.abc import Iterator

from thatsmine.auditing.outcome import Ending
from thatsmine.auditing.tally import Tally
from thatsmine.evidence.token_counts import Counted, read_token_counts
from thatsmine.procedure import HostFacts
from thatsmine.verdict.wording import (
    NO_HIDDEN_PROMPT,
    NO_TOKENS,
    TRY_RAW_TEXT,
    Explanation,
    filled_in,
)

PAPER_NEXT_STEP = (
    "The paper's methods assume an exact copy and cannot affirm one. For a verdict, drop --method."
)
_SAMPLE_INSTEAD = "Drop --logprobs, so that sampled tokens decide."
_SIBLING_ERROR = 0.95  # the nearest sibling that was measured, on the scale of `Rounding.error`
_WIDE_TOLERANCE = (
    "This model's coarsest copies stray as far as other models do, so `different` may be out of "
    "reach."
)
_NAME_SUSPECTS = "Name the model that you suspect with --rival, or list the files with `identify`."

_EXPLANATIONS: dict[Ending, Explanation] = {
    Ending.AGREES: (
        "The endpoint serves this model or a quantized copy of it: its replies share quirks that "
        "other models do not have.",
        None,
    ),
    Ending.CONTRADICTS: (
        "The endpoint serves another model: no decoding settings could make this model, or a "
        "quantized copy of it, reply as it did.",
        None,
    ),
    Ending.SERVES_RIVAL: (
        "The endpoint serves the rival {rival}, or a copy of it: its replies share quirks that "
        "the rival has and this model lacks.",
        None,
    ),
    Ending.LOGPROBS_AGREE: (
        "The endpoint's logprobs are those of this model or a quantized copy: they follow its "
        "quirks with a correlation of {correlation:.2f}.",
        None,
    ),
    Ending.LOGPROBS_DIFFER: (
        "The endpoint's logprobs are those of another model: they follow this model's quirks "
        "with a correlation of only {kinship:.2f}.",
        None,
    ),
    Ending.LOGPROBS_UNCLEAR: (
        "The endpoint's logprobs are too few, or follow this model's quirks only in part.",
        _SAMPLE_INSTEAD,
    ),
    Ending.OTHER_PROMPT: (
        "The replies do not fit this model, but the host adds text that we did not send. "
        "A copy behind another system prompt or chat template could reply like that.",
        f"If you know that text, give it with --system-prompt or --chat-template. {TRY_RAW_TEXT}",
    ),
    Ending.CLOSE_BUT_BEYOND: (
        "The replies stray further than this model's quantized copies do, yet resemble the model "
        "or a coarse copy. It may be a fine-tune, a still coarser copy, a weaker model, a mixture "
        "of back ends, or a sampler such as XTC or adaptive-p.",
        _NAME_SUSPECTS,
    ),
    Ending.UNSTEADY: (
        "The replies do not fit this model, but they are not independent draws from one source: "
        "the host replays them, or changed during the audit.",
        "Run the audit again, on a route without a cache or load balancer if there is one.",
    ),
    Ending.SEVERAL_BACKENDS: (
        "One of the endpoint's back ends serves another model, but the others were not audited.",
        "Audit each one in turn, naming it with --provider.",
    ),
    Ending.NO_TOKENS: NO_TOKENS,
    Ending.CONSTANT: (
        "Each prompt always gave the same reply, as a greedy or caching host does, and the replies "
        "lack this model's quirks. Such a host can be matched, never ruled out.",
        "Name the model that you suspect with --rival, or ask for a route that samples at a "
        "temperature above 0.",
    ),
    Ending.OUT_OF_DRAWS: (
        "The limit on {limit} came first. So far the replies {leaning} this model's quirks.",
        "Raise --max-{limit}. A very hot or heavily biased host needs more, and so does a mixture "
        "of back ends or a sampler such as XTC.",
    ),
}


def forewarnings(tally: Tally) -> list[str]:
    """What the user should hear before any draws are paid for."""
    return [f"{_WIDE_TOLERANCE} {_NAME_SUSPECTS}"] if _is_hard_to_contradict(tally) else []


def _is_hard_to_contradict(tally: Tally) -> bool:
    has_rivals = len(tally.replies) > 1
    return tally.owner.table.rounding.error >= _SIBLING_ERROR and not has_rivals


def explain(ending: Ending, tally: Tally, host: HostFacts) -> Explanation:
    agreement, (reason, next_step) = tally.agreement, _EXPLANATIONS[ending]
    if ending is Ending.OUT_OF_DRAWS and tally.in_doubt and _is_hard_to_contradict(tally):
        reason, next_step = f"{reason} {_WIDE_TOLERANCE}", _NAME_SUSPECTS
    return filled_in(
        (reason, next_step),
        host,
        rival=tally.replies[tally.leading_route].table.origin.name,
        correlation=tally.logprobs and tally.logprobs.correlation,
        kinship=tally.logprobs and tally.logprobs.kinship,
        leaning="share" if agreement.estimate > agreement.margin else "do not clearly share",
    )


def error_rate(ending: Ending, alpha: float) -> str | None:
    """What α bounds for this ending. It is not the chance that this verdict is wrong."""
    odds = f"gets this verdict at most 1 time in {1 / alpha:,.6g}."
    return {
        Ending.AGREES: f"A model whose agreement is below the margin {odds}",
        Ending.CONTRADICTS: f"A copy within tolerance {odds}",
        Ending.SERVES_RIVAL: f"A copy whose agreement with the rival is below the margin {odds}",
    }.get(ending)


def caveats(ending: Ending, tally: Tally) -> Iterator[str]:
    if ending in (Ending.LOGPROBS_AGREE, Ending.LOGPROBS_DIFFER):
        yield (
            "This rests on the logprobs that the host reports. It could forge them, and no error "
            "rate covers that."
        )
    if ending.verdict == "match":
        yield "This assumes that the host does not spot probes and route them to the real model."
        yield "A light fine-tune of this model can match too."
        if len(tally.owner.backends) > 1:
            yield f"This covers only the back end {tally.owner.followed_backend}, not the others."
    elif ending.verdict == "different":
        yield (
            "This takes the rival for another model, though it may be derived from this one."
            if ending is Ending.SERVES_RIVAL
            else "This does not rule out a fine-tune of this model."
        )
        yield (
            "This assumes that the host's prompts, which are as long as ours, are also the same."
            if read_token_counts(tally.replies[tally.leading_route]) is Counted.OUR_PROMPTS
            else NO_HIDDEN_PROMPT
        )
    if ending is Ending.CONTRADICTS:
        yield "The error bound assumes fresh samples; the checks for a cache can miss one."
        if tally.owner.longer:
            yield (
                "First tokens were read off longer replies. This assumes that the host does not "
                "force whole words to be spelled in fragments."
            )
