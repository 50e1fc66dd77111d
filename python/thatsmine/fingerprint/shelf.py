"""The fingerprints that this machine has made or used, by hash, so that a run can be resumed."""

from contextlib import suppress
from pathlib import Path

from thatsmine.cache import cache_folder, written_whole
from thatsmine.errors import InputError
from thatsmine.fingerprint import file
from thatsmine.fingerprint.sealing import Fingerprint


def path_of(digest: str, suffix: str = ".fingerprint") -> Path:
    return cache_folder("probes") / f"{bytes.fromhex(digest).hex()}{suffix}"


def keep(fingerprint: Fingerprint) -> None:
    """A full cache costs only the chance to resume, so it does not stop the run."""
    with suppress(OSError, InputError), written_whole(path_of(fingerprint.hash)) as partial:
        file.save(fingerprint, partial)


def remember(fingerprint: Fingerprint, path: Path) -> None:
    """Note where an enrolled file is, without a second copy of its secrets."""
    with suppress(OSError, InputError):  # a convenience: the user can name the file again
        link = path_of(fingerprint.hash)
        if not link.exists():
            link.unlink(missing_ok=True)
            link.symlink_to(path.resolve())


def find(digest: str) -> Fingerprint | None:
    with suppress(InputError, OSError, ValueError):
        if (fingerprint := file.load(path_of(digest))).hash == digest:
            return fingerprint
    return None


def mark_sent(fingerprint: Fingerprint) -> bool:
    """Note that a host is about to see some of its probes. True if one has before."""
    try:
        path_of(fingerprint.hash, ".sent").touch(exist_ok=False)
    except (OSError, InputError) as error:
        return isinstance(error, FileExistsError)
    return False
