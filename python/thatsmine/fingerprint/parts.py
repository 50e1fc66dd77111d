"""What every kind of table has in a fingerprint: a public header, and rows that it commits to."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

import msgspec
from msgspec import Meta

from thatsmine.fingerprint.tree import Tree, depth, root_above
from thatsmine.probes.pool import Table
from thatsmine.probes.table import Origin

Count = Annotated[int, Meta(ge=0, lt=2**31)]


class Damaged(ValueError):
    """Its message is a clause that says what is wrong. The caller knows where."""


class Row(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    salt: bytes  # random, so that a row's hash cannot confirm a guess at its text

    @property
    def leaf(self) -> bytes:
        return msgspec.json.encode(self)


class Header(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """All of a table that is no probe's own. `root` commits it to its rows."""

    row_type: ClassVar[type[Row]]

    origin: Origin
    api: Annotated[str, Meta(pattern="^(chat|completions)$")]
    probes: Annotated[int, Meta(ge=1, le=2**16)]
    root: str

    @property
    def logits(self) -> int:
        """How many its rows unpack to."""
        return 0

    def table(self, rows: Mapping[int, Any]) -> Table:
        """The table with these rows, by probe."""
        raise NotImplementedError

    def holds(self, probe: int, row: Row, proof: Sequence[bytes]) -> bool:
        placed = 0 <= probe < self.probes and len(proof) == depth(self.probes)
        return placed and root_above(row.leaf, probe, proof) == self.root


def root_of(rows: Sequence[Row]) -> str:
    return Tree([row.leaf for row in rows]).root
