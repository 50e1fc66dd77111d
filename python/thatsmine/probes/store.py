"""The cache of probes and their tables. It can always be rebuilt, so a damaged file is a miss."""

import dataclasses
import hashlib
from pathlib import Path
from zipfile import BadZipFile

import msgspec
import numpy as np

from thatsmine.cache import cache_folder, written_whole
from thatsmine.probes.search import Probe
from thatsmine.probes.table import ProbeTable

LAYOUT = 1  # raise it whenever the search or the table changes


class _Header(msgspec.Struct):
    probes: list[Probe]
    api: str
    texts: tuple[str, ...]
    shown: tuple[str, ...]
    copies: list[str]
    rivals: list[str]
    file_type: str


def cache_path(*inputs: object) -> Path:
    """The file for everything that determines a table."""
    key = hashlib.sha256(msgspec.json.encode([LAYOUT, *inputs])).hexdigest()
    return cache_folder("probes") / f"{key[:32]}.npz"


def save(path: Path, probes: list[Probe], table: ProbeTable) -> None:
    fields = {field.name: getattr(table, field.name) for field in dataclasses.fields(table)}
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    names = list(table.copies), list(table.rivals)
    header = _Header(probes, table.api, table.texts, table.shown, *names, table.file_type)
    arrays["header"] = np.frombuffer(msgspec.json.encode(header), np.uint8)
    arrays["others"] = np.stack([*table.copies.values(), *table.rivals.values()])
    with written_whole(path) as partial:
        np.savez(partial, allow_pickle=False, **arrays)


def load(path: Path) -> tuple[list[Probe], ProbeTable] | None:
    try:
        with np.load(path) as file:
            arrays = dict(file)
        header = msgspec.json.decode(arrays.pop("header").tobytes(), type=_Header)
        others = iter(arrays.pop("others"))
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        return None
    return header.probes, ProbeTable(
        api=header.api,
        texts=header.texts,
        shown=header.shown,
        copies={name: next(others) for name in header.copies},
        rivals={name: next(others) for name in header.rivals},
        file_type=header.file_type,
        **arrays,
    )
