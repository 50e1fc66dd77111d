"""Requests with a model's logits on them. Plain data: nothing here runs a model."""

from dataclasses import dataclass

import msgspec
import numpy as np

from thatsmine.arrays import Flags, Floats, Ints
from thatsmine.model import Computation, Rendering

STEPS_PER_NAT = 32  # logits are rounded to this, so that a fingerprint holds them exactly


def rounded(logits: Floats) -> Floats:
    return (np.round(logits * STEPS_PER_NAT) / STEPS_PER_NAT).astype(np.float32)


class Origin(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The model that a table was computed from, and how."""

    name: str
    sha256: str
    shards: dict[str, str]  # the SHA-256 of each file
    file_type: str  # such as F16
    rendering: Rendering
    computation: Computation
    default_system: str | None = None  # the system prompt that the template itself adds


class Rounding(msgspec.Struct, frozen=True):
    error: float  # that arithmetic may put into one logit, in nats


@dataclass(frozen=True, kw_only=True)
class ProbeTable:
    """A line-up has one for each file, and an audit has one to estimate the host's settings from.

    Every array has a row for each probe, and no row says anything of another probe's text.
    Columns are tokens, the commonest first. Logits are `rounded`.
    """

    origin: Origin
    api: str  # "chat" or "completions"
    rounding: Rounding
    shown: tuple[str, ...]  # each token's text, or "" if no reply could single it out
    token_ids: tuple[int, ...]

    texts: tuple[str, ...]
    families: Ints  # probes of one family start from the same request
    prompt_tokens: Ints
    in_prompt: Flags  # penalties bend these tokens' logits; unknown logits are marked too
    owner: Floats
