"""How many choices (`n`) to ask for, and how many of them to believe.

Some hosts draw once and copy the token into every choice, in all replies or only in some.
Dropping a reply's extra choices because they agree would favour rare tokens, so what a request
may contribute is settled before it is sent, from earlier replies alone.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from thatsmine.turns import Prompt

MOST_CHOICES = 16
WORTH_A_TRIAL = 8  # draws wanted for one prompt
SHORT_RUN = 200  # draws, after which a trial is worth its cost for any prompt
FIRST_TRIALS = 4
DRAWS_PER_TRIAL = 50  # one more trial is earned by this many draws
COPIED_SHARE = 0.3  # of replies, on the host that the test is tuned for
DOUBT = 10.0  # evidence of copying at which only trials go on
SUSPICION = 50.0  # at which it is reported
PROOF = 1000.0  # for each reply tested, at which `n` is given up; a long run has many flukes


class Plan(NamedTuple):
    """Ask for `n` choices and use the first `used`. A trial asks for more than it uses."""

    n: int
    used: int


SINGLE = Plan(1, 1)
TRIAL = Plan(2, 1)


class ChoicePolicy:
    def __init__(self, takes_n: bool) -> None:
        self._limit = MOST_CHOICES if takes_n else 1
        self._limit_finding: str | None = None
        self._seen: defaultdict[Prompt, dict[Hashable, int]] = defaultdict(dict)  # by prompt
        self._differed = False  # the choices of some reply
        self._evidence = 1.0
        self._tested = 0  # replies
        self._given_up = False
        self._in_flight = 0
        self._trials = 0
        self._against_chance = 1.0  # the odds against every reply so far agreeing

    @property
    def copies(self) -> bool:
        odds = self._evidence if self._differed else self._against_chance
        return self._limit > 1 and odds >= SUSPICION

    @property
    def most_choices(self) -> int:
        return self._limit if self._differed and self._evidence < DOUBT else 1

    @property
    def findings(self) -> list[str]:
        findings = [self._limit_finding] if self._limit_finding else []
        if self.copies:
            findings.append(
                "The choices within a reply agree so often that they may be copies; `n` is unused."
            )
        return findings

    def plan(self, prompt: Prompt, wanted: int, draws: int, can_waste: bool) -> Plan:
        """The next request for a prompt that needs `wanted` more draws. Pass it to `settle`."""
        if wanted == 1 or self._limit == 1 or self._given_up:
            return SINGLE
        # A host with a cache or a fixed seed repeats whole replies, so `n` waits for separate
        # requests to differ. It never exceeds the draws that its choices can be compared with.
        seen = self._seen[prompt]
        if len(seen) < 2:
            return SINGLE
        if self.most_choices > 1:
            n = min(wanted, self._limit, sum(seen.values()))
            plan = Plan(n, n)
        elif can_waste and not self._in_flight and self._trial_is_due(wanted, draws):
            self._trials += 1
            plan = TRIAL
        else:
            return SINGLE
        self._in_flight += 1
        return plan

    def settle(self, prompt: Prompt, plan: Plan, outcomes: Sequence[Hashable]) -> None:
        """Learn from what a request brought back, which is nothing if it failed."""
        if self._limit == 1:
            return
        seen = self._seen[prompt]
        outcomes = outcomes[: plan.n]
        for outcome in outcomes:
            seen[outcome] = seen.get(outcome, 0) + 1
        if plan is SINGLE:
            return
        self._in_flight -= 1
        if 0 < len(outcomes) < plan.n:
            self._lower(len(outcomes), "ignores")
        if len(outcomes) > 1:
            self._weigh(outcomes, list(seen.values()))

    def refused(self, plan: Plan) -> None:
        """Fall back to the next power of two. A refusal costs no draws."""
        self._lower(1 << ((plan.n - 1).bit_length() - 1), "refuses")

    def _trial_is_due(self, wanted: int, draws: int) -> bool:
        worth_it = wanted >= WORTH_A_TRIAL or draws >= SHORT_RUN
        return worth_it and self._trials < FIRST_TRIALS + draws // DRAWS_PER_TRIAL

    def _weigh(self, outcomes: Sequence[Hashable], counts: list[int]) -> None:
        """Bet that choices agree more within a reply than among all the draws for its prompt.

        Independent draws are exchangeable, which gives the exact chance that this many of them
        are alike. The evidence restarts at 1, to notice a host that begins to copy.
        """
        n = len(outcomes)
        factor = 1 - COPIED_SHARE
        if len(set(outcomes)) == 1:
            chance = sum(math.comb(count, n) for count in counts) / math.comb(sum(counts), n)
            factor += COPIED_SHARE / chance
            self._against_chance /= chance
        else:
            self._differed = True
        if not self._given_up:
            self._evidence = max(self._evidence * factor, 1)
            self._tested += 1
            self._given_up = self._evidence >= PROOF * self._tested

    def _lower(self, limit: int, verb: str) -> None:
        if limit < self._limit:
            self._limit = limit
            self._limit_finding = (
                f"The host {verb} `n`, so each draw takes a request."
                if limit == 1
                else f"The host {verb} a large `n`, so a request asks for at most {limit} draws."
            )
