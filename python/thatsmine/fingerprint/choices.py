"""A `Pool` taken apart into a header and a row for each prompt, and put together again."""

import secrets
from collections.abc import Mapping
from typing import Annotated, ClassVar, Self

from msgspec import Meta

from thatsmine.fingerprint.parts import Damaged, Header, Row, root_of
from thatsmine.probes.pool import ROUND, WORDS, Choice, Pool, Reference


class ChoiceRow(Row, frozen=True, kw_only=True):
    choice: Choice


class PoolHeader(Header, frozen=True, kw_only=True):
    row_type: ClassVar[type[Row]] = ChoiceRow

    models: Annotated[tuple[Reference, ...], Meta(min_length=3)]

    def __post_init__(self) -> None:
        if self.probes % ROUND:
            raise ValueError("a pool's rows do not make whole conversations")

    @classmethod
    def with_rows(cls, pool: Pool) -> tuple[Self, list[ChoiceRow]]:
        rows = [ChoiceRow(salt=secrets.token_bytes(16), choice=c) for c in pool.choices.values()]
        header = cls(
            origin=pool.origin,
            api=pool.api,
            models=pool.models,
            probes=len(rows),
            root=root_of(rows),
        )
        return header, rows

    def table(self, rows: Mapping[int, ChoiceRow]) -> Pool:
        choices = {probe: row.choice for probe, row in rows.items()}
        if any(list(map(len, c.logprobs)) != [WORDS] * len(self.models) for c in choices.values()):
            raise Damaged("a probe's log-probabilities are not as many as its pool's header says")
        return Pool(
            origin=self.origin, api=self.api, models=self.models, size=self.probes, choices=choices
        )
