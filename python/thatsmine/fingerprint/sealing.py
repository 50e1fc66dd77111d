"""A fingerprint: tables, and the one hash that commits their owner to every probe."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Literal, Self, TypeVar

import msgspec

from thatsmine.fingerprint.choices import PoolHeader
from thatsmine.fingerprint.parts import Damaged, Header, Row
from thatsmine.fingerprint.rows import LogitHeader
from thatsmine.fingerprint.tree import Tree
from thatsmine.probes.pool import Pool, Table
from thatsmine.probes.table import ProbeTable

FORMAT_VERSION = 2
MOST_CELLS = 2**27  # logits in all; as float32 they take half a gigabyte

Purpose = Literal["audit", "identify"]
T = TypeVar("T")


class Manifest(msgspec.Struct, frozen=True, omit_defaults=True):
    """The public part of a fingerprint, and the top node of its tree."""

    version: int
    purpose: Purpose
    tables: list[LogitHeader]
    pools: list[PoolHeader] = []

    def __post_init__(self) -> None:
        if not self.headers:
            raise ValueError("it is empty")

    @property
    def headers(self) -> list[Header]:
        return [*self.tables, *self.pools]


def hash_of(manifest: bytes) -> str:
    """Taken over the bytes as first written, which no later release has to reproduce."""
    return sha256(manifest).hexdigest()


def read_manifest(manifest: bytes) -> Manifest:
    try:
        return msgspec.json.decode(manifest, type=Manifest)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Damaged(f"its list of tables cannot be read ({error})") from None


def tables_in_use(tables: Sequence[T], made_for: Purpose, used_for: Purpose) -> Sequence[T]:
    """An audit's fingerprint can stand in a line-up, by its first table."""
    return tables if made_for == used_for else tables[:1]


def check_size(headers: Iterable[Header]) -> None:
    if sum(header.logits for header in headers) > MOST_CELLS:
        raise Damaged(f"its tables claim over {MOST_CELLS:,} logits")


@dataclass(frozen=True, repr=False)
class SealedTable:
    purpose: Purpose  # that of its fingerprint
    header: Header
    rows: Sequence[Row]

    @cached_property
    def tree(self) -> Tree:
        return Tree([row.leaf for row in self.rows])

    @cached_property
    def table(self) -> Table:
        return self.header.table(dict(enumerate(self.rows)))


class Fingerprint:
    """All that an audit or an identification needs of some models. Its probes are secrets.

    Attributes:
        hash: What the owner can publish beforehand. It reveals no probe.
        purpose: `audit` for one model and its rivals, or `identify` for a line-up.
    """

    def __init__(self, manifest: bytes, rows: Sequence[Sequence[Row]]) -> None:
        listed = read_manifest(manifest)
        check_size(listed.headers)
        if [len(own) for own in rows] != [header.probes for header in listed.headers]:
            raise Damaged("its probes are not as many as its tables say")
        self.manifest = manifest
        self.hash = hash_of(manifest)
        self.purpose = listed.purpose
        self.version = listed.version
        self._listed = listed
        pairs = zip(listed.headers, rows, strict=True)
        self.sealed = [SealedTable(listed.purpose, *pair) for pair in pairs]
        if any(sealed.tree.root != sealed.header.root for sealed in self.sealed):
            raise Damaged("its probes do not have the hash that it states")

    @classmethod
    def of(cls, purpose: Purpose, tables: Sequence[Table]) -> Self:
        """Salts are drawn afresh, so equal tables give unrelated hashes. Pools come last."""
        logits = [LogitHeader.with_rows(t) for t in tables if isinstance(t, ProbeTable)]
        pools = [PoolHeader.with_rows(t) for t in tables if isinstance(t, Pool)]
        listed = Manifest(FORMAT_VERSION, purpose, [h for h, _ in logits], [h for h, _ in pools])
        return cls(msgspec.json.encode(listed), [*(r for _, r in logits), *(r for _, r in pools)])

    @property
    def tables(self) -> list[Table]:
        return [sealed.table for sealed in self.sealed]

    @property
    def names(self) -> list[str]:
        """The models that it was made from: those of a line-up, or the owner's and its rivals."""
        rivals = [m.name for pool in self._listed.pools for m in pool.models if m.role == "rival"]
        return [header.origin.name for header in self._listed.tables] + rivals

    def __repr__(self) -> str:
        return f"<Fingerprint {self.hash} to {self.purpose} {', '.join(self.names)}>"
