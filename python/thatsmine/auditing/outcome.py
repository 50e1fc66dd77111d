"""Every way in which an audit can end."""

from enum import Enum
from typing import Literal

Verdict = Literal["match", "different", "inconclusive"]


class Ending(Enum):
    AGREES = "agrees"
    CONTRADICTS = "contradicts"
    SERVES_RIVAL = "serves a rival"
    LOGPROBS_AGREE = "logprobs agree"
    LOGPROBS_DIFFER = "logprobs differ"
    LOGPROBS_UNCLEAR = "logprobs unclear"
    SEVERAL_BACKENDS = "several back ends"
    OTHER_PROMPT = "other prompt"
    CLOSE_BUT_BEYOND = "close but beyond tolerance"
    UNSTEADY = "unsteady"
    NO_TOKENS = "no tokens"
    CONSTANT = "constant"
    OUT_OF_DRAWS = "out of draws"

    @property
    def verdict(self) -> Verdict:
        if self in (Ending.AGREES, Ending.LOGPROBS_AGREE):
            return "match"
        different = Ending.CONTRADICTS, Ending.SERVES_RIVAL, Ending.LOGPROBS_DIFFER
        return "different" if self in different else "inconclusive"
