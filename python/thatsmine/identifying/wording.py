"""Every sentence that explains an identification, for the terminal, JSON and the report alike."""

from collections.abc import Iterator

from thatsmine.evidence.token_counts import Counted
from thatsmine.identifying.judging import token_counts
from thatsmine.identifying.ledger import LineupLedger
from thatsmine.identifying.outcome import Ending
from thatsmine.identifying.trial import Trial
from thatsmine.procedure import HostFacts
from thatsmine.verdict.wording import (
    NO_HIDDEN_PROMPT,
    NO_TOKENS,
    TRY_RAW_TEXT,
    Explanation,
    filled_in,
)

_EXPLANATIONS: dict[Ending, Explanation] = {
    Ending.IDENTIFIED: (
        "The endpoint serves {kept}: its replies fit that file as closely as arithmetic allows"
        "{others}.",
        None,
    ),
    Ending.INSEPARABLE: (
        "The endpoint serves {kept}. These files differ too little to be told apart on another "
        "machine's arithmetic.",
        None,
    ),
    Ending.NONE: (
        "No temperature, truncation or bias could make any of these files reply as the endpoint "
        "did. It serves another model or an unlisted quantization.",
        "To ask whether it serves any copy of a model, run `thatsmine audit`.",
    ),
    Ending.OUT_OF_DRAWS: (
        "The limit on {limit} came first. The endpoint may serve {kept}, or a file that is not "
        "listed.",
        "Run again with a higher --max-{limit}; a very hot, cold or biased host needs more.",
    ),
    Ending.OTHER_PROMPT: (
        "The host's token counts, or its replies to a system message, do not fit the prompts of "
        "any of these files, so nothing is ruled out. Another system prompt or chat template moves "
        "logits as much as quantization does.",
        TRY_RAW_TEXT,
    ),
    Ending.UNUSUAL_HOST: (
        "The replies could come from {excuse}. The error bound does not cover such a host, so "
        "nothing is ruled out.",
        "Ask for a route with one back end, ordinary sampling and no cache. `thatsmine audit` can "
        "often still show that it serves a copy of the model.",
    ),
    Ending.UNCHECKED: (
        "The replies fit none of these files, but the limit on {limit} came before the check that "
        "the host keeps the template's system prompt, so nothing is ruled out.",
        "Run again with a higher --max-{limit}.",
    ),
    Ending.SEVERAL_BACKENDS: (
        "The replies come from several back ends, which may serve different files, so nothing is "
        "ruled out.",
        "Pin one back end, for example with --provider.",
    ),
    Ending.UNSTEADY: (
        "The replies are not independent draws from one source, so nothing is ruled out: the host "
        "replays them, or changed during the run. A host too hot to favour any token looks alike.",
        "Run it again, on a route without a cache or load balancer if there is one.",
    ),
    Ending.CONSTANT: (
        "Each prompt kept giving the same reply, as a greedy or caching host does. Such a host "
        "shows no odds, so nothing is ruled out.",
        "Ask for a route that samples at a temperature above 0.",
    ),
    Ending.NO_TOKENS: NO_TOKENS,
}


def explain(ending: Ending, kept: list[str], ledger: LineupLedger, host: HostFacts) -> Explanation:
    return filled_in(
        _EXPLANATIONS[ending],
        host,
        kept=" or ".join(kept),
        others=", and rule out the others" if len(ledger.tables) > 1 else "",
        excuse=ending is Ending.UNUSUAL_HOST and " or ".join(_excuses(ledger)),
    )


def _excuses(ledger: LineupLedger) -> Iterator[str]:
    for trial in ledger.trials.values():
        if excuse := trial.excuse:
            names = (trial.readings[file].table.origin.name for file in excuse.files)
            yield f"{' and '.join(names)} with {excuse.cause}"


def why(ending: Ending, trial: Trial, file: int) -> str:
    """Why a file is kept or ruled out."""
    if not ending.keeps_evidence:
        return "This host's replies can rule nothing out."
    if file not in trial.survivors:
        return "No temperature, truncation or bias could make it reply as the host did."
    standing = trial.standing
    if file == standing.leader and standing.fits:
        return "The replies fit it as closely as arithmetic allows."
    if file != standing.leader and file not in trial.targets:
        leader = trial.readings[standing.leader].table.origin.name
        noise = max(standing.noises[file], standing.noises[standing.leader])
        return (
            f"Its logits differ from those of {leader} by {standing.gap(file):.2f} nats, and "
            f"arithmetic alone can move them by {noise:.2f}."
        )
    return "The replies neither rule it out nor show that it fits."


def error_rate(ending: Ending, alpha: float) -> str | None:
    """What α bounds. It is not the chance that this result is wrong."""
    if not ending.keeps_evidence:
        return None
    odds = f"at most 1 time in {1 / alpha:,.6g}"
    return f"The served file is ruled out {odds}, if the host's arithmetic is within tolerance."


def caveats(ending: Ending, ledger: LineupLedger, ruled_out: bool) -> Iterator[str]:
    trials = list(ledger.trials.values())
    if ending in (Ending.IDENTIFIED, Ending.INSEPARABLE):
        nearest = max(trial.standing.unlisted for trial in trials)
        yield (
            f"A file that is not listed can pass too if it is within about {nearest:g} times the "
            "arithmetic noise of this one. List every file that you need ruled out."
        )
        yield "This assumes that the host does not spot probes and route them to another file."
    if ruled_out:
        yield (
            "A quantization made by another llama.cpp version, or with an importance matrix, is "
            "another file. A quantized key-value cache can make a file seem like another too."
        )
        yield (
            "The error bound assumes fresh samples from one back end, with no watermark and no "
            "sampler such as XTC. The checks for such hosts can miss one."
        )
        if token_counts(trials) != {Counted.OUR_PROMPTS}:
            yield NO_HIDDEN_PROMPT
        elif any(trial.recheck_passed for trial in trials):
            yield "This assumes that the host does not override a request's system message."
        else:
            yield "This assumes that the system prompt was not replaced by one of the same length."
