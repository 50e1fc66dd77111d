"""The evidence of an audit so far."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from thatsmine.arrays import Floats
from thatsmine.evidence.agreement import MARGINS, Agreement
from thatsmine.evidence.decoding import Decoding, fit_decoding, forms_of_owner
from thatsmine.evidence.logprobs import LogprobFit
from thatsmine.evidence.refutation import Contrast
from thatsmine.evidence.replies import Replies
from thatsmine.evidence.token_counts import Counted, read_token_counts
from thatsmine.probes.table import ProbeTable

DOUBT = 0.5  # below this agreement, most draws go elsewhere
PAIRS_BEFORE_DOUBT = 40
FEWEST_PAIRS = 8  # in a round of bets on a match


@dataclass
class Tally:
    """Lists have an item for each table: the owner's first, then each rival's."""

    replies: list[Replies]
    agreements: list[Agreement]
    log_contradiction: float = 0.0
    contrast: Contrast | None = None  # the latest bet on a contradiction
    second_looks: int = 0  # bets on a match since the contradiction was enough
    variant: str | None = None  # the rendering that the host's token counts point to
    logprobs: LogprobFit | None = None
    recheck_passed: bool | None = None

    @classmethod
    def of(cls, tables: Sequence[ProbeTable]) -> Self:
        return cls([Replies(t) for t in tables], [Agreement(MARGINS[t.api]) for t in tables])

    @property
    def owner(self) -> Replies:
        return self.replies[0]

    @property
    def agreement(self) -> Agreement:
        return self.agreements[0]

    @property
    def in_doubt(self) -> bool:
        return self.agreement.pairs >= PAIRS_BEFORE_DOUBT and self.agreement.estimate < DOUBT

    @property
    def may_be_prompted(self) -> bool:
        """Whether to allow for a rendering that is not ours. Equal counts do not rule one out."""
        unexplained = read_token_counts(self.owner) is Counted.OTHER_PROMPTS
        return not self.variant and (unexplained or self.is_faltering(0))

    @property
    def needs_recheck(self) -> bool:
        """Whether equal token counts could hide a system prompt that has replaced ours."""
        table = self.owner.table
        keeps_system = abs(table.variant_tokens.get(self.variant or "", 0)) <= 1
        replaceable = bool(table.origin.default_system) and keeps_system
        counted = read_token_counts(self.owner)
        return self.recheck_passed is None and replaceable and counted is Counted.OUR_PROMPTS

    def is_faltering(self, table: int) -> bool:
        """Whether the bets on a match with that table's model have had time, and lost."""
        agreement = self.agreements[table]
        return agreement.pairs >= PAIRS_BEFORE_DOUBT and agreement.log_evidence < 0

    def pairs_a_round(self, table: int) -> int:
        """Rounds on a match grow with those before them, or with the whole of a doubtful audit."""
        is_doubted = self.in_doubt and not table
        grown = self.owner.total // 50 if is_doubted else self.agreements[table].pairs // 6
        return max(grown, FEWEST_PAIRS)

    def likeliest_decoding(self) -> tuple[Decoding, Floats]:
        """A guess at the host's settings, and the blend of the owner's files that goes with it."""
        table = self.owner.table
        others = list(forms_of_owner(table, with_variants=self.may_be_prompted).values())
        decoding = fit_decoding(self.owner, others)
        return decoding, decoding.blended(table.owner, others)

    @property
    def log_match(self) -> float:
        return self.agreement.log_evidence

    @property
    def log_different(self) -> float:
        """The routes share one α: their e-values are averaged."""
        return float(np.logaddexp.reduce(self.routes))

    @property
    def routes(self) -> list[float]:
        """Each table's part of `log_different`: a contradiction, then each rival's match."""
        rivals = [agreement.log_evidence for agreement in self.agreements[1:]]
        if not rivals:
            return [self.log_contradiction]
        shares = [0.25, *[0.75 / len(rivals)] * len(rivals)]
        evidence = self.log_contradiction, *rivals
        return [e + math.log(share) for e, share in zip(evidence, shares, strict=True)]

    @property
    def leading_route(self) -> int:
        return int(np.argmax(self.routes))
