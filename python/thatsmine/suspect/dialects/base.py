"""What a dialect provides, and the parts that several dialects share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec

from thatsmine.draws import PREFILL
from thatsmine.errors import InputError
from thatsmine.suspect.failures import Garbled
from thatsmine.turns import Prompt, messages_of

T = TypeVar("T")
Json = dict[str, Any]

TEMPLATE_SWITCH: Json = {"chat_template_kwargs": {"enable_thinking": False}}


class Style(NamedTuple):
    """The form of requests to one host. It changes only when the host objects to it."""

    model: str
    limit_fields: tuple[str, ...] = ()
    limit: int = 1
    stream: bool = False
    stream_usage: bool = False
    logprobs: int = 0  # how many of the likeliest tokens to list
    fresh: str = ""  # what makes each request unlike the last: "seed", "nonce" or nothing


class Request(msgspec.Struct, frozen=True, gc=False):
    """One request for `n` first tokens. `number` is random, for the seed or the nonce."""

    style: Style
    prompt: Prompt
    n: int = 1
    number: int = 0


class Likely(msgspec.Struct):
    token: str | None = None
    logprob: float | None = None


class Position(msgspec.Struct):
    top_logprobs: list[Likely] | None = None


class Choice(msgspec.Struct, gc=False):
    """What a reply, or one event of a stream, shows of one draw."""

    text: str | None = None
    reasoning: bool = False
    ended: bool = False  # the model stopped by itself
    likely: Sequence[Likely] = ()


class Work(msgspec.Struct, frozen=True):
    """The part of a prompt that the host did not have cached, as llama-server reports it."""

    tokens: Annotated[int, msgspec.Meta(gt=0, lt=2**31)] = msgspec.field(name="prompt_n")
    milliseconds: float = msgspec.field(name="prompt_ms")


class Parsed(msgspec.Struct, gc=False):
    """A reply or an event. Choices are in the host's numbering."""

    choices: Sequence[Choice] = ()
    prompt_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    backend: str = ""
    work: Work | None = None
    model: str = ""


class _Model(msgspec.Struct):
    id: str


class _Models(msgspec.Struct):
    data: list[_Model]


_MODELS = msgspec.json.Decoder(_Models)


class Dialect(ABC):
    """The wire format of one API. Its parsers raise a `Failure` and nothing else.

    No dialect sends a sampling setting: it would override the host's, and "neutral" values are
    not neutral on every server.
    """

    root = "v1"  # what a base URL usually ends in
    route: str
    route_pattern = ""  # how a full URL ends, if that is not simply `route`
    models_route = "models"
    lists_every_model = True
    limit_fields: tuple[str, ...]  # names for the token limit, the most widely known first
    freshness: tuple[str, ...]  # the values of `Style.fresh` that it can send, the best first
    takes_n = False
    streams_lines = False  # one JSON document a line, in place of server-sent events
    thinking_switches: tuple[Json, ...] = ()  # fields that turn thinking off on some server
    prefill_switches: tuple[Json, ...] = ()  # fields that make some server continue a reply

    def headers(self, key: str | None) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def route_for(self, style: Style) -> str:
        return self.route

    @abstractmethod
    def prompt_fields(self, prompt: Prompt, prefill: bool) -> Json:
        """The fields of a request that hold its prompt."""

    def with_system(self, fields: Json, system: str) -> Json:
        """`prompt_fields`, with a system message before the prompt."""
        return {"messages": [{"role": "system", "content": system}, *fields["messages"]]}

    def message_fields(self, prompt: Prompt, prefill: bool, system: str | None) -> Json:
        fields = self.prompt_fields(prompt, prefill)
        return fields if system is None else self.with_system(fields, system)

    @abstractmethod
    def other_fields(self, request: Request) -> Json: ...

    @abstractmethod
    def knock(self, model: str) -> Json:
        """A request with no prompt, which the host must refuse."""

    @abstractmethod
    def parse_reply(self, body: str) -> Parsed: ...

    def parse_event(self, data: str) -> Parsed:
        return self.parse_reply(data)

    def parse_models(self, body: str) -> list[str]:
        return [model.id for model in decode(_MODELS, body).data]


def decode(decoder: msgspec.json.Decoder[T], body: str) -> T:
    try:
        return decoder.decode(body)
    except msgspec.ValidationError:
        raise Garbled("sent JSON of the wrong shape", body) from None
    except (msgspec.DecodeError, RecursionError):
        raise Garbled("sent a reply that is not JSON", body) from None


def lacking(field: str, body: str) -> Garbled:
    return Garbled(f'sent JSON with no "{field}"', body)


def conversation(prompt: Prompt, prefill: bool) -> list[Json]:
    messages: list[Json] = list(messages_of(prompt))
    return [*messages, {"role": "assistant", "content": PREFILL}] if prefill else messages


def raw_text(prompt: Prompt) -> str:
    if not isinstance(prompt, str):
        raise InputError("This --api sends raw text, and cannot carry a conversation; use chat.")
    return prompt


def first_position(positions: Sequence[Position] | None) -> Sequence[Likely]:
    return (positions[0].top_logprobs or ()) if positions else ()


def name_in(named: object) -> str:
    """The provider or the model that a reply names. On some hosts the field is no text."""
    return named if isinstance(named, str) else ""


def work_in(timings: object) -> Work | None:
    """From llama-server's `timings`. Elsewhere the field may be anything."""
    try:
        return msgspec.convert(timings, Work) if timings else None
    except msgspec.ValidationError:
        return None
