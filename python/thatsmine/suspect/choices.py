"""How many choices (`n`) to ask for, and how many of them to believe.

Some hosts draw once and copy the token into every choice. Dropping a reply's extra choices
because they agree would favour rare tokens, so what a request may contribute is settled before
it is sent, from earlier replies alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

MOST_CHOICES = 16
CREDIT = 32  # extra choices that may be used after the last request whose choices differed
FIRST_TRIALS = 4
DRAWS_PER_TRIAL = 50  # one more trial is earned by this many draws


class Plan(NamedTuple):
    """Ask for `n` choices and use the first `used`. A trial asks for two and uses one."""

    n: int
    used: int
    serial: int = 0


SINGLE = Plan(1, 1)


class ChoicePolicy:
    def __init__(self) -> None:
        self._limit = MOST_CHOICES
        self._limit_finding: str | None = None
        self._differed = False
        self._on_credit: dict[int, int] = {}  # extra choices used, by request
        self._in_flight = 0
        self._serial = 0
        self._trials = 0
        self._agreeing_trials = 0  # in a row

    @property
    def findings(self) -> list[str]:
        findings = [self._limit_finding] if self._limit_finding else []
        if self._agreeing_trials >= FIRST_TRIALS and self._limit > 1:
            findings.append(
                "The choices within a reply kept agreeing and may be copies, so `n` is not in use."
            )
        return findings

    def plan(self, wanted: int, draws: int, can_waste: bool) -> Plan:
        """The next request for a prompt that needs `wanted` more draws. Pass it to `settle`."""
        if wanted == 1 or self._limit == 1:
            return SINGLE
        credit = CREDIT - sum(self._on_credit.values()) if self._differed else 0
        if credit:
            n = used = min(wanted, self._limit, credit + 1)
        elif self._in_flight or not can_waste:
            return SINGLE
        elif self._trials < FIRST_TRIALS + draws // DRAWS_PER_TRIAL:
            self._trials += 1
            n, used = 2, 1
        else:
            return SINGLE
        self._serial += 1
        self._in_flight += 1
        if used > 1:
            self._on_credit[self._serial] = used - 1
        return Plan(n, used, self._serial)

    def settle(self, plan: Plan, outcomes: Sequence[object]) -> None:
        """Learn from what a request brought back, which is nothing if it failed."""
        if plan is SINGLE:
            return
        self._in_flight -= 1
        if not outcomes:
            self._on_credit.pop(plan.serial, None)
            return
        if len(outcomes) < plan.n:
            self._lower(len(outcomes), "ignores")
        if len({outcome for outcome in outcomes if isinstance(outcome, str)}) > 1:
            self._differed, self._agreeing_trials = True, 0
            self._on_credit = {s: n for s, n in self._on_credit.items() if s > plan.serial}
        elif plan.used < plan.n:
            self._agreeing_trials += 1

    def refused(self, plan: Plan) -> None:
        """Fall back to the next power of two. A refusal costs no draws."""
        self._lower(1 << ((plan.n - 1).bit_length() - 1), "refuses")

    def _lower(self, limit: int, verb: str) -> None:
        if limit < self._limit:
            self._limit = limit
            self._limit_finding = (
                f"The host {verb} `n`, so each draw takes a request."
                if limit == 1
                else f"The host {verb} a large `n`, so a request asks for at most {limit} draws."
            )
