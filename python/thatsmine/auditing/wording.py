"""Every sentence that explains a verdict, for the terminal, JSON and the report alike."""

from collections.abc import Iterator

from thatsmine.auditing import rules
from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.outcome import Ending
from thatsmine.procedure import HostFacts
from thatsmine.verdict.wording import NO_TOKENS, TRY_RAW_TEXT, Explanation, filled_in

PAPER_NEXT_STEP = (
    "The paper's methods assume an exact copy and cannot affirm one. For a verdict, drop --method."
)
REFERENCES = {"owner": "This model", "copy": "{}", "control": "Control {}", "rival": "Rival {}"}

_NAME_PROMPT = (
    "If you know the host's system prompt or template, give --system-prompt or --chat-template."
)

_EXPLANATIONS: dict[Ending, Explanation] = {
    Ending.KEEPS_MOST: (
        "The endpoint serves this model or a copy of it, quantized or lightly tuned: from lists "
        "of random words, it picks the words that this model picks and other models do not.",
        None,
    ),
    Ending.KEEPS_PART: (
        "The endpoint picks more of this model's words than other models do, and fewer than its "
        "copies do. It may be a fine-tune, a merge, a very coarse copy, or traffic that is split "
        "between this model and another.",
        None,
    ),
    Ending.KEEPS_LITTLE: (
        "The endpoint serves another model: it picks the right word where any model would, and "
        "misses the words that only this model and its copies pick.",
        None,
    ),
    Ending.SPLIT: (
        "The endpoint splits its traffic: of the back ends that its replies name, one serves this "
        "model and one serves another.",
        None,
    ),
    Ending.LOGPROBS_AGREE: (
        "The endpoint's logprobs are those of this model or a copy: they favour the words that "
        "only this model picks, {lead:.0%} as strongly as it does.",
        None,
    ),
    Ending.LOGPROBS_DIFFER: (
        "The endpoint's logprobs are those of another model: they favour the words that any "
        "model picks, and not those that only this model picks.",
        None,
    ),
    Ending.LOGPROBS_UNCLEAR: (
        "The endpoint's logprobs are too few, come from several back ends, or follow this "
        "model's only in part.",
        "Drop --logprobs, so that sampled tokens decide.",
    ),
    Ending.NO_TOKENS: NO_TOKENS,
    Ending.NO_CHOICES: (
        "Almost no reply was a word of its list; the commonest began {stray!r}. The host likely "
        "drops or rewrites the messages, or forces a form such as JSON on its replies.",
        f"Ask for a route that passes a conversation on as it is. {TRY_RAW_TEXT}",
    ),
    Ending.MISSES_TWINS: (
        "The endpoint misses even the words that any model picks, so its replies say little of its "
        "weights. Its sampler is likely very hot or heavily biased, or its model too weak or too "
        "coarsely quantized to follow a list.",
        f"Ask for a lower temperature with --body. {_NAME_PROMPT}",
    ),
    Ending.FOLLOWS_PLACE: (
        "The endpoint picks a word by its place in the list, whatever the words are. Any model "
        "could be made to, by a system prompt or a template.",
        f"{_NAME_PROMPT} {TRY_RAW_TEXT}",
    ),
    Ending.COARSE_OWNER: (
        "The endpoint misses this file's words, but the file is quantized so coarsely that a "
        "better copy of the same model could miss them too.",
        "Audit again with a file of 4 bits or more.",
    ),
    Ending.OUT_OF_PROBES: (
        "The probes ran out first. {leaning}",
        "Name the weights with --resume, so that the audit can search for more, or start again "
        "with a higher --search-seconds.",
    ),
    Ending.OUT_OF_DRAWS: (
        "The limit on {limit} came first. {leaning}",
        "Go on from these draws with --resume and a higher --max-{limit}.",
    ),
}


def explain(ending: Ending, ledger: AuditLedger, host: HostFacts) -> Explanation:
    strays = (text for text, _ in ledger.tally.strays.most_common() if text)
    return filled_in(
        _EXPLANATIONS[ending],
        host,
        lead=(ledger.reading and ledger.reading.probes) or 0,
        stray=next(strays, "")[:20],
        leaning=_leaning(ledger),
    )


def _leaning(ledger: AuditLedger) -> str:
    evidence, estimate = ledger.log_evidence(), ledger.tally.kept.estimate
    if evidence["match"] >= ledger.log_threshold:
        return (
            "The endpoint is shown to pick more of this model's words than other models do. "
            "Whether it is a copy, or a fine-tune or a mixture, is still open."
        )
    if evidence["different"] >= ledger.log_threshold:
        return (
            "The endpoint is shown to pick fewer of this model's words than its copies do. "
            "Whether it is a relative or another model is still open."
        )
    if not ledger.tally.places:
        return "No reply has counted yet."
    if rules.OTHERS_KEEP <= estimate <= rules.COPIES_KEEP:
        return "So far the endpoint lies between this model's copies and other models."
    side = "a copy" if estimate > rules.COPIES_KEEP else "another model"
    return f"So far the replies lean toward {side}, which proves nothing yet."


def error_rate(ending: Ending, alpha: float) -> str | None:
    """What α bounds for this ending. It is not the chance that this verdict is wrong."""
    odds = f"gets this verdict at most 1 time in {1 / alpha:,.6g}."
    other = f"at most {rules.OTHERS_KEEP:.0%}, as other models do,"
    copy = f"at least {rules.COPIES_KEEP:.0%}, as copies do,"
    return {
        Ending.KEEPS_MOST: f"A host that keeps {other} {odds}",
        Ending.KEEPS_LITTLE: f"A host that keeps {copy} {odds}",
        Ending.KEEPS_PART: f"A host that keeps {other} or {copy} {odds}",
        Ending.SPLIT: f"A host whose back ends are all copies, or all other models, {odds}",
    }.get(ending)


def caveats(ending: Ending, ledger: AuditLedger) -> Iterator[str]:
    if ending.verdict == "inconclusive":
        return
    if ledger.reading:
        yield (
            "This rests on the logprobs that the host reports. It could forge them, and no error "
            "rate covers that."
        )
    yield "This assumes that the host does not spot probes and answer them in some other way."
    if ending.verdict == "match":
        yield "A light fine-tune of this model can match too."
    elif ending.verdict == "different":
        yield "This does not rule out a heavy fine-tune of this model, or its base."
