"""What each line of a record holds. docs/formats.md describes them for other readers."""

from importlib.metadata import version
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from thatsmine.connection import Connection
from thatsmine.draws import Answer, Exchange, Thinking
from thatsmine.fingerprint.parts import Count
from thatsmine.fingerprint.sealing import Purpose, hash_of
from thatsmine.procedure import HostFacts

FORMAT_VERSION = 2
RULES = {"audit": "choices 1", "identify": "line-up 1"}
"""The statistical rules that this release has. A change to what a ledger computes renames them."""
FIRST_RULES = {"audit": "quirks 1", "identify": "line-up 1"}  # format 1 did not name its own
RETIRED = {"quirks 1": "release 0.1.0 (commit 7165b13)"}  # with what can still recompute them


def this_software() -> str:
    return f"thatsmine {version('thatsmine')}"


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """The first line. It fixes all that the verdict depends on before any probe is sent."""

    version: int = FORMAT_VERSION
    software: str
    purpose: Purpose
    method: str
    rules: str = ""
    alpha: Annotated[float, Meta(gt=0, lt=1)]
    measure_draws: Count
    expect: str | None = None
    started: str
    command: str  # that would repeat the run
    connection: Connection  # without its secrets
    own_transport: bool = False  # if so, rounds are recorded as `Answered` and not as `Exchange`s
    base_url: str  # these two as they were found
    served_name: str
    manifests: list[msgspec.Raw] = []  # of each fingerprint, in the order of their tables

    @property
    def retired_rules(self) -> str | None:
        """The name of its rules, if this release cannot recompute them."""
        rules = self.rules or FIRST_RULES[self.purpose]
        return rules if self.method == "default" and rules != RULES[self.purpose] else None

    @property
    def fingerprints(self) -> tuple[str, ...]:
        return tuple(hash_of(bytes(manifest)) for manifest in self.manifests)


class Sitting(msgspec.Struct, frozen=True):
    """The run begins, or is resumed."""

    time: str
    unasked_draws: Count = 0  # served while the endpoint was checked


class Disclosed(msgspec.Struct, frozen=True):
    """One row of a fingerprint, with the proof that it belongs there."""

    table: Count
    probe: Count
    row: msgspec.Raw  # its table's header knows the type
    proof: list[bytes]


class Added(msgspec.Struct, frozen=True):
    """Further probes, as a new table. In format 1 it replaces a table with a wider one."""

    table: Count
    manifest: msgspec.Raw


class Answered(msgspec.Struct, frozen=True):
    """A whole round, as the caller's own transport reported it."""

    answers: list[Answer]
    draws: Count
    requests: Count


class Switched(msgspec.Struct, frozen=True):
    """The client has had to change how it asks the model not to think."""

    thinking: Thinking


class Closing(msgspec.Struct, frozen=True):
    host: HostFacts
    log_evidence: dict[str, float]
    result: dict[str, Any]


KINDS: dict[str, type] = {
    "plan": Plan,
    "sitting": Sitting,
    "row": Disclosed,
    "table": Added,
    "step": msgspec.Raw,  # its ledger knows the types
    "exchange": Exchange,
    "answers": Answered,
    "switched": Switched,
    "closing": Closing,
}
