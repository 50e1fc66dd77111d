"""The steps that both kinds of run take, as their records hold them."""

from thatsmine.procedure import Step


class Scout(Step, frozen=True):
    """Draws that no bet rides on: they show what the host emits."""


class Extend(Step, frozen=True):
    """More draws of the probes that came up short in the `Refute` before, which then pays out."""

    seed: int


class Recheck(Step, frozen=True):
    """Probes that were bet on, again, with the template's own system prompt spelled out.

    That changes nothing, unless the host puts one of its own, of the same length, in its place.
    """
