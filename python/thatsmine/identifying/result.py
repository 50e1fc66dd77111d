"""What an identification returns, and what `--json` prints."""

from typing import Literal

import msgspec

from thatsmine.identifying.outcome import Ending
from thatsmine.verdict.result import RunResult


class FileStanding(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    sha256: str
    file_type: str
    kept: bool
    evidence: float  # the natural logarithm of the e-value against it
    noise: float  # the arithmetic error that it is allowed in one logit, in nats
    why: str


class IdentifyResult(RunResult, frozen=True, kw_only=True):
    """`findings` can come from the host, so escape them before display."""

    verdict: Literal["identified", "none", "inconclusive"]
    plausible: tuple[str, ...]  # the names of the files that are not ruled out
    settled: bool  # whether those files were shown to fit, or there are none
    ending: Ending
    needed: float  # the evidence that rules a file out
    files: tuple[FileStanding, ...]
    expected: str | None = None  # the name of the file that the host should serve, if one was given

    @property
    def rules_out_expected(self) -> bool:
        return self.expected is not None and self.expected not in self.plausible
