"""What a dialect provides, and the parts of reading a reply that all dialects share."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple, Protocol, TypeVar

import msgspec

from thatsmine.suspect.failures import Garbled

T = TypeVar("T")

LONGER_REPLY = 16  # tokens; the least that OpenAI's Responses API and its gateways accept


class Unusable(Enum):
    """Why a draw shows no single clean token. Each value completes "In these draws, ..."."""

    MISSING = "the reply had no text"
    EMPTY = "the text was empty"
    BROKEN = "the text was part of a character"
    REASONING = "the model was reasoning instead of answering"
    TOO_LONG = "the host generated more than one token"
    FAILED = "the request failed"


class Request(NamedTuple):
    """One request for `n` first tokens. With no prompt, it must be one that the host refuses."""

    model: str
    prompt: str | None
    limit_field: str
    n: int = 1
    seed: int | None = None
    first_token: str = "limit"  # one of FIRST_TOKEN_WAYS

    @property
    def limit(self) -> int:
        return 1 if self.first_token == "limit" else LONGER_REPLY


class Reply(NamedTuple):
    """One outcome for each choice that came back: at least one, in the host's numbering."""

    outcomes: Sequence[str | Unusable]
    prompt_tokens: int | None


class Dialect(Protocol):
    """The wire format of one API. Its parsers raise a `Failure` and nothing else."""

    route: str
    models_route: str
    limit_fields: tuple[str, ...]  # names for the one-token limit, the most widely known first

    def headers(self, key: str | None) -> dict[str, str]: ...

    def encode(self, request: Request) -> bytes: ...

    def parse_reply(self, body: str, limit: int = 1) -> Reply: ...

    def parse_event(self, data: str) -> list[tuple[int, str | Unusable | None]]:
        """What one streamed event shows of each choice, by index. None is nothing so far."""

    def parse_models(self, body: str) -> list[str]: ...


def decode(decoder: msgspec.json.Decoder[T], body: str) -> T:
    try:
        return decoder.decode(body)
    except msgspec.ValidationError:
        raise Garbled("sent JSON of the wrong shape", body) from None
    except (msgspec.DecodeError, RecursionError):
        raise Garbled("sent a reply that is not JSON", body) from None


def clean_token(text: str | None, limit: int = 1) -> str | Unusable:
    if text and limit > 1:  # a broken character further on takes nothing from the beginning
        text = text.partition("\ufffd")[0] or text
    if text is None:
        return Unusable.MISSING
    if not text:
        return Unusable.EMPTY
    return Unusable.BROKEN if "\ufffd" in text else text
