"""A `ProbeTable` taken apart into a header and a row for each probe, and put together again."""

import dataclasses
import secrets
import zlib
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, cast

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from thatsmine.arrays import Flags, Floats
from thatsmine.fingerprint.tree import Tree, depth, root_above
from thatsmine.probes.table import STEPS_PER_NAT, Origin, ProbeTable, Rounding

_ONE_A_PROBE = ("searched", "roughness")


def _fields_of(kind: object) -> tuple[str, ...]:
    names = (field.name for field in dataclasses.fields(ProbeTable) if field.type == kind)
    return tuple(name for name in names if name not in _ONE_A_PROBE)


# The fields that have a value for each probe and token. In this order they are a row's layers.
FLAGS, LOGITS, GROUPS = map(_fields_of, (Flags, Floats, dict[str, Floats]))
_OWNER, _GROUPED = len(FLAGS) + LOGITS.index("owner"), len(FLAGS + LOGITS)

Count = Annotated[int, Meta(ge=0, lt=2**31)]


class Damaged(ValueError):
    """Its message is a clause that says what is wrong. The caller knows where."""


class Row(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    salt: bytes  # random, so that a row's hash cannot confirm a guess at its text
    text: str
    family: Count
    searched: bool
    prompt_tokens: Count
    roughness: float
    cells: bytes

    @property
    def leaf(self) -> bytes:
        return msgspec.json.encode(self)


class Header(msgspec.Struct, frozen=True, kw_only=True):
    """All of a table that is no probe's own. `root` commits it to its rows."""

    origin: Origin
    api: Literal["chat", "completions"]
    rounding: Rounding
    shown: Annotated[tuple[str, ...], Meta(min_length=1)]
    token_ids: tuple[Count, ...]
    variant_tokens: dict[str, int]
    layers: tuple[str, ...]
    groups: dict[str, list[str]]  # further layers, each with a name
    probes: Annotated[int, Meta(ge=1, le=2**16)]
    root: str

    def __post_init__(self) -> None:
        if (self.layers, tuple(self.groups)) != (FLAGS + LOGITS, GROUPS):
            raise ValueError("a table has other layers than this release uses")
        if len(self.shown) != len(self.token_ids):
            raise ValueError("a table's tokens and their texts differ in number")

    @property
    def shape(self) -> tuple[int, int, int]:
        """Layers, probes and tokens."""
        return _GROUPED + sum(map(len, self.groups.values())), self.probes, len(self.shown)

    def holds(self, probe: int, row: Row, proof: Sequence[bytes]) -> bool:
        placed = 0 <= probe < self.probes and len(proof) == depth(self.probes)
        return placed and root_above(row.leaf, probe, proof) == self.root


def taken_apart(table: ProbeTable) -> tuple[Header, list[Row]]:
    layers = [getattr(table, name) for name in FLAGS]
    layers += [_steps(getattr(table, name)) for name in LOGITS]
    layers += [_steps(layer) for group in GROUPS for layer in getattr(table, group).values()]
    cells = np.stack(layers, axis=1).astype("<i2")
    rows = [
        Row(
            salt=secrets.token_bytes(16),
            text=text,
            family=int(table.families[probe]),
            searched=bool(table.searched[probe]),
            prompt_tokens=int(table.prompt_tokens[probe]),
            roughness=float(table.roughness[probe]),
            cells=_packed(cells[probe]),
        )
        for probe, text in enumerate(table.texts)
    ]
    header = Header(
        origin=table.origin,
        api=cast(Literal["chat", "completions"], table.api),
        rounding=table.rounding,
        shown=table.shown,
        token_ids=table.token_ids,
        variant_tokens=table.variant_tokens,
        layers=FLAGS + LOGITS,
        groups={group: list(getattr(table, group)) for group in GROUPS},
        probes=len(rows),
        root=Tree([row.leaf for row in rows]).root,
    )
    return header, rows


def put_together(header: Header, rows: Mapping[int, Row]) -> ProbeTable:
    """The table with these rows, by probe. Any other row is blank."""
    cells = np.zeros(header.shape, np.float32)
    for probe, row in rows.items():
        cells[:, probe] = _unpacked(row.cells, cells[:, probe].shape)
    cells /= STEPS_PER_NAT
    layers = iter(cells)
    fields: dict[str, Any] = {name: next(layers) != 0 for name in FLAGS}
    fields |= {name: next(layers) for name in LOGITS}
    fields |= {group: {name: next(layers) for name in header.groups[group]} for group in GROUPS}
    every = [rows.get(probe, _BLANK) for probe in range(header.probes)]
    return ProbeTable(
        origin=header.origin,
        api=header.api,
        rounding=header.rounding,
        shown=header.shown,
        token_ids=header.token_ids,
        variant_tokens=header.variant_tokens,
        texts=tuple(row.text for row in every),
        families=np.array([row.family for row in every]),
        searched=np.array([row.searched for row in every]),
        prompt_tokens=np.array([row.prompt_tokens for row in every]),
        roughness=np.array([row.roughness for row in every], np.float32),
        **fields,
    )


_BLANK = Row(salt=b"", text="", family=0, searched=False, prompt_tokens=0, roughness=1, cells=b"")


def _steps(logits: Floats) -> Floats:
    steps: Floats = np.clip(np.round(logits * STEPS_PER_NAT), -(2**15), 2**15 - 1)
    return steps


def _packed(cells: NDArray[np.int16]) -> bytes:
    """Copies lie near the owner, and a small difference has a predictable high byte."""
    cells = cells.copy()
    cells[_GROUPED:] -= cells[_OWNER]
    packer = zlib.compressobj(strategy=zlib.Z_RLE)  # only runs repeat, so seek nothing else
    return packer.compress(cells.view(np.uint8).reshape(-1, 2).T.tobytes()) + packer.flush()


def _unpacked(packed: bytes, shape: tuple[int, ...]) -> NDArray[np.int16]:
    size = 2 * shape[0] * shape[1]
    try:
        planes = zlib.decompressobj().decompress(packed, size + 1)
    except zlib.error:
        planes = b""
    if len(planes) != size:
        raise Damaged("a probe's logits are not as many as its table's header says")
    low, high = np.frombuffer(planes, np.uint8).reshape(2, *shape)
    cells: NDArray[np.int16] = high.astype(np.int16) << 8 | low
    cells[_GROUPED:] += cells[_OWNER]
    return cells
