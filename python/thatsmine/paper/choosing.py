"""Contexts and tokens by the paper's rules of thumb: k = 1, likely tokens, far-apart logit gaps."""

from collections import Counter
from collections.abc import Mapping
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from thatsmine.draws import Suspect
from thatsmine.paper import estimators
from thatsmine.paper.owner import Owner
from thatsmine.paper.sample import Sample
from thatsmine.paper.statistic import Experiment, Pair, Statistic, Undefined
from thatsmine.paper.theory import Law, copy_est_variance
from thatsmine.probes import phrases
from thatsmine.probes.voice import framed

VARIANTS = 3  # contexts made from each request
ATOMIC_VARIANTS = 12  # few contexts have two likely tokens that nothing can be mistaken for
TOKENS = 24  # the likeliest, among which pairs are sought
LEAST_PROBABILITY = 0.04  # rarer tokens are often truncated
LEAST_SPREAD = 0.5  # a smaller Δz₁ − Δz₂ would drown in the host's rounding
CANDIDATES = 8
PILOT_DRAWS = 32  # on each context
PILOT_CONTEXTS = 12  # in each round

Usable = Mapping[str, Mapping[str, float]]
"""The owner's logits for the strings that may be counted, by context."""


class Choice(NamedTuple):
    """Tokens and contexts for one pair. `cost` is N times the variance of est, at T = 1."""

    cost: float
    first: str
    second: str
    a: str
    b: str

    def on(self, owner: Owner) -> Pair:
        return owner.pair(self.first, self.second, (self.a,), (self.b,))


def context_pool(owner: Owner, rng: np.random.Generator) -> list[str]:
    """Harmless requests. A few stray words after one shift the odds between its usual replies."""
    variants = ATOMIC_VARIANTS if owner.first_token == "atomic" else VARIANTS
    texts = []
    for request in phrases.REQUESTS:
        stem = request.format(*rng.choice(phrases.NOUNS, 2, replace=False))
        texts += [
            " ".join([stem, *rng.choice(phrases.FILLERS, min(n, 2))]) for n in range(variants)
        ]
    return [framed(text, owner.api) for text in texts]


def usable_tokens(owner: Owner, contexts: list[str]) -> tuple[Usable, Law]:
    """The strings that may be counted: their logits, and their probabilities at T = 1."""
    owner.load(contexts)
    usable = {context: owner.usable(context) for context in contexts}
    law = {}
    for context, logits in usable.items():
        total = logsumexp(owner.logits(context))
        law[context] = {string: float(np.exp(z - total)) for string, z in logits.items()}
    return usable, law


async def pilot_candidates(
    method: str, owner: Owner, suspect: Suspect, contexts: list[str], budget: int
) -> tuple[list[Statistic], Sample]:
    """Candidate estimators on tokens that the suspect was seen to emit (†4, †5), and the pilot.

    The pilot goes on, a round of contexts at a time, until there are some or `budget` is spent.
    """
    usable, law = usable_tokens(owner, contexts)
    liked = [choice for design in designs(method, usable, law) for choice in design]
    undecided = sorted(law, key=lambda text: sorted(law[text].values())[-2:-1], reverse=True)
    order = dict.fromkeys([*(text for c in liked for text in (c.first, c.second)), *undecided])
    experiments = [Experiment(context) for context in order][: max(budget, 0) // PILOT_DRAWS]
    pilot = Sample({key: list(usable[key.context]) for key in experiments}, owner.first_token)
    for start in range(0, len(experiments), PILOT_CONTEXTS):
        batch = experiments[start : start + PILOT_CONTEXTS]
        await pilot.grow(suspect, dict.fromkeys(batch, PILOT_DRAWS))
        seen = {
            key.context: {string: count / size for string, count in pilot.counts(key).items()}
            for key, size in pilot.sizes.items()
            if size
        }
        if found := designs(method, usable, seen)[:CANDIDATES]:
            build = getattr(estimators, method)
            return [build(*(choice.on(owner) for choice in design)) for design in found], pilot
    raise Undefined(
        f"no tokens meet conditions †4 and †5: in a pilot of {sum(pilot.sizes.values()):,} draws, "
        "too few contexts gave the same two usable tokens, as with a greedy host or another model"
    )


def designs(method: str, usable: Usable, law: Law) -> list[list[Choice]]:
    """The pairs of each candidate for a method, cheapest first. No context is used twice."""
    by_tokens = _choices(usable, law)
    choices = sorted(choice for found in by_tokens for choice in found)
    if method == "naive2":
        options = [found for found in by_tokens if len(found) == 2]
    elif method == "naive1":
        options = [
            [one, other]
            for one, other in combinations(choices[: 4 * CANDIDATES], 2)
            if not {one.first, one.second} & {other.first, other.second}
        ]
    else:
        options = [[choice] for choice in choices]
    return sorted(options, key=lambda design: sum(choice.cost**0.5 for choice in design))


def _choices(usable: Usable, law: Law) -> list[list[Choice]]:
    """For each two tokens, their best pair of contexts, and their best pair among the rest."""
    likely = {
        context: {string: p for string, p in row.items() if p >= LEAST_PROBABILITY}
        for context, row in law.items()
    }
    commonest = Counter(string for row in likely.values() for string in row).most_common(TOKENS)
    by_tokens = []
    for (b, _), (a, _) in combinations(commonest, 2):
        contexts = [context for context, row in likely.items() if a in row and b in row]
        gaps = np.array([usable[context][a] - usable[context][b] for context in contexts])
        noise = np.sqrt([1 / likely[context][a] + 1 / likely[context][b] for context in contexts])
        i, j = np.nonzero(gaps[:, None] - gaps >= LEAST_SPREAD)
        # At Theorem 15's shares, each g has N times the variance noise * (the sum of both noises).
        g_variances = [noise[side] * (noise[i] + noise[j]) for side in (i, j)]
        costs = copy_est_variance(gaps[i] - gaps[j], 1, g_variances)
        ranked = (Choice(costs[n], contexts[i[n]], contexts[j[n]], a, b) for n in costs.argsort())
        if best := next(ranked, None):
            rest = (c for c in ranked if not {c.first, c.second} & {best.first, best.second})
            by_tokens.append([best, *islice(rest, 1)])
    return by_tokens
