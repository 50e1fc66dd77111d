"""The steps of an audit, as its record holds them."""

from thatsmine.evidence.refutation import ContrastTerms
from thatsmine.evidence.witness import WitnessTerms
from thatsmine.procedure import Step
from thatsmine.verdict.steps import Extend, Recheck, Scout


class Measure(Step, frozen=True):
    """Draws for the temperature, after the verdict."""


class Read(Step, frozen=True):
    """Requests whose logprobs decide."""


class Match(Step, frozen=True):
    """A bet that the host shares the quirks of its table's model: two draws of each probe."""

    witness: WitnessTerms


class Refute(Step, frozen=True):
    """A bet that no copy could reply as the host does. Counts are Poisson, of mean `window`."""

    window: float
    contrast: ContrastTerms


AuditStep = Recheck | Scout | Measure | Read | Match | Refute | Extend
