"""The choices that an audit offers, with their defaults and limits."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from thatsmine.errors import InputError
from thatsmine.methods import METHODS, PAPER_DRAWS
from thatsmine.text import printable

USUAL_DRAWS = 50_000
MOST_DRAWS = 10_000_000
LONGEST_PROMPT = 1000  # characters; every candidate probe repeats it
MOST_RIVALS = 16


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each field is an option of `thatsmine audit`; docs/guide.md describes them."""

    api: str = "chat"
    served_name: str | None = None
    api_key_env: str | None = None
    alpha: float = 0.001
    max_draws: int | None = None
    measure: bool = True
    rivals: Sequence[str | os.PathLike[str]] = ()
    prompts: Sequence[str] = ()
    seed: int | None = None
    fresh_probes: bool = False
    search_seconds: float | None = None
    method: str = "default"
    first_token: str = "limit"
    concurrency: int = 8
    threads: int | None = None
    gpu_layers: int | None = None

    @property
    def draw_limit(self) -> int:
        """The paper's methods spend all that they are given on a copy, so they are given less."""
        usual = USUAL_DRAWS if self.method == "default" else PAPER_DRAWS
        return usual if self.max_draws is None else self.max_draws

    def __post_init__(self) -> None:
        demands = {
            "--alpha must be above 0 and at most 0.5": 0 < self.alpha <= 0.5,
            f"--max-draws must be from 1 to {MOST_DRAWS:,}": 1 <= self.draw_limit <= MOST_DRAWS,
            "--seed must be from 0 to 2^63 - 1": 0 <= (self.seed or 0) < 2**63,
            "--search-seconds must be above 0 and at most a day": (
                self.search_seconds is None or 0 < self.search_seconds <= 86_400
            ),
            "rivals and prompts must be lists": not (
                isinstance(self.rivals, str | os.PathLike) or isinstance(self.prompts, str)
            ),
            f"--method must be default, {', '.join(METHODS)}": self.method in ("default", *METHODS),
            "--first-token atomic needs one of the paper's methods (--method)": (
                self.first_token != "atomic" or self.method != "default"
            ),
            "--rival and --prompts work only with the default method": (
                self.method == "default" or not (self.rivals or self.prompts)
            ),
        }
        for demand, met in demands.items():
            if not met:
                raise InputError(f"{demand}.")
        if len(self.rivals) > MOST_RIVALS:
            raise InputError(f"There are {len(self.rivals)} rivals; name at most {MOST_RIVALS}.")
        for prompt in self.prompts:
            if not prompt or prompt != prompt.strip() or len(prompt) > LONGEST_PROMPT:
                raise InputError(
                    f"The prompt '{printable(prompt, 40)}' must have 1 to {LONGEST_PROMPT} "
                    "characters, and no space at either end."
                )
