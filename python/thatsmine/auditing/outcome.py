"""Every way in which an audit can end."""

from enum import Enum
from typing import Literal

Verdict = Literal["match", "related", "different", "inconclusive"]


class Ending(Enum):
    KEEPS_MOST = "keeps most"
    KEEPS_PART = "keeps part"
    KEEPS_LITTLE = "keeps little"
    SPLIT = "split between back ends"
    LOGPROBS_AGREE = "logprobs agree"
    LOGPROBS_DIFFER = "logprobs differ"
    LOGPROBS_UNCLEAR = "logprobs unclear"
    NO_TOKENS = "no tokens"
    NO_CHOICES = "no choices"
    MISSES_TWINS = "misses twins"
    FOLLOWS_PLACE = "follows a place"
    COARSE_OWNER = "coarse owner"
    OUT_OF_PROBES = "out of probes"
    OUT_OF_DRAWS = "out of draws"

    @property
    def verdict(self) -> Verdict:
        if self in (Ending.KEEPS_MOST, Ending.LOGPROBS_AGREE):
            return "match"
        if self in (Ending.KEEPS_LITTLE, Ending.LOGPROBS_DIFFER):
            return "different"
        return "related" if self in (Ending.KEEPS_PART, Ending.SPLIT) else "inconclusive"
