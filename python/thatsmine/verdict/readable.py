"""What makes a result readable when it is printed, or is the last value of a notebook cell."""

from typing import TYPE_CHECKING, cast

import msgspec

if TYPE_CHECKING:
    from thatsmine.report.rows import Digest, Result


class Readable(msgspec.Struct, frozen=True):
    """A base for results. Its imports wait for their use, since the report imports results."""

    def __str__(self) -> str:
        return str(self._digest())

    def _repr_html_(self) -> str:
        from thatsmine.report.markup import render

        return render("notebook.html", digest=self._digest())

    def _digest(self) -> "Digest":
        from thatsmine.report.rows import digest

        return digest(cast("Result", self))
