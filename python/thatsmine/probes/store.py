"""The cache of probes and their tables. It can always be rebuilt, so a damaged file is a miss."""

import hashlib
import pickle
from pathlib import Path

import msgspec

from thatsmine.cache import cache_folder, written_whole
from thatsmine.probes.search import Probe
from thatsmine.probes.table import ProbeTable

LAYOUT = 2  # raise it whenever the search or the table changes


def cache_path(*inputs: object) -> Path:
    """The file for everything that determines a table."""
    key = hashlib.sha256(msgspec.json.encode([LAYOUT, *inputs])).hexdigest()
    return cache_folder("probes") / f"{key[:32]}.pickle"


def save(path: Path, probes: list[list[Probe]], tables: list[ProbeTable]) -> None:
    with written_whole(path) as partial:
        partial.write_bytes(pickle.dumps((probes, tables)))


def load(path: Path) -> tuple[list[list[Probe]], list[ProbeTable]] | None:
    try:
        probes, tables = pickle.loads(path.read_bytes())
    except (OSError, EOFError, pickle.UnpicklingError):
        return None
    return probes, tables
