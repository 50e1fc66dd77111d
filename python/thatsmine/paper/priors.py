"""Guesses at the suspect's probabilities, for planning. A poor guess costs only draws."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from thatsmine.errors import InputError
from thatsmine.paper.owner import Owner
from thatsmine.paper.sample import Sample
from thatsmine.paper.statistic import Experiment
from thatsmine.paper.theory import Law
from thatsmine.simulate.sampling import Sampler
from thatsmine.simulate.settings import RANGES, Settings

Watched = Mapping[Experiment, Sequence[str]]
Prior = Callable[[Watched, np.random.Generator], Law]
"""Draws one law for the strings of each experiment."""

USUAL_RANGES: Mapping[str, tuple[float, float]] = {
    "temperature": (0.5, 1.3),
    "top_k": (20, 100),
    "top_p": (0.9, 1.0),
    "min_p": (0.0, 0.05),
}


def uniform_prior(low: float, high: float) -> Prior:
    """Every probability lies anywhere in one range, independently of the others."""
    if not 0 < low <= high <= 1:
        raise InputError(f"Probabilities cannot run from {low} to {high}; stay within (0, 1].")
    return lambda watched, rng: {
        experiment.context: {string: rng.uniform(low, high) for string in strings}
        for experiment, strings in watched.items()
    }


def generative_prior(
    panel: Sequence[Owner], ranges: Mapping[str, tuple[float, float]] = USUAL_RANGES
) -> Prior:
    """A random model of the panel, behind `Settings` drawn evenly from their `ranges`."""
    if not panel:
        raise InputError("The panel is empty; give at least one model.")
    if unknown := ranges.keys() - RANGES.keys():
        raise InputError(f"There is no setting {min(unknown)!r}; use {', '.join(RANGES)}.")

    def draw(watched: Watched, rng: np.random.Generator) -> Law:
        drawn: dict[str, Any] = {"random_bias_seed": int(rng.integers(2**32))}
        for name, (low, high) in ranges.items():
            whole = isinstance(getattr(Settings(), name), int)
            drawn[name] = int(rng.uniform(low, high + 1)) if whole else rng.uniform(low, high)
        return law_of(panel[int(rng.integers(len(panel)))], Settings(**drawn), watched)

    return draw


def pilot_prior(pilot: Sample) -> Prior:
    """What a pilot leaves plausible: the Dirichlet posterior from Jeffreys's prior."""
    sizes = pilot.sizes

    def draw(watched: Watched, rng: np.random.Generator) -> Law:
        law: dict[str, dict[str, float]] = {}
        for experiment, strings in watched.items():
            counts = list(map(pilot.counts(experiment).__getitem__, strings))
            p = rng.dirichlet(np.add([*counts, sizes[experiment] - sum(counts)], 0.5))
            law.setdefault(experiment.context, {}).update(zip(strings, p.tolist(), strict=False))
        return law

    return draw


def law_of(owner: Owner, settings: Settings, watched: Watched) -> Law:
    """The exact probability that the first token of a model behind `settings` is each string."""
    vocabulary = owner.model.vocabulary
    sampler = Sampler(settings, vocabulary.pieces)
    owner.load(experiment.context for experiment in watched)
    law: dict[str, dict[str, float]] = {}
    for (context, _), strings in watched.items():
        ids, p = sampler.distribution(owner.logits(context), owner.prompt_tokens(context))
        everywhere = np.bincount(ids, p, len(vocabulary))
        shown = {s: float(everywhere[vocabulary.ids_showing(s)].sum()) for s in strings}
        law.setdefault(context, {}).update(shown)
    return law
