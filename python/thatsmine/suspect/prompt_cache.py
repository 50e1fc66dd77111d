"""Whether a host is quicker when its requests come one at a time.

llama-server computes an opening once for requests that follow each other, and anew for each of
those that overlap. Its batches make up for that on a GPU, and seldom on a CPU.
"""

from thatsmine.suspect.dialects import Work
from thatsmine.turns import Prompt, opening_of

DRAWS_OF_AN_OPENING = (2, 128)  # fewer leave nothing to repeat, and more reach every slot
OVERLAP_TOKENS = 1.3  # of a new prompt's; some slots have lost even the template's opening


class _Mean:
    def __init__(self) -> None:
        self.value = 0.0
        self._count = 0

    def add(self, sample: float) -> None:
        self._count += 1
        self.value += (sample - self.value) / self._count


class PromptCache:
    """What lone requests show of it. A host that does not report its work shows no gain."""

    def __init__(self) -> None:
        self.last_opening: Prompt | None = None
        self._seconds = _Mean()  # from request to reply
        self._new_tokens = _Mean()  # that were computed for a change of opening
        self._token_seconds = 0.0  # in the quickest batch

    @property
    def beats_overlapping(self) -> bool:
        """True at first, in order to find out."""
        overlapped = OVERLAP_TOKENS * self._new_tokens.value * self._token_seconds
        return self.last_opening is None or self._seconds.value < overlapped

    def suits(self, draws: int, openings: int) -> bool:
        """Whether a round of this size is to begin one request at a time."""
        least, most = DRAWS_OF_AN_OPENING
        return least * openings <= draws <= most * openings and self.beats_overlapping

    def note(self, prompt: Prompt, work: Work | None, seconds: float) -> None:
        """Learn from a request that no other overlapped, and that was answered in `seconds`."""
        if self.last_opening is not None:  # the first may have waited for the model to load
            self._seconds.add(seconds)
        if work and opening_of(prompt) != self.last_opening:
            self._new_tokens.add(work.tokens)
            rate = work.milliseconds / 1000 / work.tokens
            self._token_seconds = min(self._token_seconds or rate, rate)
        self.last_opening = opening_of(prompt)
