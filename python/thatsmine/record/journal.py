"""A record's folder, held for writing by one run."""

import fcntl
import os
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import platformdirs

from thatsmine.errors import InputError, ThatsmineError
from thatsmine.record.chain import FIRST_HASH, Line, chained, read_lines

RECORD, RESULT, REPORT = "record.jsonl", "result.json", "report.html"


def new_folder(purpose: str) -> Path:
    """A name for a record in the user's data folder."""
    root = os.environ.get("THATSMINE_RECORDS") or platformdirs.user_data_path("thatsmine", False)
    return Path(root) / f"{purpose}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


class Journal:
    """Appends each line by one system call, so that a killed run has lost none that it wrote.

    Attributes:
        last: The last whole line that an earlier run left, if any.
    """

    def __init__(self, folder: Path, *, resume: bool = False) -> None:
        self.folder = folder.absolute()
        self.path = self.folder / RECORD
        self.last: Line | None = None
        self._hash, self._end = FIRST_HASH, 0
        self._is_torn = True  # until whatever follows the last whole line has been dropped
        self._descriptor = self._open(resume)
        try:
            self._take(resume)
        except BaseException:
            os.close(self._descriptor)
            raise

    @property
    def hash(self) -> str:
        return self._hash.decode()

    def append(self, entry: object, *, flush: bool = False) -> None:
        """`flush` waits for the disk, so that the line outlasts a power cut too."""
        if self._descriptor < 0:
            raise InputError(f"The record in {self.folder} has been closed; resume it.")
        digest, line = chained(self._hash, entry)
        try:
            if self._is_torn:
                os.ftruncate(self._descriptor, self._end)
            self._is_torn, left = True, line
            while left := left[os.write(self._descriptor, left) :]:
                pass
            if flush:
                os.fsync(self._descriptor)
        except OSError as error:
            raise self.unwritable(error) from None
        self._hash, self._end, self._is_torn = digest, self._end + len(line), False

    def unwritable(self, error: OSError) -> ThatsmineError:
        return ThatsmineError(
            f"Cannot write in {self.folder} ({error.strerror}); "
            "make room, then go on with --resume and that folder."
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._end:  # nothing was recorded, so leave nothing behind
            with suppress(OSError):
                self.path.unlink()
                if self._made_folder:
                    self.folder.rmdir()
        descriptor, self._descriptor = self._descriptor, -1
        os.close(descriptor)

    def _open(self, resume: bool) -> int:
        try:
            self._made_folder = not (resume or self.folder.exists())
            if resume:
                return os.open(self.path, os.O_RDWR | os.O_APPEND)
            if any(os.path.lexists(self.folder / name) for name in (RESULT, REPORT)):
                raise self._taken()
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            return os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)  # probes
        except OSError as error:
            doing, flag = ("resume the", "--resume") if resume else ("write a", "--out")
            raise InputError(
                f"Cannot {doing} record in {self.folder} ({error.strerror}); "
                f"give another folder to {flag}."
            ) from None

    def _take(self, resume: bool) -> None:
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another run is writing in {self.folder}; wait for it, or choose another folder."
            ) from None
        if resume:
            for line in read_lines(self.path):
                self.last, self._hash, self._end = line, line.hash, line.end
        elif os.fstat(self._descriptor).st_size:
            raise self._taken()

    def _taken(self) -> InputError:
        return InputError(
            f"{self.folder} already holds a record, which is never overwritten; "
            "choose another --out, or go on with --resume."
        )
