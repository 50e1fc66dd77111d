"""The part of a result that says where its evidence is."""

from pathlib import Path
from typing import Self

import msgspec

from thatsmine.text import printable


class Receipt(msgspec.Struct, frozen=True, kw_only=True):
    folder: str  # "." in the folder's own result.json, which is meant to be handed on
    hash: str  # of the record's last line, which commits to all the others
    fingerprints: tuple[str, ...]  # the hash of each that the probes came from

    def at(self, folder: Path) -> Self:
        return msgspec.structs.replace(self, folder=printable(str(folder.absolute()), 4096))
