"""What the results of an audit and of an identification have in common."""

from typing import TYPE_CHECKING, cast

import msgspec

from thatsmine.verdict.receipt import Receipt

if TYPE_CHECKING:
    from thatsmine.report.digest import Digest, Result

FORMAT_VERSION = 1


class RunResult(msgspec.Struct, frozen=True, kw_only=True):
    """It is readable when it is printed, or is the last value of a notebook cell.

    The imports for that wait for their use, since the report imports results.
    """

    version: int = FORMAT_VERSION
    verdict: str
    reason: str
    next_step: str | None = None
    error_rate: str | None = None  # what `alpha` bounds, in words
    caveats: tuple[str, ...] = ()
    alpha: float
    draws: int
    requests: int
    findings: tuple[str, ...] = ()
    base_url: str
    served_name: str
    api: str
    record: Receipt | None = None

    def __str__(self) -> str:
        return str(self._digest())

    def _repr_html_(self) -> str:
        from thatsmine.report.markup import render

        return render("notebook.html", digest=self._digest())

    def _digest(self) -> "Digest":
        from thatsmine.report.digest import digest

        return digest(cast("Result", self))
