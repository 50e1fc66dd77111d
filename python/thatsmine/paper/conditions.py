"""The regularity conditions that need no model. `Owner` checks the rest of †."""

from collections.abc import Sequence
from itertools import permutations

from thatsmine.errors import InputError
from thatsmine.paper.statistic import quoted


class Violation(InputError):
    """A string breaks a regularity condition."""

    def __init__(self, condition: str, token: str, why: str) -> None:
        super().__init__(f"Condition {condition} fails: {quoted(token)} {why}; choose another.")
        self.condition = condition
        self.token = token


def check_completions(strings: Sequence[str], first_token: str) -> None:
    """Condition (*): no reply may count for two of the strings, so that counts are multinomial."""
    for string, other in permutations(strings, 2):
        if string == other:
            raise Violation("(*)", string, "is listed twice")
        if first_token == "atomic" and string.startswith(other):
            raise Violation("(*)", string, f"completes {quoted(other)}")
