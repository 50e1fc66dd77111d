"""The user's cache folder, and writes to it that never leave half a file."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs

from thatsmine.errors import InputError


def cache_folder(topic: str) -> Path:
    """The folder for one kind of cached file. Private, because probes are secrets."""
    root = Path(os.environ.get("THATSMINE_CACHE") or platformdirs.user_cache_dir("thatsmine"))
    folder = root / topic
    try:
        root.mkdir(parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise _unwritable(root, error) from None
    return folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """For large files. The system's temporary folder is often in memory.

    Runs share a lock on the parent, so one that finds itself alone clears what killed runs left.
    """
    parent = cache_folder("temporary")
    with ExitStack() as stack:
        try:
            lock = os.open(parent, os.O_RDONLY)
            stack.callback(os.close, lock)
            with suppress(OSError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                for abandoned in parent.iterdir():
                    shutil.rmtree(abandoned, ignore_errors=True)
            with suppress(OSError):  # where there are no locks, nothing is cleared either
                fcntl.flock(lock, fcntl.LOCK_SH)
            folder = stack.enter_context(tempfile.TemporaryDirectory(dir=parent))
        except OSError as error:
            raise _unwritable(parent, error) from None
        yield Path(folder)


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block succeeds."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
        partial = Path(scratch) / path.name
        yield partial
        partial.replace(path)


def _unwritable(folder: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot write in the cache {folder} ({error.strerror}); "
        "set THATSMINE_CACHE to another folder."
    )
