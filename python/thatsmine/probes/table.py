"""Probes with the logits that an audit needs. Plain data: nothing here runs a model."""

from dataclasses import dataclass, field, replace
from typing import Self

import msgspec
import numpy as np

from thatsmine.arrays import Flags, Floats, Ints
from thatsmine.model import Computation, Rendering

STEPS_PER_NAT = 32  # logits are rounded to this, so that a fingerprint holds them exactly
SHARED_QUIRK = 0.25  # the part of any quirk of the owner's that another model is credited with
SHARED_MEANING = 0.7  # the part of a tail's effect that it also has after another request


def stranger_logits(owner: Floats, plain: Floats) -> Floats:
    """What to expect of an unknown model: it follows the request, and a little of the quirk."""
    return plain + SHARED_QUIRK * (owner - plain)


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
    """What quantization does to this model's logits, measured over all of its probes."""

    error: float  # of one logit in the coarsest copy, in nats
    slopes: tuple[float, float] = (1, 1)  # the least and greatest of a copy's on the owner's


@dataclass(frozen=True, kw_only=True)
class ProbeTable:
    """Every array has a row for each probe, and no row says anything of another probe's text.

    Columns are tokens, the commonest first. Logits are `rounded`.
    """

    origin: Origin
    api: str  # "chat" or "completions"
    rounding: Rounding
    shown: tuple[str, ...]  # each token's text, or "" if no reply could single it out
    token_ids: tuple[int, ...]
    variant_tokens: dict[str, int] = field(default_factory=dict)
    """How much longer than ours a variant's prompts are. Stand-ins for unknown text have none."""

    texts: tuple[str, ...]
    families: Ints  # probes of one family start from the same request
    searched: Flags
    prompt_tokens: Ints
    roughness: Floats  # each probe's own error, relative to `rounding.error`

    in_prompt: Flags  # penalties bend these tokens' logits; unknown logits are marked too
    echoes: Flags  # these repeat the probe's own words, as every model does
    owner: Floats
    plain: Floats  # the logits that the probe's request calls for, whatever nonsense follows
    bare: Floats  # those of the request with no tail, which a less distracted model would give
    meaning: Floats  # what the probe's tail does to the logits after another request
    copies: dict[str, Floats] = field(default_factory=dict)  # the owner's model, rounded coarsely
    rivals: dict[str, Floats] = field(default_factory=dict)
    variants: dict[str, Floats] = field(default_factory=dict)  # under other renderings
    variant_plains: dict[str, Floats] = field(default_factory=dict)

    def under(self, variant: str) -> Self:
        """The table for a host that is known to render prompts as `variant`."""
        shift = self.variants[variant] - self.owner
        return replace(
            self,
            owner=self.variants[variant],
            plain=self.variant_plains[variant],
            prompt_tokens=self.prompt_tokens + self.variant_tokens[variant],
            copies={name: logits + shift for name, logits in self.copies.items()},
        )

    def best_of_each_family(self, merit: Floats, count: int) -> Ints:
        """The `count` probes of the highest merit, no two from one family."""
        order = np.argsort(-merit, kind="stable")
        return order[np.sort(np.unique(self.families[order], return_index=True)[1])[:count]]
