"""The cache of searches. It can always be rebuilt, so a damaged file is a miss.

A search's inputs lead to the hash of a fingerprint.
"""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from thatsmine.cache import cache_folder, written_whole
from thatsmine.fingerprint import shelf
from thatsmine.fingerprint.sealing import Fingerprint

LAYOUT = 5  # raise it whenever the search or the table changes
RESUMABLE_SECONDS = 30 * 86_400


def cache_path(*inputs: object) -> Path:
    """The file for everything that determines a table."""
    key = hashlib.sha256(msgspec.json.encode([LAYOUT, *inputs])).hexdigest()
    return cache_folder("probes") / f"{key[:32]}.search"


def save(path: Path, fingerprint: Fingerprint) -> None:
    shelf.keep(fingerprint)
    with suppress(OSError):  # the disk may be full, or another run may be pruning too
        with written_whole(path) as partial:
            partial.write_bytes(msgspec.json.encode(fingerprint.hash))
        _prune(path.parent)


def load(path: Path) -> Fingerprint | None:
    try:
        return shelf.find(msgspec.json.decode(path.read_bytes(), type=str))
    except (OSError, ValueError):
        return None


def _prune(folder: Path) -> None:
    """Probes that a newer search has replaced serve only to resume a run, so they expire."""
    current = b"".join(search.read_bytes() for search in folder.glob("*.search"))
    for path in list(folder.glob("*.fingerprint")):
        is_old = time.time() - path.lstat().st_mtime > RESUMABLE_SECONDS
        if is_old and not path.is_symlink() and path.stem.encode() not in current:
            for part in list(folder.glob(f"{path.stem}.*")):
                part.unlink()
