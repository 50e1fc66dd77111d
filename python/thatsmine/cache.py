"""The user's cache folder, and writes to it that never leave half a file."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


def cache_folder(topic: str) -> Path:
    """The folder for one kind of cached file. Private, because probes are secrets."""
    root = Path(os.environ.get("THATSMINE_CACHE") or platformdirs.user_cache_dir("thatsmine"))
    root.mkdir(parents=True, exist_ok=True)
    folder = root / topic
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block succeeds."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
        partial = Path(scratch) / path.name
        yield partial
        partial.replace(path)
