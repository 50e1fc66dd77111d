"""What `audit` and `identify` have in common, so that one runner and one record serve both.

A *planner* chooses steps. It may guess, fit and toss coins, and is never run again. A *ledger*
checks each step and settles it against the host's answers. All that a verdict rests on is in the
ledger, so replaying the steps and answers of a record into a new one verifies or resumes a run.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol

import msgspec

from thatsmine.draws import Answer, Ask
from thatsmine.errors import InputError
from thatsmine.probes.pool import Pool, Table


class Step(msgspec.Struct, frozen=True, kw_only=True, tag=str.lower, tag_field="step"):
    """One round: `counts[i]` draws of `probes[i]`, which are rows of the table numbered `table`."""

    table: int = 0
    probes: list[int]
    counts: list[int]


class UnsoundStep(InputError):
    """A step that would break an error bound. No planner of ours makes one."""


class Ledger(Protocol):
    """It reads only the rows of its tables that `rows_read` has named; the rest may be blank."""

    @property
    def step_types(self) -> Any:
        """The union of the `Step` classes that it settles."""

    @property
    def tables(self) -> Sequence[Table]: ...

    @property
    def is_settled(self) -> bool:
        """Whether the outcome is fixed. Later steps only refine estimates."""

    @property
    def log_threshold(self) -> float: ...

    def use(self, index: int, table: Table) -> None:
        """Take a table that the run did not begin with, or refuse it as an `UnsoundStep`."""

    def rows_read(self, step: Any) -> Iterable[tuple[int, int]]:
        """The (table, probe) pairs that `asks` and `settle` need for this step."""

    def asks(self, step: Any) -> list[Ask]: ...

    def settle(self, step: Any, answers: Sequence[Answer]) -> None:
        """Answers that fall short of their asks stop the run."""

    def log_evidence(self) -> dict[str, float]:
        """The natural logarithm of each claim's e-value, by the name of the claim."""


Planner = Iterator[Step]
"""Each step must be settled before the next is taken. It may start from any state of its ledger."""

MoreProbes = Callable[[list[str]], Pool | None]
"""Given the words that probes aim at already, a new pool; None if no more draws are allowed."""


class HostFacts(msgspec.Struct, frozen=True, kw_only=True):
    """What the transport knows about a run and the ledger does not."""

    draws: int
    requests: int
    base_url: str = ""
    served_name: str = ""
    api: str = ""
    findings: tuple[str, ...] = ()
    unusable: dict[str, int] = {}  # draws that showed no token, by cause
    stopped: str | None = None  # why a round came back short: draws, requests or reasoning
