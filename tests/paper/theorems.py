"""The paper's theorems, measured on real logits. bench/theorems.py runs these at full size."""

import asyncio
import math
from collections import defaultdict
from contextlib import suppress

import numpy as np
from msgspec.structs import replace
from scipy.stats import kstest

from paper.hosts import LawHost
from thatsmine.paper import (
    Owner,
    Rule,
    Sample,
    Statistic,
    choosing,
    est,
    est2,
    naive1,
    naive2,
    recovery,
    theory,
)
from thatsmine.paper.allocation import least_variance, optimal_shares, plan_under
from thatsmine.paper.decision import follow
from thatsmine.paper.priors import law_of
from thatsmine.paper.statistic import SAME_G, Undefined, linearize, watched_by
from thatsmine.simulate.sampling import Sampler
from thatsmine.simulate.settings import Settings

HIDDEN = Settings(temperature=0.8, random_bias_sd=0.3)
SIZES = (1_000, 4_000, 16_000, 64_000, 256_000)  # draws over all experiments
TOLERANCE = 0.05  # of a variance against its formula, from 16,000 draws on
LISTED_SETTINGS = {
    "top-p": {"top_p": 0.9},
    "top-p after T": {"top_p": 0.9, "truncate_first": False},
    "top-k": {"top_k": 10},
    "typical": {"typical_p": 0.9},
    "min-p": {"min_p": 0.05},
    "tail-free": {"tail_free_z": 0.95},
    "top-a": {"top_a": 0.1},
    "p_max^η": {"top_power": 4},
    "η": {"eta_cutoff": 0.003},
    "Mirostat": {"mirostat": 1, "mirostat_tau": 4},
    "Mirostat 2": {"mirostat": 2, "mirostat_tau": 4},
    "frequency": {"frequency_penalty": 1},
    "presence": {"presence_penalty": 1},
    "repetition": {"repetition_penalty": 1.3},
    "no-repeat": {"no_repeat_ngram": 2},
    "JSON mode": {"json_mode": True},
    "tools off": {"tool_penalty": math.inf},
}


class Study:
    """A copy behind `HIDDEN`, and the statistics that the paper's heuristics choose for it."""

    def __init__(self, model, seed=0):
        self.owner = owner = Owner(model)
        self.rng = np.random.default_rng(seed)
        usable, plain = choosing.usable_tokens(owner, choosing.context_pool(owner, self.rng))
        choices = choosing.designs("naive2", usable, plain)[0]
        self.pair, other = (choice.on(owner) for choice in choices)

        _, first, second, a, b = choices[0]
        shared = [token for token in plain[first] if token in plain[second] and token not in (a, b)]
        shared.sort(key=lambda token: 1 / plain[first][token] + 1 / plain[second][token])
        wide = owner.pair(first, second, (a, shared[0]), (b, shared[1]))
        # Tokens a and b each against a third, in the same runs, so that the g's share a count.
        coupled = [owner.pair(first, second, (token,), (shared[0],)) for token in (a, b)]
        coupled = max(coupled, key=lambda pair: abs(pair.spread()))
        self.statistics = {
            "g": Statistic([self.pair.first], lambda g: g[0]),
            "g, k = 2": Statistic([wide.first], lambda g: g[0]),
            "est": est(self.pair),
            "est2": est2(self.pair),
            "Naive I": naive1(self.pair, other),
            "Naive II": naive2(self.pair, other),
            "shared runs": naive1(self.pair, coupled),
        }

        def least_share(statistic):
            return min(optimal_shares(theory.q(statistic, plain)).values())

        # The best pairs are nearly balanced, so they gain little from allocation.
        others = (est2(choice.on(owner)) for (choice,) in choosing.designs("est2", usable, plain))
        self.statistics["est2, uneven"] = next(s for s in others if 0.05 < least_share(s) < 0.15)
        self.watched = watched_by(c for s in self.statistics.values() for c in s.contrasts)
        self.law = law_of(owner, HIDDEN, self.watched)

    def true_bias(self, pair, settings):
        bias = Sampler(settings, self.owner.model.vocabulary.pieces).bias
        a, b = (self.owner.token(pair.first.context, token) for token in pair.first.strings)
        return bias[a] - bias[b]

    def replicate(self, statistic, sizes, repeats, law=None):
        """φ in each repeat where it is defined, and its first-order part, whose mean is zero."""
        law, contrasts = law or self.law, statistic.contrasts
        ratios = {}  # observed share over probability
        for key, strings in watched_by(contrasts).items():
            p = np.array([law[key.context][string] for string in strings])
            counts = self.rng.multinomial(sizes[key], [*p, 1 - p.sum()], repeats)[:, :-1]
            ratios[key] = dict(zip(strings, (counts / sizes[key] / p).T, strict=True))

        def contrasted(transform):
            sides = ((ratios[c.experiment], zip(c.a, c.b, strict=True)) for c in contrasts)
            return np.array(
                [sum(transform(r[a]) - transform(r[b]) for a, b in ab) for r, ab in sides]
            )

        limits = theory.c(contrasts, law)
        with np.errstate(divide="ignore", invalid="ignore"):
            g = limits[:, None] + contrasted(np.log)
            defined = np.isfinite(g).all(axis=0)
            if statistic.pairs:
                defined &= (np.abs(g[::2] - g[1::2]) >= 2 * SAME_G).all(axis=0)
        linear = linearize(statistic.phi, limits)[1] @ contrasted(np.positive)
        return statistic.phi(g[:, defined]), linear[defined]


