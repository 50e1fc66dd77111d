"""Which probes tell one file from others, once a temperature and a bias have done their worst.

These are forecasts. They choose probes and estimate costs, and no error bound rests on them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thatsmine.arrays import Flags, Floats, Ints
from thatsmine.offsets import centred

TOKENS_PER_PROBE = 6
VISIBLE = 0.15  # a rarer token is seldom seen in time, and may be cut off
COMPANY = 1.5  # probes that a choice is assumed to be joined by, which pin its tokens' biases
HOPELESS = 0.05  # a pair that stays below this separation attracts little effort


@dataclass(frozen=True, slots=True)
class Separation:
    """Axes: pairs of a served file and a rival, then probes, then each probe's likeliest tokens."""

    tokens: Ints
    weights: Floats  # about the share of draws that show the token
    gaps: Floats  # the served file's logits less the rival's best imitation of them
    noise: Floats  # the rival's tolerated error in one logit, in one column

    @classmethod
    def between(
        cls, shares: Floats, served: Floats, rivals: Sequence[tuple[Floats, float]]
    ) -> "Separation":
        """For a host that gives `shares` from the logits `served`. A rival is logits and noise.

        One more rival has equal logits: a wide spread pins the temperature, and tells the served
        file from models that are not listed.
        """
        weights = shares * np.minimum(shares / VISIBLE, 1)
        tokens = np.argsort(-weights, axis=1)[:, :TOKENS_PER_PROBE]
        own = centred(served, weights)
        gaps, noises = [], []
        for logits, noise in [*rivals, (0 * served, 0)]:
            other = centred(logits, weights)
            slope = max(np.vdot(weights * own, other), 0) / (np.vdot(weights * other, other) + 1e-9)
            gaps.append(np.take_along_axis(own - slope * other, tokens, axis=1))
            noises.append([slope * noise])
        shared = tokens, np.take_along_axis(weights, tokens, axis=1)
        tokens, weights = (np.stack([array] * len(gaps)) for array in shared)
        return cls(tokens, weights, np.stack(gaps), np.array(noises))

    @classmethod
    def joined(cls, parts: Sequence["Separation"]) -> "Separation":
        return cls(*(np.concatenate([getattr(p, name) for p in parts]) for name in cls.__slots__))

    def choose(self, count: int, allowed: Flags, families: Ints, each: int) -> Ints:
        """Up to `count` allowed probes for the hardest pairs, at most `each` from a family."""
        pairs = np.arange(len(self.tokens))[:, None, None]
        pulls = self.weights * self.gaps
        squares = (pulls * self.gaps).sum(axis=2)
        totals = self.weights.sum(axis=2) + 1e-9
        noises = self.noise**2 * (totals - (self.weights**2).sum(axis=2) / totals)
        mass = np.full((len(pairs), self.tokens.max() + 1), 1e-3)
        np.add.at(mass, (pairs, self.tokens), self.weights * COMPANY / self.tokens.shape[1])
        pull, square, noise = np.zeros_like(mass), *np.zeros((2, len(pairs), 1))

        allowed = allowed.copy()
        chosen: list[int] = []
        while len(chosen) < count and allowed.any():
            # A bias takes up whatever part of a token's gaps is common to the chosen probes.
            old_pull, old_mass = pull[pairs, self.tokens], mass[pairs, self.tokens]
            taken = (old_pull + pulls) ** 2 / (old_mass + self.weights) - old_pull**2 / old_mass
            after = square + squares - taken.sum(axis=2)
            beyond = np.sqrt(np.maximum(after, 0)) - np.sqrt(noise + noises)
            cost = ((np.maximum(beyond, 0) ** 2 + HOPELESS) ** -1.0).sum(axis=0)
            best = int(np.where(allowed, cost, np.inf).argmin())
            chosen.append(best)
            cells = pairs[:, 0], self.tokens[:, best]
            pull[cells] += pulls[:, best]
            mass[cells] += self.weights[:, best]
            square, noise = after[:, [best]], noise + noises[:, [best]]
            allowed[best] = False
            if np.count_nonzero(families[chosen] == families[best]) >= each:
                allowed &= families != families[best]
        return np.array(chosen, np.intp)
