"""What an audit asks of a suspect, and what comes back."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Literal, Protocol

import msgspec

from thatsmine.errors import InputError
from thatsmine.turns import Prompt, messages_of


@dataclass(frozen=True, slots=True, init=False)
class Ask:
    """`count` independent first tokens for one prompt: a conversation, a message or raw text.

    `system` is a system message to send before it.
    """

    content: Prompt
    count: int
    system: str | None

    def __init__(self, prompt: Prompt, count: int, system: str | None = None) -> None:
        for name, value in ("content", prompt), ("count", count), ("system", system):
            object.__setattr__(self, name, value)

    @property
    def messages(self) -> list[dict[str, str]]:
        """All that a chat API must be sent, each message with its `role` and `content`."""
        system = [] if self.system is None else [{"role": "system", "content": self.system}]
        return system + messages_of(self.content)

    @property
    def prompt(self) -> str:
        """The raw text or the only message. Part of a conversation would give a wrong verdict."""
        if not isinstance(self.content, str):
            raise InputError(
                "This probe is a conversation, so it has no single `prompt`; send all of "
                "`ask.messages`. CHANGELOG.md has the upgrade step."
            )
        return self.content


class Answer(msgspec.Struct, frozen=True):
    """The draws for one `Ask`, in the order in which they were asked for.

    Attributes:
        texts: One for each draw, or None where the host showed no text.
        prompt_tokens: The host's own count of the prompt, if it gave one.
        longer: Whether texts may run on past the first token.
        backends: For each text, the provider or back end that the host named. Empty if none did.
        logprobs: The likeliest first tokens and their log-probabilities, if those were asked for.
        models: For each text, the name that the reply gave its model. Empty if none did.
    """

    texts: tuple[str | None, ...]
    prompt_tokens: int | None = None
    longer: bool = False
    backends: tuple[str, ...] = ()
    logprobs: dict[str, float] | None = None
    models: tuple[str, ...] = ()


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
    model: str = ""  # as the reply names it
    logprobs: dict[str, float] | None = None
    time: float = 0.0  # of the reply, in seconds since 1970
    request: str = ""  # the body as sent
    status: int | None = None  # None if no reply came
    reply: str = ""  # the body as received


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
    unasked_draws: int = 0  # served for a request with no prompt, so in no `Exchange`


_Draw = tuple[str | None, str, str]
_TEXT, _BACKEND, _MODEL = map(itemgetter, range(3))


class AnswerSheet:
    """The answers that a round's exchanges add up to, whatever order they arrive in.

    It keeps one pointer for each draw and none of the exchanges, since a round may have a million.
    """

    def __init__(self, asks: Sequence[Ask], exchanges: Iterable[Exchange] = ()) -> None:
        self.unusable: Counter[str] = Counter()
        self._slots: list[list[_Draw | None]] = [[None] * ask.count for ask in asks]
        self._distinct: dict[_Draw, _Draw] = {}
        self._prompt_tokens: dict[int, int] = {}  # the least, by ask
        self._longer: set[int] = set()
        self._with_logprobs: dict[int, Exchange] = {}  # that of the first slot, by ask
        for exchange in exchanges:
            self.add(exchange)

    def add(self, exchange: Exchange) -> None:
        if exchange.unusable:
            self.unusable.update(exchange.unusable)
        if not exchange.slots:
            return
        ask = exchange.ask
        for slot, text in zip(exchange.slots, exchange.texts, strict=True):
            draw = text, exchange.backend, exchange.model
            self._slots[ask][slot] = self._distinct.setdefault(draw, draw)
        if tokens := exchange.prompt_tokens:
            self._prompt_tokens[ask] = min(tokens, self._prompt_tokens.get(ask, tokens))
        if exchange.longer:
            self._longer.add(ask)
        if exchange.logprobs and exchange.slots <= self._with_logprobs.get(ask, exchange).slots:
            self._with_logprobs[ask] = exchange

    def answers(self) -> list[Answer]:
        return [self._answer(ask) for ask in range(len(self._slots))]

    def _answer(self, ask: int) -> Answer:
        drawn = list(filter(None, self._slots[ask]))
        backends, models = tuple(map(_BACKEND, drawn)), tuple(map(_MODEL, drawn))
        return Answer(
            texts=tuple(map(_TEXT, drawn)),
            prompt_tokens=self._prompt_tokens.get(ask),
            longer=ask in self._longer,
            backends=backends if any(backends) else (),
            logprobs=self._with_logprobs[ask].logprobs if ask in self._with_logprobs else None,
            models=models if any(models) else (),
        )


def answers_from(asks: Sequence[Ask], exchanges: Iterable[Exchange]) -> list[Answer]:
    return AnswerSheet(asks, exchanges).answers()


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
