"""Probes with the logits that an audit needs. Plain data: nothing here runs a model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thatsmine.arrays import Flags, Floats, Ints

SHARED_QUIRK = 0.25  # the part of any quirk of the owner's that another model is credited with
SHARED_MEANING = 0.7  # the part of a tail's effect that it also has after another request


def stranger_logits(owner: Floats, plain: Floats) -> Floats:
    """What to expect of an unknown model: it follows the request, and a little of the quirk."""
    return plain + SHARED_QUIRK * (owner - plain)


@dataclass(frozen=True)
class ProbeTable:
    """Rows are probes. Columns are tokens, the commonest first."""

    api: str
    texts: tuple[str, ...]
    families: Ints  # probes of one family start from the same request
    searched: Flags
    prompt_tokens: Ints
    token_ids: Ints
    shown: tuple[str, ...]  # each token's text, or "" if no reply could single it out
    in_prompt: Flags  # penalties bend these tokens' logits
    echoes: Flags  # these repeat the probe's own words, as every model does
    owner: Floats
    transplanted: Floats  # the owner's logits with each probe's tail after another request
    copies: dict[str, Floats]  # the owner's model, coarsely quantized
    rivals: dict[str, Floats]
    file_type: str  # of the owner's own file, such as F16

    @cached_property
    def plain(self) -> Floats:
        """For each probe, the logits that its request calls for whatever nonsense follows."""
        return self._mean_of_plain_probes(self.owner)

    @cached_property
    def strangers(self) -> list[Floats]:
        """Logits that other models may be expected to have."""
        meaning = self.transplanted - self._mean_of_plain_probes(self.transplanted)
        guesses = [stranger_logits(self.owner, self.plain), self.plain + SHARED_MEANING * meaning]
        return [*guesses, *self.rivals.values()]

    def best_of_each_family(self, merit: Floats, count: int) -> Ints:
        """The `count` probes of the highest merit, no two from one family."""
        order = np.argsort(-merit, kind="stable")
        return order[np.sort(np.unique(self.families[order], return_index=True)[1])[:count]]

    def _mean_of_plain_probes(self, logits: Floats) -> Floats:
        members = (np.arange(self.families.max() + 1)[:, None] == self.families) & ~self.searched
        means: Floats = (members / members.sum(axis=1, keepdims=True)).astype(logits.dtype) @ logits
        return means[self.families]
