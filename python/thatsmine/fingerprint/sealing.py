"""A fingerprint: tables, and the one hash that commits their owner to every probe."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Annotated, Literal, Self, TypeVar

import msgspec

from thatsmine.fingerprint.rows import Damaged, Header, Row, put_together, taken_apart
from thatsmine.fingerprint.tree import Tree
from thatsmine.probes.table import ProbeTable

FORMAT_VERSION = 1
MOST_CELLS = 2**27  # logits in all; as float32 they take half a gigabyte

Purpose = Literal["audit", "identify"]
T = TypeVar("T")


class Manifest(msgspec.Struct, frozen=True):
    """The public part of a fingerprint, and the top node of its tree."""

    version: int
    purpose: Purpose
    tables: Annotated[list[Header], msgspec.Meta(min_length=1)]


def hash_of(manifest: bytes) -> str:
    """Taken over the bytes as first written, which no later release has to reproduce."""
    return sha256(manifest).hexdigest()


def read_manifest(manifest: bytes) -> Manifest:
    try:
        return msgspec.json.decode(manifest, type=Manifest)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Damaged(f"its list of tables cannot be read ({error})") from None


def tables_in_use(tables: Sequence[T], made_for: Purpose, used_for: Purpose) -> Sequence[T]:
    """An audit's fingerprint can stand in a line-up, without the tables of its rivals."""
    return tables if made_for == used_for else tables[:1]


def check_size(headers: Iterable[Header]) -> None:
    if sum(math.prod(header.shape) for header in headers) > MOST_CELLS:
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
    def table(self) -> ProbeTable:
        return put_together(self.header, dict(enumerate(self.rows)))


class Fingerprint:
    """All that an audit or an identification needs of some models. Its probes are secrets.

    Attributes:
        hash: What the owner can publish beforehand. It reveals no probe.
        purpose: `audit` for one model and its rivals, or `identify` for a line-up.
    """

    def __init__(self, manifest: bytes, rows: Sequence[Sequence[Row]]) -> None:
        listed = read_manifest(manifest)
        check_size(listed.tables)
        if [len(own) for own in rows] != [header.probes for header in listed.tables]:
            raise Damaged("its probes are not as many as its tables say")
        self.manifest = manifest
        self.hash = hash_of(manifest)
        self.purpose = listed.purpose
        pairs = zip(listed.tables, rows, strict=True)
        self.sealed = [SealedTable(listed.purpose, *pair) for pair in pairs]
        if any(sealed.tree.root != sealed.header.root for sealed in self.sealed):
            raise Damaged("its probes do not have the hash that it states")

    @classmethod
    def of(cls, purpose: Purpose, tables: Sequence[ProbeTable]) -> Self:
        """Salts are drawn afresh, so equal tables give unrelated hashes."""
        headers, rows = zip(*map(taken_apart, tables), strict=True)
        return cls(msgspec.json.encode(Manifest(FORMAT_VERSION, purpose, list(headers))), rows)

    @property
    def tables(self) -> list[ProbeTable]:
        return [sealed.table for sealed in self.sealed]

    @property
    def names(self) -> list[str]:
        """The models that it was made from."""
        return [sealed.header.origin.name for sealed in self.sealed]

    def __repr__(self) -> str:
        return f"<Fingerprint {self.hash} to {self.purpose} {', '.join(self.names)}>"
