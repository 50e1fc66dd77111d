"""Every way in which an audit can end."""

from enum import Enum
from typing import Literal

Verdict = Literal["match", "different", "inconclusive"]


class Ending(Enum):
    AGREES = "agrees"
    CONTRADICTS = "contradicts"
    OTHER_TOKENIZER = "other tokenizer"
    OTHER_PROMPT = "other prompt"
    CLOSE_BUT_BEYOND = "close but beyond tolerance"
    UNSTEADY = "unsteady"
    NO_TOKENS = "no tokens"
    CONSTANT = "constant"
    OUT_OF_DRAWS = "out of draws"

    @property
    def verdict(self) -> Verdict:
        if self is Ending.AGREES:
            return "match"
        if self in (Ending.CONTRADICTS, Ending.OTHER_TOKENIZER):
            return "different"
        return "inconclusive"
