"""Anthropic's Messages API. It has no seed, no `n` and no log-probabilities."""

from typing import Any

import msgspec

from thatsmine.suspect.dialects.base import (
    TEMPLATE_SWITCH,
    Choice,
    Dialect,
    Json,
    Parsed,
    Request,
    conversation,
    decode,
    lacking,
    name_in,
)
from thatsmine.suspect.failures import reported
from thatsmine.turns import Prompt


class _Block(msgspec.Struct):
    type: str = ""
    text: str | None = None
    thinking: str | None = None
    stop_reason: Any = None  # in a message's last delta

    @property
    def reasons(self) -> bool:
        return bool(self.thinking) or self.type in ("thinking", "redacted_thinking")


class _Usage(msgspec.Struct):
    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int | None = None

    @property
    def prompt_tokens(self) -> int | None:
        """`input_tokens` leaves out whatever went to or came from the prompt cache."""
        cached = (self.cache_creation_input_tokens or 0) + (self.cache_read_input_tokens or 0)
        return None if self.input_tokens is None else self.input_tokens + cached


class _Message(msgspec.Struct):
    content: list[_Block] | None = None
    stop_reason: Any = None
    usage: _Usage | None = None
    provider: Any = None
    model: Any = None
    error: Any = None


class _Event(msgspec.Struct):
    message: _Message | None = None
    content_block: _Block | None = None
    delta: _Block | None = None
    usage: _Usage | None = None
    error: Any = None


_MESSAGE = msgspec.json.Decoder(_Message, strict=False)
_EVENT = msgspec.json.Decoder(_Event, strict=False)


class Anthropic(Dialect):
    route = "messages"
    lists_every_model = False  # the list comes in pages, and leaves out aliases
    limit_fields = ("max_tokens",)
    freshness = ("nonce",)
    thinking_switches = (TEMPLATE_SWITCH, {"thinking": {"type": "disabled"}})
    prefill_switches = ({},)

    def headers(self, key: str | None) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})

    def prompt_fields(self, prompt: Prompt, prefill: bool) -> Json:
        return {"messages": conversation(prompt, prefill)}

    def with_system(self, fields: Json, system: str) -> Json:
        return fields | {"system": system}

    def other_fields(self, request: Request) -> Json:
        style = request.style
        fields: Json = {"model": style.model, "max_tokens": style.limit}
        if style.fresh:
            fields["metadata"] = {"user_id": str(request.number)}
        if style.stream:
            fields["stream"] = True
        return fields

    def knock(self, model: str) -> Json:
        return {"model": model, "max_tokens": 1}

    def parse_reply(self, body: str) -> Parsed:
        message = decode(_MESSAGE, body)
        if message.content is None and not message.error:
            raise lacking("content", body)
        return _parsed(message, body)

    def parse_event(self, data: str) -> Parsed:
        event = _Event() if data == "[DONE]" else decode(_EVENT, data)
        if event.error:
            raise reported(event.error, data)
        if event.message:
            return _parsed(event.message, data)
        if block := event.content_block or event.delta:
            choice = Choice(block.text, block.reasons, block.stop_reason == "end_turn")
            usage = event.usage or _Usage()  # Ollama's count in the first event is only a guess
            return Parsed([choice], usage.prompt_tokens, usage.output_tokens)
        return Parsed()


def _parsed(message: _Message, body: str) -> Parsed:
    if message.error:
        raise reported(message.error, body)
    blocks = message.content or ()
    text = next((block.text for block in blocks if block.type == "text"), None)
    choice = Choice(text, any(b.reasons for b in blocks), message.stop_reason == "end_turn")
    usage = message.usage or _Usage()
    backend, model = name_in(message.provider), name_in(message.model)
    return Parsed([choice], usage.prompt_tokens, usage.output_tokens, backend=backend, model=model)
