"""The parts of the general method: the g's, and a function φ of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import approx_fprime

from thatsmine.errors import InputError, ThatsmineError
from thatsmine.text import printable

Floats = NDArray[np.float64]
Phi = Callable[[Floats], Any]

SAME_G = 1e-12  # the rounding of a sum of logarithms
SAME_GAP = 1e-5  # the rounding of float32 logits


class Undefined(ThatsmineError):
    """The paper's formulas give no value here. The message is a clause that says why."""


class Experiment(NamedTuple):
    """One sequence of runs on one context."""

    context: str
    run: int = 0


@dataclass(frozen=True, slots=True)
class Contrast:
    """One g: the log counts of the strings `a`, less those of the strings `b`, on a context.

    Contrasts with the same `context` and `run` are counted in the same experiment.
    """

    context: str
    a: tuple[str, ...]
    b: tuple[str, ...]
    run: int = 0

    def __post_init__(self) -> None:
        if isinstance(self.a, str) or isinstance(self.b, str):
            raise InputError("A contrast takes tuples of strings; write ('Yes',) for one string.")
        if not (len(self.a) == len(self.b) > 0 and all(self.strings)):
            raise InputError("A contrast needs as many strings a as strings b, and none empty.")

    @property
    def experiment(self) -> Experiment:
        return Experiment(self.context, self.run)

    @property
    def strings(self) -> tuple[str, ...]:
        return (*self.a, *self.b)


@dataclass(frozen=True, slots=True)
class Pair:
    """The same tokens on two contexts, with the owner's logit gaps Δz₁ and Δz₂."""

    first: Contrast
    second: Contrast
    gaps: tuple[float, float]

    @property
    def contrasts(self) -> tuple[Contrast, Contrast]:
        return self.first, self.second

    def spread(self) -> float:
        """Δz₁ − Δz₂."""
        if abs(spread := self.gaps[0] - self.gaps[1]) < SAME_GAP:
            raise Undefined(f"equal logit gaps: {self._named()} have the same gap on both contexts")
        return spread

    def est(self, g: Floats) -> Any:
        """The temperature (Theorems 3 and 4)."""
        return self.spread() / self._difference(g)

    def est2(self, g: Floats) -> Any:
        """The biases of the tokens a, less those of the tokens b (Theorems 5 and 6)."""
        return self.est2_numerator(g) / self._difference(g)

    def est2_numerator(self, g: Floats) -> Any:
        self.spread()  # with equal gaps, est2 is −Δz whatever the host does
        return g[1] * self.gaps[0] - g[0] * self.gaps[1]

    def _difference(self, g: Floats) -> Any:
        if np.any(np.abs(difference := g[0] - g[1]) < SAME_G):
            raise Undefined(f"equal g's: {self._named()} came in the same ratio on both contexts")
        return difference

    def _named(self) -> str:
        return " and ".join(map(quoted, self.first.strings))


@dataclass(frozen=True, slots=True)
class Statistic:
    """φ(g₁, …, gₘ), which takes an array of one g for each contrast.

    Attributes:
        constant: The limit of φ for an exact copy, or None if that is not known.
        without_poles: φ − constant with its denominators cleared. It has the same zeros and far
            more normal tails, so the calibrated test uses it if it is given.
        pairs: Pairs among the contrasts from which to estimate the temperature and biases.
        assumes_no_bias: Whether the constant holds only for tokens that the host does not bias.
    """

    contrasts: Sequence[Contrast]
    phi: Phi
    constant: float | None = None
    name: str = "φ"
    without_poles: Phi | None = None
    pairs: Sequence[Pair] = ()
    assumes_no_bias: bool = False

    def __post_init__(self) -> None:
        if not self.contrasts:
            raise InputError("A statistic needs at least one contrast.")
        if self.constant is not None and not np.isfinite(self.constant):
            raise InputError(f"The constant is {self.constant}; give a finite number.")


def linearize(phi: Phi, g: Floats) -> tuple[float, Floats]:
    """The value of φ at `g`, and its gradient."""
    try:
        with np.errstate(all="ignore"):
            value, gradient = float(phi(g)), approx_fprime(g, phi).reshape(-1)
    except (ArithmeticError, ValueError) as error:  # how the math module reports a pole
        raise Undefined(f"no finite value: φ gave {printable(repr(error))}") from error
    if not np.isfinite([value, *gradient]).all():
        raise Undefined("no finite value: φ or its gradient is infinite or NaN at these g's")
    return value, gradient


def watched_by(contrasts: Iterable[Contrast]) -> dict[Experiment, list[str]]:
    """The experiments that the contrasts need, each with the distinct strings to count in it."""
    watched: dict[Experiment, list[str]] = {}
    for contrast in contrasts:
        known = watched.get(contrast.experiment, [])
        watched[contrast.experiment] = list(dict.fromkeys([*known, *contrast.strings]))
    return watched


def quoted(text: str) -> str:
    return f'"{printable(text, 60)}"'
