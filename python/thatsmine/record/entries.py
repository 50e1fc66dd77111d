"""What each line of a record holds. docs/formats.md describes them for other readers."""

from importlib.metadata import version
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from thatsmine.connection import Connection
from thatsmine.draws import Answer, Exchange, Thinking
from thatsmine.fingerprint.rows import Count, Row
from thatsmine.fingerprint.sealing import Purpose, hash_of
from thatsmine.procedure import HostFacts

FORMAT_VERSION = 1


def this_software() -> str:
    return f"thatsmine {version('thatsmine')}"


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """The first line. It fixes all that the verdict depends on before any probe is sent."""

    version: int = FORMAT_VERSION
    software: str
    purpose: Purpose
    method: str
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
    row: Row
    proof: list[bytes]


class Widened(msgspec.Struct, frozen=True):
    """A table is replaced by one with more columns. Its rows are then disclosed anew."""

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
    "table": Widened,
    "step": msgspec.Raw,  # its ledger knows the types
    "exchange": Exchange,
    "answers": Answered,
    "switched": Switched,
    "closing": Closing,
}
