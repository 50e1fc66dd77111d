"""What an audit asks of a suspect, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Ask:
    """`count` independent first tokens for one prompt: a user message, or raw text."""

    prompt: str
    count: int


@dataclass(frozen=True, slots=True)
class Answer:
    """The draws for one `Ask`, in the order in which they were asked for.

    A text is None where the host showed no single token. `prompt_tokens` is the host's own
    count of the prompt, if it gave one.
    """

    texts: tuple[str | None, ...]
    prompt_tokens: int | None = None


class Suspect(Protocol):
    """A source of sampled first tokens."""

    @property
    def draws(self) -> int:
        """Every first token that the host served, whether or not it could be used."""

    @property
    def requests(self) -> int:
        """Every request for tokens that was sent, retries included."""

    async def draw(self, asks: Sequence[Ask]) -> list[Answer]:
        """Answer every ask in full, in the order given, however the replies arrive."""
