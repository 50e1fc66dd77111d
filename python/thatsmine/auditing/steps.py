"""The steps of an audit, as its record holds them."""

from thatsmine.procedure import Step

SETTINGS_TABLE, FIRST_POOL = 0, 1  # any later table is a further pool


class Choose(Step, frozen=True):
    """The probes and twins of one conversation."""


class Read(Step, frozen=True):
    """Requests whose logprobs decide."""


class Measure(Step, frozen=True):
    """Draws for the temperature, after the verdict."""


AuditStep = Choose | Read | Measure
