"""The final pipeline against a live suspect: pilot, plan, growing sample, outcome."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from msgspec.structs import asdict, replace

from thatsmine.draws import Suspect
from thatsmine.errors import InputError
from thatsmine.methods import METHODS, PAPER_DRAWS
from thatsmine.model import Model
from thatsmine.paper import choosing, recovery, wording
from thatsmine.paper.allocation import best_plan
from thatsmine.paper.conditions import Violation
from thatsmine.paper.decision import LEAST_COUNT, Rule, follow
from thatsmine.paper.owner import Owner
from thatsmine.paper.priors import Prior, pilot_prior
from thatsmine.paper.result import Bias, Estimate, PaperResult, Tally
from thatsmine.paper.sample import Sample
from thatsmine.paper.statistic import Contrast, Statistic, Undefined, watched_by
from thatsmine.text import printable

PILOT_SHARE = 1 / 3  # of the draws, at most
PRIOR_LAWS = 100


async def run_method(
    model: Model,
    suspect: Suspect,
    method: str,
    *,
    api: str = "chat",
    alpha: float = Rule().alpha,
    max_draws: int = PAPER_DRAWS,
    first_token: str = "limit",
    exponent: float | None = None,
    prior: Prior | None = None,
    seed: int | None = None,
) -> PaperResult:
    """Run one of `METHODS`, on contexts and tokens chosen for this model and this suspect.

    `api` and `first_token` must be those of the suspect. See `Rule` for `alpha` and `exponent`.
    `prior` replaces the pilot as the guide to planning, and `seed` fixes the contexts.
    """
    if method not in METHODS:
        raise InputError(f"There is no method {printable(method)}. Use {' or '.join(METHODS)}.")
    run = _Run(Owner(model, api, first_token), suspect, Rule(alpha, exponent), max_draws, seed)
    contexts = choosing.context_pool(run.owner, run.rng)
    try:
        candidates, pilot = await choosing.pilot_candidates(
            method, run.owner, suspect, contexts, run.pilot_budget
        )
    except Undefined as cause:
        return _undefined(cause)
    return await run.finish(candidates, pilot, prior)


async def run_candidates(
    owner: Owner,
    suspect: Suspect,
    candidates: Sequence[Statistic],
    *,
    rule: Rule | None = None,
    max_draws: int = PAPER_DRAWS,
    prior: Prior | None = None,
    seed: int | None = None,
) -> PaperResult:
    """The general method: run the best of your own statistics, which may be just one."""
    if not candidates:
        raise InputError("There is no statistic to run; give at least one.")
    run = _Run(owner, suspect, rule or Rule(), max_draws, seed)
    try:
        possible, pilot = await run.pilot(candidates)
    except Undefined as cause:
        return _undefined(cause)
    return await run.finish(possible, pilot, prior)


class _Run:
    def __init__(
        self, owner: Owner, suspect: Suspect, rule: Rule, max_draws: int, seed: int | None
    ) -> None:
        self.owner = owner
        self.rng = np.random.default_rng(seed)
        self.pilot_budget = int(max_draws * PILOT_SHARE)
        self._suspect = suspect
        self._rule = rule
        self._last_draw = suspect.draws + max_draws

    async def pilot(self, candidates: Sequence[Statistic]) -> tuple[list[Statistic], Sample]:
        """The candidates whose strings the suspect emits (††), and the pilot that showed it."""
        for pair in (pair for candidate in candidates for pair in candidate.pairs):
            pair.spread()  # equal gaps are found before any draw is spent
        watched = watched_by(c for candidate in candidates for c in candidate.contrasts)
        pilot = Sample(watched, self.owner.first_token)
        size, largest = choosing.PILOT_DRAWS, self.pilot_budget // len(watched)
        while True:
            await pilot.grow(self._suspect, dict.fromkeys(watched, min(size, largest)))
            if possible := [c for c in candidates if pilot.rarest(c.contrasts)[0]]:
                return possible, pilot
            if size >= largest:
                _, string, contrast = pilot.rarest(candidates[0].contrasts)
                names = ("†4", "†5") if candidates[0].pairs else ("††1", "††2")
                condition = names[string not in contrast.a]
                missing = pilot.describe(string, contrast)
                raise Undefined(f"a zero count, against condition {condition}: {missing}")
            size *= 2

    async def finish(
        self, candidates: Sequence[Statistic], pilot: Sample, prior: Prior | None
    ) -> PaperResult:
        """Plan, then draw afresh: the pilot chose the tokens, so it cannot also test them."""
        watched = watched_by(c for candidate in candidates for c in candidate.contrasts)
        prior = prior or pilot_prior(pilot)
        try:
            plan = best_plan(candidates, [prior(watched, self.rng) for _ in range(PRIOR_LAWS)])
        except Undefined as cause:
            return _undefined(cause)
        statistic = plan.statistic
        singles = _single_tokens(self.owner, statistic, pilot)
        sample = Sample(watched_by([*statistic.contrasts, *singles]), self.owner.first_token)
        schedule = self._rule.schedule(self._last_draw - self._suspect.draws)
        z = self._rule.critical_value(len(schedule))
        try:
            looks = await follow(plan, sample, self._suspect, self._rule, schedule)
            if statistic.constant is not None:
                outcome, reason = wording.tested(statistic, looks[-1], self._rule.exponent is None)
            elif statistic.pairs:
                outcome, reason = wording.estimated(
                    recovery.temperature(statistic.pairs, sample, z)
                )
            else:
                outcome, reason = "undefined", "undefined: φ has no constant to be tested against."
            result = PaperResult(outcome=outcome, reason=reason, looks=tuple(looks))
        except Undefined as cause:
            result = _undefined(cause)

        # A bias is one explanation of a rejection by est2, so its estimates are still worth having.
        explained = result.outcome == "exact copy rejected" and statistic.assumes_no_bias
        if statistic.pairs and (result.outcome == "consistent" or explained):
            result = self._with_settings(result, statistic, singles, sample, z)
        differ = any(n != len(self.owner.prompt_tokens(c)) for c, n in pilot.prompt_tokens.items())
        caveats = wording.caveats(statistic, self.owner.first_token, differ)
        tallies = (Tally(key.context, n, sample.counts(key)) for key, n in sample.sizes.items())
        return replace(
            result,
            reason=" ".join([result.reason, *caveats]),
            constant=statistic.constant,
            experiments=tuple(tallies),
        )

    def _with_settings(
        self,
        result: PaperResult,
        statistic: Statistic,
        singles: list[Contrast],
        sample: Sample,
        z: float,
    ) -> PaperResult:
        temperature: Estimate | None = None
        with suppress(Undefined):
            temperature = recovery.temperature(statistic.pairs, sample, z)
        if temperature is None or temperature.low <= 0:
            return result
        biases = []
        for single in singles:
            if sample.rarest([single])[0] >= LEAST_COUNT:
                found = recovery.bias(statistic.pairs, single, self.owner.gap(single), sample, z)
                biases.append(Bias(**asdict(found), token=single.a[0]))
        return replace(
            result,
            temperature=temperature,
            hint=recovery.round_value_hint(temperature),
            reference_token=statistic.pairs[0].first.b[0],
            biases=tuple(biases),
        )


def _single_tokens(owner: Owner, statistic: Statistic, pilot: Sample) -> list[Contrast]:
    """Each token that the pilot saw beside the reference, on the context that showed it best."""
    if not statistic.pairs:
        return []
    reference = statistic.pairs[0].first.b[0]
    options = []
    for contrast in (contrast for pair in statistic.pairs for contrast in pair.contrasts):
        counts = pilot.counts(contrast.experiment)
        for string, count in counts.items():
            if string != reference and count and counts.get(reference):
                single = Contrast(contrast.context, (string,), (reference,), contrast.run)
                options.append((1 / count + 1 / counts[reference], single))
    best: dict[str, Contrast] = {}
    for _, single in sorted(options, key=lambda option: option[0]):
        with suppress(Violation):  # a string of another candidate need not be a token
            owner.check(single)
            best.setdefault(single.a[0], single)
    return list(best.values())


def _undefined(cause: Undefined) -> PaperResult:
    return PaperResult(outcome="undefined", reason=wording.undefined(cause))