def evenly(statistic, total):
    experiments = watched_by(statistic.contrasts)
    return dict.fromkeys(experiments, total // len(experiments))


def invariance(study):
    """Theorems 2, 3 and 5: for each setting, the error in T or Δb, and how far it moved the law."""
    owner, contexts = study.owner, [contrast.context for contrast in study.pair.contrasts]
    pieces = owner.model.vocabulary.pieces

    def distributions(settings):
        sampler = Sampler(settings, pieces)
        laws = (sampler.distribution(owner.logits(c), owner.prompt_tokens(c)) for c in contexts)
        return np.array([np.bincount(ids, p, len(pieces)) for ids, p in laws])

    def survivors(p):
        for token in np.argsort(-p.min(axis=0)):
            if all(token not in owner.prompt_tokens(context) for context in contexts):
                yield (pieces[token].decode(),)

    plain, found = distributions(HIDDEN), {}
    for name, change in LISTED_SETTINGS.items():
        settings = replace(HIDDEN, **change)
        p = distributions(settings)
        tokens = survivors(p)
        pair = owner.pair(*contexts, next(tokens), next(tokens))
        c = theory.c(pair.contrasts, law_of(owner, settings, watched_by(pair.contrasts)))
        errors = pair.est(c) - HIDDEN.temperature, pair.est2(c) - study.true_bias(pair, settings)
        found[name] = {"error": np.abs(errors).max(), "moved": np.abs(p - plain).sum() / 4}
    return found


def asymptotics(study, name, repeats):
    """Theorems 1, 4, 6 and 8 to 19 for one statistic: a list over `SIZES` for each measure."""
    statistic = study.statistics[name]
    limit = statistic.phi(theory.c(statistic.contrasts, study.law))
    truth = statistic.constant
    if name.startswith("est2"):
        truth = study.true_bias(statistic.pairs[0], HIDDEN)
    elif truth is None:
        truth = HIDDEN.temperature if name == "est" else limit
    found = defaultdict(list)
    for total in SIZES:
        sizes = evenly(statistic, total)
        values, linear = study.replicate(statistic, sizes, repeats)
        variance = theory.variance(statistic, study.law, sizes)
        found["error"].append(np.median(np.abs(values - truth)))
        found["variance"].append(values.var(ddof=1) / variance)
        found["distance"].append(kstest((values - truth) / math.sqrt(variance), "norm").statistic)
        errors = values - linear - truth  # the same mean as without `linear`, and far less noise
        found["bias"].append(abs(errors.mean()))
        found["bias noise"].append(errors.std() / math.sqrt(len(errors)))
        found["undefined"].append(1 - len(values) / repeats)
    return found


def slope(values):
    """The power of N that the values follow, over the three largest sizes."""
    return np.polyfit(np.log(SIZES[-3:]), np.log(values[-3:]), 1)[0]


def allocation(study, name, repeats, total=64_000):
    """Theorem 15: the measured variance, over the formula's least, by the first context's share."""
    statistic = study.statistics[name]
    q = theory.q(statistic, study.law)
    best = next(iter(optimal_shares(q).values()))

    def measured(share):
        sizes = dict(zip(q, (round(total * share), round(total * (1 - share))), strict=True))
        return study.replicate(statistic, sizes, repeats)[0].var() / least_variance(q, total)

    return best, {share: measured(share) for share in sorted({best, 0.1, 0.3, 0.5, 0.7, 0.9})}


def coupling(study, repeats, total=64_000):
    """The measured variance on shared runs: over our formula, and over Theorem 12's."""
    statistic = study.statistics["shared runs"]
    sizes = evenly(statistic, total)
    gradient = linearize(statistic.phi, theory.c(statistic.contrasts, study.law))[1]
    apart = gradient**2 @ theory.covariance(statistic.contrasts, study.law).diagonal() / (total / 2)
    measured = study.replicate(statistic, sizes, repeats)[0].var()
    return measured / theory.variance(statistic, study.law, sizes), measured / apart


def rejections(study, model, repeats, exponent=0.25):
    """How often the threshold min(N)^-a rejects `model` by Naive Method I, over `SIZES`."""
    statistic = study.statistics["Naive I"]
    law = law_of(Owner(model), HIDDEN, study.watched)
    rates = []
    for total in SIZES:
        sizes = evenly(statistic, total)
        values, _ = study.replicate(statistic, sizes, repeats, law)
        rates.append(np.mean(np.abs(values) > min(sizes.values()) ** -exponent))
    return rates


def stopping(study, name, runs, alphas, budget=3200):
    """For each α: how often a copy is rejected at any look, and the last intervals miss T or Δb."""
    statistic = study.statistics[name]
    settings = replace(HIDDEN, random_bias_sd=0) if statistic.assumes_no_bias else HIDDEN
    law, pair = law_of(study.owner, settings, study.watched), statistic.pairs[0]
    plan, host = plan_under(statistic, [law]), LawHost(law, study.rng)
    bias = study.true_bias(pair, settings)
    endless = Rule(alpha=1e-300, precision=0)  # so that one run serves every α
    schedule = endless.schedule(budget)
    wrong = {alpha: np.zeros(3) for alpha in alphas}

    async def run():
        sample = Sample(watched_by(statistic.contrasts))
        score = max(look.score for look in await follow(plan, sample, host, endless, schedule))
        for alpha in alphas:
            z = Rule(alpha).critical_value()
            t = recovery.temperature(statistic.pairs, sample, z)
            b = recovery.bias(statistic.pairs, pair.first, pair.gaps[0], sample, z)
            rejected = score > Rule(alpha).critical_value(len(schedule))
            missed = not t.low <= HIDDEN.temperature <= t.high, not b.low <= bias <= b.high
            wrong[alpha] += (rejected, *missed)

    async def run_all():
        defined = 0
        while defined < runs:  # as in the paper, rates are given that the estimate is defined
            with suppress(Undefined):
                await run()
                defined += 1

    asyncio.run(run_all())
    return {alpha: counts / runs for alpha, counts in wrong.items()}


def is_invariant(found):
    return (
        found["error"] < 1e-9 and found["moved"] > 1e-12
    )  # a setting that does nothing is no test


def judge(found):
    """Whether the `asymptotics` of one statistic bear out each claim, and the figures."""
    error, bias = slope(found["error"]), slope(found["bias"])
    ratios, distance = np.array(found["variance"]), found["distance"][-1]
    undefined = max(found["undefined"])
    # The biases of two estimates can nearly cancel, so N times the bias is judged with its noise.
    scaled, noise = (np.multiply(SIZES, found[name])[-3:] for name in ("bias", "bias noise"))
    return {
        "consistency": (abs(error + 0.5) < 0.05, f"median error falls as N^{error:.3f}"),
        "variance": (
            np.abs(ratios[-3:] - 1).max() < TOLERANCE,
            f"{np.round(ratios, 3).tolist()} of the formula; up to {undefined:.2%} undefined",
        ),
        "normality": (distance < 0.02, f"Kolmogorov distance {distance:.4f}"),
        "bias": (
            np.ptp(scaled) < 0.1 * scaled.mean() + 5 * noise.max(),
            f"falls as N^{bias:.3f}; times N, {np.round(scaled, 2).tolist()} ± {noise.max():.2f}",
        ),
    }


def is_optimal(best, ratios):
    return abs(ratios[best] - 1) < TOLERANCE and min(ratios.values()) > 1 - TOLERANCE


def decides(copy, sibling):
    return copy[-1] < 0.01 and sibling[-1] > 0.99
