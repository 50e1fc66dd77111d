"""A `ProbeTable` taken apart into a header and a row for each probe, and put together again."""

import secrets
import zlib
from collections.abc import Mapping
from typing import Annotated, ClassVar, Self

import msgspec
import numpy as np
from msgspec import UNSET, Meta, UnsetType
from numpy.typing import NDArray

from thatsmine.fingerprint.parts import Count, Damaged, Header, Row, root_of
from thatsmine.probes.table import STEPS_PER_NAT, ProbeTable, Rounding

LAYERS = ("in_prompt", "owner")  # a format 1 table has more, which only its own rules read


class LogitRow(Row, frozen=True, kw_only=True):
    text: str
    family: Count
    searched: bool | UnsetType = UNSET  # format 1 has this and `roughness`, under its hash
    prompt_tokens: Count
    roughness: float | UnsetType = UNSET
    cells: bytes


class LogitHeader(Header, frozen=True, kw_only=True):
    row_type: ClassVar[type[Row]] = LogitRow

    rounding: Rounding
    shown: Annotated[tuple[str, ...], Meta(min_length=1)]
    token_ids: tuple[Count, ...]
    layers: tuple[str, ...]
    groups: dict[str, list[str]] = msgspec.field(default_factory=dict)  # format 1's further layers

    def __post_init__(self) -> None:
        if not set(LAYERS) <= set(self.layers):
            raise ValueError("a table has other layers than this release uses")
        if len(self.shown) != len(self.token_ids):
            raise ValueError("a table's tokens and their texts differ in number")

    @classmethod
    def with_rows(cls, table: ProbeTable) -> tuple[Self, list[LogitRow]]:
        steps = np.clip(np.round(table.owner * STEPS_PER_NAT), -(2**15), 2**15 - 1)
        cells = np.stack([table.in_prompt, steps], axis=1).astype("<i2")
        rows = [
            LogitRow(
                salt=secrets.token_bytes(16),
                text=text,
                family=int(table.families[probe]),
                prompt_tokens=int(table.prompt_tokens[probe]),
                cells=_packed(cells[probe]),
            )
            for probe, text in enumerate(table.texts)
        ]
        header = cls(
            origin=table.origin,
            api=table.api,
            rounding=table.rounding,
            shown=table.shown,
            token_ids=table.token_ids,
            layers=LAYERS,
            probes=len(rows),
            root=root_of(rows),
        )
        return header, rows

    @property
    def logits(self) -> int:
        return self._layer_count * self.probes * len(self.shown)

    def table(self, rows: Mapping[int, LogitRow]) -> ProbeTable:
        """Any row that is not given is blank."""
        used = [self.layers.index(name) for name in LAYERS]
        cells = np.zeros((len(LAYERS), self.probes, len(self.shown)), np.float32)
        for probe, row in rows.items():
            cells[:, probe] = _unpacked(row.cells, self._layer_count, len(self.shown))[used]
        every = [rows.get(probe, _BLANK) for probe in range(self.probes)]
        return ProbeTable(
            origin=self.origin,
            api=self.api,
            rounding=self.rounding,
            shown=self.shown,
            token_ids=self.token_ids,
            texts=tuple(row.text for row in every),
            families=np.array([row.family for row in every]),
            prompt_tokens=np.array([row.prompt_tokens for row in every]),
            in_prompt=cells[0] != 0,
            owner=cells[1] / STEPS_PER_NAT,
        )

    @property
    def _layer_count(self) -> int:
        return len(self.layers) + sum(map(len, self.groups.values()))


_BLANK = LogitRow(salt=b"", text="", family=0, prompt_tokens=0, cells=b"")


def _packed(cells: NDArray[np.int16]) -> bytes:
    packer = zlib.compressobj(strategy=zlib.Z_RLE)  # only runs repeat, so seek nothing else
    return packer.compress(cells.view(np.uint8).reshape(-1, 2).T.tobytes()) + packer.flush()


def _unpacked(packed: bytes, layers: int, columns: int) -> NDArray[np.int16]:
    size = 2 * layers * columns
    try:
        planes = zlib.decompressobj().decompress(packed, size + 1)
    except zlib.error:
        planes = b""
    if len(planes) != size:
        raise Damaged("a probe's logits are not as many as its table's header says")
    low, high = np.frombuffer(planes, np.uint8).reshape(2, layers, columns)
    cells: NDArray[np.int16] = high.astype(np.int16) << 8 | low
    return cells
