"""What an audit asks of a suspect, and what comes back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import msgspec


@dataclass(frozen=True, slots=True)
class Ask:
    """`count` independent first tokens for one prompt: a user message, or raw text."""

    prompt: str
    count: int


@dataclass(frozen=True, slots=True)
class Answer:
    """The draws for one `Ask`, in the order in which they were asked for.

    Attributes:
        texts: One for each draw, or None where the host showed no text.
        prompt_tokens: The host's own count of the prompt, if it gave one.
        longer: Whether texts may run on past the first token.
        backends: For each text, the provider or back end that the host named. Empty if none did.
        logprobs: The likeliest first tokens and their log-probabilities, if those were asked for.
    """

    texts: tuple[str | None, ...]
    prompt_tokens: int | None = None
    longer: bool = False
    backends: tuple[str, ...] = ()
    logprobs: dict[str, float] | None = None


class Exchange(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """One request and its reply, with the draws that were read from it. It holds no key."""

    ask: int  # its index in the round
    slots: tuple[int, ...] = ()  # the draws of that ask which it settles; none if it is retried
    texts: tuple[str | None, ...] = ()  # one for each slot
    unusable: tuple[str, ...] = ()  # the cause of each None among the texts, in plain words
    served: int = 0  # every first token that came back, used or not
    prompt_tokens: int | None = None
    longer: bool = False
    backend: str = ""
    logprobs: dict[str, float] | None = None
    time: float = 0.0  # of the reply, in seconds since 1970
    request: str = ""  # the body as sent
    status: int | None = None  # None if no reply came
    reply: str = ""  # the body as received

    def without_bodies(self) -> "Exchange":
        """All that its draws need, in a fraction of the memory."""
        return msgspec.structs.replace(self, request="", reply="")


PREFILL = "<think>\n\n</think>\n\n"
"""The beginning of a reply that is given to a model which cannot be told not to think."""

Thinking = Literal["default", "off", "prefilled"]


class Learned(msgspec.Struct, frozen=True, kw_only=True):
    """What the client has found out about a host."""

    token_limit: int = 1  # the limit that requests ask for
    longer: bool = False  # texts may run on past the first token
    seeded: bool = False  # each request carries a fresh seed
    most_choices: int = 1  # the most draws that one request may give; 1 until `n` is trusted
    copies: bool = False  # the choices within a reply may be copies, so `n` is not in use
    usage: bool = False  # the host has counted a prompt's tokens
    thinking: Thinking = "default"  # what requests ask; it never changes once a text is seen
    reasons: bool = False  # the model reasons before it answers, and could not be stopped
    rate_limited: bool = False
    unasked_draws: int = 0  # served for a request with no prompt, so in no `Exchange`


def answers_from(asks: Sequence[Ask], exchanges: Iterable[Exchange]) -> list[Answer]:
    """The answers that a round's exchanges add up to, whatever order they arrived in."""
    by_ask: list[list[Exchange]] = [[] for _ in asks]
    for exchange in exchanges:
        if exchange.slots:
            by_ask[exchange.ask].append(exchange)
    return [_answer(sorted(own, key=lambda exchange: exchange.slots)) for own in by_ask]


def _answer(exchanges: list[Exchange]) -> Answer:
    drawn = sorted(
        (slot, text, exchange.backend)
        for exchange in exchanges
        for slot, text in zip(exchange.slots, exchange.texts, strict=True)
    )
    backends = tuple(backend for _, _, backend in drawn)
    return Answer(
        texts=tuple(text for _, text, _ in drawn),
        prompt_tokens=min((e.prompt_tokens for e in exchanges if e.prompt_tokens), default=None),
        longer=any(exchange.longer for exchange in exchanges),
        backends=backends if any(backends) else (),
        logprobs=next((e.logprobs for e in exchanges if e.logprobs), None),
    )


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
