"""Scales for charts. Places are percentages, so a chart stretches and its text does not."""

import math
from dataclasses import dataclass

MOST_STEPS = 5  # between ticks, so that their labels fit on a phone
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: dict[float, str]

    def across(self, value: float) -> float:
        """From the left. A value beyond the scale stays on its edge."""
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)

    def down(self, value: float) -> float:
        """From the top."""
        return round(100 - self.across(value), 2)


def linear_axis(low: float, high: float) -> Axis:
    ticks = {value: f"{value:,.10g}".replace("-", "−") for value in _round_values(low, high)}
    return Axis(low, high, ticks)


def factor_axis(low: float, high: float) -> Axis:
    """For natural logarithms, with ticks at powers of ten."""
    ten = math.log(10)
    powers = (power for power in _round_values(low / ten, high / ten) if power == round(power))
    return Axis(low, high, {power * ten: _power_text(round(power)) for power in powers})


def factor_text(logarithm: float) -> str:
    """To two figures, rounded down, so that evidence short of a threshold never reads as it."""
    if logarithm == -math.inf:
        return "0"
    power, rest = divmod(logarithm / math.log(10) + 1e-12, 1)
    leading = math.floor(10 ** (rest + 1)) / 10
    if -4 < power < 6:
        return f"{leading * 10**power:,.6g}"
    return f"{leading:g} × {_power_text(int(power))}"


def _power_text(power: int) -> str:
    return f"{10**power:,g}" if -4 < power < 5 else "10" + str(power).translate(_RAISED)


def _round_values(low: float, high: float) -> list[float]:
    least = (high - low) / MOST_STEPS
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * size for size in (1, 2, 5, 10) if unit * size >= least)
    return [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
