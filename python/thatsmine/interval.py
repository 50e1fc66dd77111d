"""An estimate with its bounds."""

import msgspec


class Interval(msgspec.Struct, frozen=True):
    estimate: float
    low: float
    high: float
