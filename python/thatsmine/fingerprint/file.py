"""A fingerprint on disk: a line that names the format, then MessagePack. It holds only data."""

import os
import re
from pathlib import Path
from typing import Any

import msgspec

from thatsmine.errors import InputError
from thatsmine.files import open_regular
from thatsmine.fingerprint.parts import Damaged
from thatsmine.fingerprint.sealing import FORMAT_VERSION, Fingerprint, read_manifest

MAGIC = b"thatsmine fingerprint "
LARGEST_FILE = 2**28


class _Body(msgspec.Struct, frozen=True):
    hash: str
    manifest: bytes
    rows: list[list[Any]]  # for each table; its header knows their type


def is_fingerprint(name: str | os.PathLike[str]) -> bool:
    """Whether `name` is a file that begins as one. Anything else may still name a model."""
    try:
        with open_regular(Path(name)) as file:
            return file.read(len(MAGIC)) == MAGIC
    except (OSError, ValueError):
        return False


def load(path: Path) -> Fingerprint:
    try:
        with open_regular(path) as file:
            if os.fstat(file.fileno()).st_size > LARGEST_FILE:
                raise Damaged(f"it has over {LARGEST_FILE:,} bytes")
            _check_version(path, file.readline(len(MAGIC) + 10))
            body = msgspec.msgpack.decode(file.read(), type=_Body)
        headers = read_manifest(body.manifest).headers
        if len(headers) != len(body.rows):
            raise Damaged("its probes are not as many as its tables say")
        rows = [
            [msgspec.convert(row, header.row_type) for row in own]
            for header, own in zip(headers, body.rows, strict=True)
        ]
        fingerprint = Fingerprint(body.manifest, rows)
        if fingerprint.hash != body.hash:
            raise Damaged("its tables do not have the hash that it states")
        _ = fingerprint.tables  # so that a bad row is reported here, with the file's name
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}); check the path.") from None
    except (Damaged, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(
            f"The fingerprint {path} is damaged: {error}. Copy it again, or enroll the model anew."
        ) from None
    return fingerprint


def save(fingerprint: Fingerprint, path: Path) -> None:
    """Write a new file that only its owner can read."""
    rows = [list(sealed.rows) for sealed in fingerprint.sealed]
    body = msgspec.msgpack.encode(_Body(fingerprint.hash, fingerprint.manifest, rows))
    descriptor = _create(path)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(b"%s%d\n%s" % (MAGIC, fingerprint.version, body))
            file.flush()
            os.fsync(descriptor)
    except OSError as error:
        path.unlink()
        raise _unwritable(path, error) from None


def check_can_save(path: Path) -> None:
    """Fail now, and not after the search."""
    os.close(_create(path))
    path.unlink()


def _create(path: Path) -> int:
    try:
        return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise InputError(f"{path} exists and is never overwritten; choose another name.") from None
    except OSError as error:
        raise _unwritable(path, error) from None


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write {path} ({error.strerror}); choose another place.")


def _check_version(path: Path, line: bytes) -> None:
    if not (named := re.fullmatch(MAGIC + rb"([1-9][0-9]*)\n", line)):
        raise Damaged("its first line does not name the format")
    if (version := int(named[1])) > FORMAT_VERSION:
        raise InputError(
            f"{path} is a fingerprint of format {version}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade thatsmine."
        )
