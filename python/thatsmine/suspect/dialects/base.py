"""What a dialect provides, and the parts of reading a reply that all dialects share."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple, Protocol, TypeVar

import msgspec

from thatsmine.suspect.failures import Garbled

T = TypeVar("T")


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

    def parse_reply(self, body: str) -> Reply: ...

    def parse_models(self, body: str) -> list[str]: ...


def decode(decoder: msgspec.json.Decoder[T], body: str) -> T:
    try:
        return decoder.decode(body)
    except msgspec.ValidationError:
        raise Garbled("sent JSON of the wrong shape", body) from None
    except (msgspec.DecodeError, RecursionError):
        raise Garbled("sent a reply that is not JSON", body) from None


def clean_token(text: str | None) -> str | Unusable:
    if text is None:
        return Unusable.MISSING
    if not text:
        return Unusable.EMPTY
    return Unusable.BROKEN if "\ufffd" in text else text
