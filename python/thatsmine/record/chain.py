"""Hash-chained JSON Lines. A line is `{"hash":"…","KIND":ENTRY}`.

Its hash is the SHA-256 of the hash before it followed by the rest of its own bytes, from `"KIND"`
to the newline. So no reader has to reproduce the way in which an entry was encoded.
"""

import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from thatsmine.errors import InputError, RecordError
from thatsmine.files import open_regular
from thatsmine.record.entries import KINDS

FIRST_HASH = b"0" * 64
LONGEST_LINE = 2**26

_OPENING = re.compile(rb'\{"hash":"([0-9a-f]{64})",("([a-z]{1,20})":)')
_DECODERS = {kind: msgspec.json.Decoder[Any](of) for kind, of in KINDS.items()}
_KIND_OF = {of: kind.encode() for kind, of in KINDS.items()}


def chained(previous: bytes, entry: object) -> tuple[bytes, bytes]:
    """The hash and the line of an entry."""
    rest = b'"%s":%s}\n' % (_KIND_OF[type(entry)], msgspec.json.encode(entry))
    digest = sha256(previous + rest).hexdigest().encode()
    return digest, b'{"hash":"%s",%s' % (digest, rest)


class Line(NamedTuple):
    path: Path
    number: int
    end: int  # its offset in the file
    hash: bytes
    kind: str
    content: bytes

    def entry(self) -> Any:
        if self.kind not in _DECODERS:
            raise self.fault(f"no entry is called `{self.kind}`")
        try:
            return _DECODERS[self.kind].decode(self.content)
        except (ValueError, RecursionError, InputError) as error:
            raise self.fault(f"its {self.kind} cannot be read ({error})") from None

    def fault(self, clause: str) -> RecordError:
        return _fault(self.path, self.number, clause)


def read_lines(path: Path) -> Iterator[Line]:
    """Each whole line, once its hash is checked. A torn last line is left out."""
    previous, number, end = FIRST_HASH, 0, 0
    try:
        with open_regular(path) as file:
            while (line := file.readline(LONGEST_LINE)).endswith(b"\n"):
                number, end = number + 1, end + len(line)
                line = line.replace(b"\r\n", b"\n")  # as git may check it out; JSON holds no CR
                if not (opening := _OPENING.match(line)) or not line.endswith(b"}\n"):
                    raise _fault(path, number, "it is not written as a record's lines are")
                digest = sha256(previous + line[opening.start(2) :]).hexdigest().encode()
                if digest != opening[1]:
                    clause = "it was edited or moved, or the line before it was removed"
                    raise _fault(path, number, clause)
                previous = digest
                yield Line(path, number, end, digest, opening[3].decode(), line[opening.end() : -2])
    except OSError as error:
        raise InputError(
            f"Cannot read {path} ({error.strerror}); give a record's folder."
        ) from None
    if len(line) == LONGEST_LINE:
        raise _fault(path, number + 1, f"it has over {LONGEST_LINE:,} bytes")


def _fault(path: Path, number: int, clause: str) -> RecordError:
    return RecordError(f"{path} fails at line {number}: {clause}. Get an untouched copy.")
