"""Getting a reasoning model to answer at once, or finding out that it cannot be made to."""

from collections.abc import Sequence

from thatsmine.draws import Thinking
from thatsmine.suspect.dialects import Dialect, Json
from thatsmine.suspect.reading import Outcome, Unusable
from thatsmine.turns import Prompt

# A host may hide the reasoning and show nothing. So may a special token, hence these counts.
FIRST_BLANKS = 8
BLANK_PROMPTS = 3
LATER_BLANKS = 3
LASTING_REASONING = 16  # more such draws than texts, on a host that has shown a text

_BLANK = (Unusable.MISSING, Unusable.EMPTY)
_FINDINGS: dict[Thinking, list[str]] = {
    "default": [],
    "off": ["Requests ask for the model's thinking to be off."],
    "prefilled": ["The model reasons, so each reply is begun with an empty thought."],
}


class ThinkingPolicy:
    """Tries each way that the API has, in turn, until a text is seen.

    Each way changes the prompt that the model runs, so the first text fixes it for good.
    """

    def __init__(self, dialect: Dialect, first: Thinking) -> None:
        self.reasons = False
        self.attempt = 0
        switches: list[tuple[Thinking, Json]] = [("off", s) for s in dialect.thinking_switches]
        switches += [("prefilled", fields) for fields in dialect.prefill_switches]
        # A refusal of the first request may have another cause, so the switches come round again.
        self._ways = [*(way for way in switches if way[0] == first), ("default", {}), *switches]
        self._possible = bool(switches)
        self._fixed = False
        self._suspected = False
        self._blanks: list[Prompt] = []  # their prompts
        self._excess = 0

    @property
    def state(self) -> Thinking:
        return self._ways[self.attempt][0]

    @property
    def fields(self) -> Json:
        return self._ways[self.attempt][1]

    @property
    def findings(self) -> list[str]:
        if self.reasons:
            return ["The model seems to reason before it answers, and the API could not stop it."]
        return _FINDINGS[self.state]

    def refused(self) -> bool:
        """Put a refusal down to the way in use, and try the next, if that can be the cause."""
        if self._fixed or self.state == "default":
            return False
        self._advance()
        return True

    def observe(self, prompt: Prompt, outcomes: Sequence[Outcome]) -> bool:
        """Learn from a reply to the way in use. True if it is to be asked for again."""
        if str in map(type, outcomes):
            self._fixed, self._excess = True, max(self._excess - len(outcomes), 0)
        elif Unusable.REASONING in outcomes:
            if not self._fixed:
                self._suspected = True
                self._advance()
                return not self.reasons
            self._excess += len(outcomes)
            self.reasons |= self._excess >= LASTING_REASONING
        elif self._possible and not self._fixed:
            self._blanks += [prompt for outcome in outcomes if outcome in _BLANK]
            if self._blanks_are_telling():
                self._suspected = True
                self._advance()
        return False

    def _blanks_are_telling(self) -> bool:
        if self._suspected:
            return len(self._blanks) >= LATER_BLANKS
        return len(self._blanks) >= FIRST_BLANKS and len(set(self._blanks)) >= BLANK_PROMPTS

    def _advance(self) -> None:
        self._blanks.clear()
        if self.attempt + 1 < len(self._ways):
            self.attempt += 1
        else:
            self.reasons = True
