"""The choices that the commands offer, with their defaults and limits."""

import datetime
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields

from thatsmine.errors import InputError, require
from thatsmine.methods import METHODS
from thatsmine.text import printable

USUAL_DRAWS = {"audit": 2_000, "identify": 50_000}
MOST_DRAWS = 10_000_000
LONGEST_PROMPT = 1000  # characters; every candidate probe repeats it
MOST_RIVALS = 16

Name = str | os.PathLike[str]

FLAGS_OF_THE_SEARCH = {
    "rivals": "--rival",
    "control": "--control",
    "quantize": "--quantize",
    "prompts": "--prompts",
    "seed": "--seed",
    "fresh_probes": "--fresh-probes",
    "search_seconds": "--search-seconds",
    "system_prompt": "--system-prompt",
    "chat_template": "--chat-template",
    "date": "--date",
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """All that is neither a `Connection` nor a `Loader`. docs/guide.md describes each field."""

    alpha: float = 0.001
    measure_draws: int = 48
    method: str = "default"
    expect: str | None = None

    rivals: Sequence[str] = ()
    control: str | None = None
    quantize: Sequence[str] = ()
    prompts: Sequence[str] = ()
    seed: int | None = field(default=None, repr=False)
    fresh_probes: bool = False
    search_seconds: float | None = None
    system_prompt: str | None = None
    chat_template: str | None = None  # Jinja source
    date: str | None = None

    record: bool = True
    out: str | None = None
    resume: str | None = None

    @property
    def search_flags(self) -> list[str]:
        """The flags in use that shape the probes or their logits."""
        chosen = (f.name for f in fields(self) if getattr(self, f.name) not in (f.default, []))
        return [FLAGS_OF_THE_SEARCH[name] for name in chosen if name in FLAGS_OF_THE_SEARCH]

    def __post_init__(self) -> None:
        beyond_paper = [flag for flag in self.search_flags if flag != "--seed"]
        demands = {
            "--alpha must be from 1e-30 to 0.5": 1e-30 <= self.alpha <= 0.5,
            f"--measure-draws must be from 0 to {MOST_DRAWS:,}": (
                0 <= self.measure_draws <= MOST_DRAWS
            ),
            "--seed must be from 0 to 2^63 - 1": 0 <= (self.seed or 0) < 2**63,
            "--search-seconds must be above 0 and at most a day": (
                self.search_seconds is None or 0 < self.search_seconds <= 86_400
            ),
            "--date must be a day, written as YYYY-MM-DD": self.date is None or _is_day(self.date),
            f"--method must be default, {', '.join(METHODS)}": self.method in ("default", *METHODS),
            f"Only the default method takes {' or '.join(beyond_paper)}": (
                self.method == "default" or not beyond_paper
            ),
            "Only the default method can be resumed": self.method == "default" or not self.resume,
            "--control must name a model": self.control != "",
            "--out and --resume must name a folder": "" not in (self.out, self.resume),
            "--resume goes on in its own folder; leave out --out": not (
                self.out and self.resume and self.out != self.resume
            ),
            "out and resume need record=True": self.record or not (self.out or self.resume),
        }
        require(demands)
        if len(self.rivals) > MOST_RIVALS:
            raise InputError(f"There are {len(self.rivals)} rivals; name at most {MOST_RIVALS}.")
        for prompt in self.prompts:
            if not prompt or prompt != prompt.strip() or len(prompt) > LONGEST_PROMPT:
                raise InputError(
                    f"The prompt '{printable(prompt, 40)}' must have 1 to {LONGEST_PROMPT} "
                    "characters, and no space at either end."
                )


def _is_day(text: str) -> bool:
    try:
        return datetime.date.fromisoformat(text).isoformat() == text and text < "9999"
    except ValueError:
        return False
