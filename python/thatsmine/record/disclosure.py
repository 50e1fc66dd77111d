"""The tables of a record, as far as it discloses them."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from thatsmine.errors import InputError, RecordError
from thatsmine.fingerprint.parts import Damaged, Header, Row
from thatsmine.fingerprint.sealing import Purpose, check_size, hash_of, read_manifest, tables_in_use
from thatsmine.probes.pool import Table
from thatsmine.record.chain import Line, read_lines
from thatsmine.record.entries import FORMAT_VERSION, RETIRED, Added, Disclosed, Plan
from thatsmine.text import printable


@dataclass
class Edition:
    """A table, from the line that brings it in until one that replaces it."""

    line: Line
    fingerprint: str
    place: int  # among that fingerprint's tables
    purpose: Purpose
    header: Header
    rows: dict[int, Row] = field(default_factory=dict)

    def table(self) -> Table:
        try:
            return self.header.table(self.rows)
        except Damaged as error:
            raise self.line.fault(str(error)) from None


class Disclosure:
    """A first reading of a record, which checks its chain and every proof.

    Attributes:
        editions: For each table, its first edition and then any that replace it.
        opening_tables: How many of them the plan names.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        lines = read_lines(path)
        if not (first := next(lines, None)):
            raise RecordError(f"{path} ends before line 1 does, so nothing was recorded in it.")
        self.plan = _read_plan(first)
        self.editions: list[list[Edition]] = []
        for manifest in self.plan.manifests:
            self.editions += [[edition] for edition in self._editions_in(first, manifest)]
        self.opening_tables = len(self.editions)
        self.last = first
        for line in lines:
            if line.kind == "row":
                self._take_row(line, line.entry())
            elif line.kind == "table":
                self._take_table(line, line.entry())
            self.last = line

    def _editions_in(self, line: Line, manifest: msgspec.Raw) -> list[Edition]:
        try:
            listed = read_manifest(bytes(manifest))
            check_size([*listed.headers, *(one.header for own in self.editions for one in own)])
        except Damaged as error:
            raise line.fault(str(error)) from None
        digest = hash_of(bytes(manifest))
        headers = tables_in_use(listed.headers, listed.purpose, self.plan.purpose)
        return [
            Edition(line, digest, place, listed.purpose, header)
            for place, header in enumerate(headers)
        ]

    def _latest(self, line: Line, table: int) -> Edition:
        if table >= len(self.editions):
            raise line.fault(f"there is no table {table}")
        return self.editions[table][-1]

    def _take_row(self, line: Line, disclosed: Disclosed) -> None:
        edition = self._latest(line, disclosed.table)
        try:
            row = msgspec.json.decode(disclosed.row, type=edition.header.row_type)
        except (ValueError, RecursionError) as error:
            raise line.fault(f"its row cannot be read ({error})") from None
        if not edition.header.holds(disclosed.probe, row, disclosed.proof):
            raise line.fault("its probe is not the one that the fingerprint's hash commits to")
        edition.rows[disclosed.probe] = row

    def _take_table(self, line: Line, added: Added) -> None:
        new = self._editions_in(line, added.manifest)[0]
        is_further = added.table == len(self.editions)
        old = self._latest(line, 0 if is_further else added.table).header.origin
        if (new.header.origin.sha256, new.header.origin.rendering) != (old.sha256, old.rendering):
            raise line.fault("its table is of another model than the record's")
        if is_further:
            self.editions.append([])
        self.editions[added.table].append(new)


class _Versioned(msgspec.Struct):
    version: int


def _read_plan(line: Line) -> Plan:
    try:
        version = msgspec.json.decode(line.content, type=_Versioned).version
    except (ValueError, RecursionError):
        version = None
    if version and version > FORMAT_VERSION:
        raise InputError(
            f"{line.path} is a record of format {version}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade thatsmine."
        )
    if line.kind != "plan":
        raise line.fault("a record must begin with its plan")
    plan: Plan = line.entry()
    if (rules := plan.retired_rules) and rules not in RETIRED:
        raise InputError(
            f"{line.path} was judged by the rules '{printable(rules, 40)}', which are newer than "
            "this release; upgrade thatsmine."
        )
    return plan
