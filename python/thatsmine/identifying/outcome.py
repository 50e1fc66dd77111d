"""Every way in which an identification can end."""

from enum import Enum


class Ending(Enum):
    IDENTIFIED = "identified"
    INSEPARABLE = "inseparable"
    NONE = "none"
    OUT_OF_DRAWS = "out of draws"
    OTHER_PROMPT = "other prompt"
    UNUSUAL_HOST = "unusual host"
    UNCHECKED = "unchecked"
    SEVERAL_BACKENDS = "several back ends"
    UNSTEADY = "unsteady"
    CONSTANT = "constant"
    NO_TOKENS = "no tokens"

    @property
    def is_settled(self) -> bool:
        return self in (Ending.IDENTIFIED, Ending.INSEPARABLE, Ending.NONE)

    @property
    def keeps_evidence(self) -> bool:
        """Whether the host met the assumptions under which a file can be ruled out."""
        return self.is_settled or self is Ending.OUT_OF_DRAWS
