"""Each outcome in plain words."""

from thatsmine.paper.owner import LARGEST_LEAK
from thatsmine.paper.result import Estimate, Look, Outcome
from thatsmine.paper.statistic import Statistic, Undefined


def undefined(cause: Undefined) -> str:
    return f"undefined: {cause}. This says nothing of the model; try more draws, or another method."


def tested(statistic: Statistic, look: Look, calibrated: bool) -> tuple[Outcome, str]:
    unit = " standard errors" if calibrated else ""
    found = (
        f"{statistic.name} gave {look.phi.estimate:.3g} where an exact copy gives "
        f"{statistic.constant:g}, a distance of {look.score:.3g}{unit} against a limit of "
        f"{look.threshold:.3g}"
    )
    if look.rejects:
        return _worded(
            "exact copy rejected",
            f"{found}. A quantized copy or a hidden system prompt can cause this too.",
        )
    return _worded("consistent", f"{found}. Other models can pass too, so this is no match.")


def estimated(temperature: Estimate) -> tuple[Outcome, str]:
    """All that `est` alone can hold against a copy is a temperature below zero."""
    found = f"est gave a temperature of {temperature.estimate:.3g}"
    if temperature.high < 0:
        return _worded("exact copy rejected", f"{found}, and no host can set one below zero.")
    return _worded("consistent", f"{found}. Most models would give one, so this is no match.")


def caveats(statistic: Statistic, first_token: str, prompts_differ: bool) -> list[str]:
    said = []
    if statistic.assumes_no_bias:
        said.append("This test also assumes no bias: a copy that biases its tokens is rejected.")
    if first_token == "atomic" and statistic.pairs:
        said.append(
            "Tokens were read from the start of longer replies, which assumes that those that "
            f"begin alike stay near the {LARGEST_LEAK:.0%} or less that your model gives them."
        )
    if prompts_differ:
        said.append("The host counts other prompt tokens than yours, so its prompt may differ.")
    return said


def _worded(outcome: Outcome, rest: str) -> tuple[Outcome, str]:
    return outcome, f"{outcome}: {rest}"
