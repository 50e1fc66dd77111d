"""The state of a run. Live, resumed or verified, it is moved on by the same calls."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from thatsmine.draws import Answer, Ask, Exchange, Thinking, answers_from
from thatsmine.procedure import HostFacts, Ledger
from thatsmine.record.entries import Answered, Plan, Sitting


class Course:
    """A ledger, the round that is open in it, and all that has been counted.

    Attributes:
        step: The step whose answers are awaited, if any.
        exchanges: Those of the open round, without their bodies.
        rows_read: Every (table, probe) that the ledger has been allowed to read.
        trace: After each step, the draws so far and the ledger's evidence.
    """

    def __init__(self, plan: Plan, ledger: Ledger) -> None:
        self.plan = plan
        self.ledger = ledger
        self.step: Any = None
        self.asks: list[Ask] = []
        self.exchanges: list[Exchange] = []
        self.rows_read: set[tuple[int, int]] = set()
        self.trace: list[tuple[int, dict[str, float]]] = []
        self.thinking: Thinking = "default"
        self.draws = self.requests = 0
        self._unusable: Counter[str] = Counter()
        self._texts: dict[tuple[str | None, ...], tuple[str | None, ...]] = {}

    def sit(self, sitting: Sitting) -> None:
        self.draws += sitting.unasked_draws

    def begin(self, step: Any) -> None:
        self.rows_read.update(self.ledger.rows_read(step))
        self.step, self.asks = step, self.ledger.asks(step)

    def count(self, exchange: Exchange) -> None:
        self.draws += exchange.served
        self.requests += 1
        if exchange.unusable:
            self._unusable.update(exchange.unusable)
        if exchange.slots:  # a round may have a million, so keep only what its answers need
            texts = self._texts.setdefault(exchange.texts, exchange.texts)
            self.exchanges.append(replace(exchange, texts=texts, time=0.0, request="", reply=""))

    def settle(self, answered: Answered | None = None) -> None:
        """End the open round, with `answered` or else with its exchanges."""
        answers: Sequence[Answer]
        if answered:
            answers = answered.answers
            self.draws += answered.draws
            self.requests += answered.requests
        else:
            answers = answers_from(self.asks, self.exchanges)
        self.ledger.settle(self.step, answers)
        self.step, self.asks, self.exchanges = None, [], []
        self._texts.clear()
        self.trace.append((self.draws, self.ledger.log_evidence()))

    def facts(self, findings: Sequence[str], stopped: str | None) -> HostFacts:
        return HostFacts(
            draws=self.draws,
            requests=self.requests,
            base_url=self.plan.base_url,
            served_name=self.plan.served_name,
            api=self.plan.connection.api,
            findings=tuple(findings),
            unusable=dict(self._unusable),
            stopped=stopped,
        )
