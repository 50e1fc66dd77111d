"""OpenAI's Responses API. It has no seed and no `n`, and OpenAI's own takes 16 tokens at least."""

from typing import Any

import msgspec

from thatsmine.suspect.dialects.base import (
    TEMPLATE_SWITCH,
    Choice,
    Dialect,
    Json,
    Parsed,
    Position,
    Request,
    decode,
    first_position,
    lacking,
    name_in,
)
from thatsmine.suspect.failures import reported
from thatsmine.turns import Prompt, messages_of


class _Part(msgspec.Struct):
    type: str = ""
    text: str | None = None
    logprobs: list[Position] | None = None


class _Item(msgspec.Struct):
    type: str = ""
    content: list[_Part] | None = None


class _TokenDetails(msgspec.Struct):
    reasoning_tokens: int | None = None


class _Usage(msgspec.Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    output_tokens_details: _TokenDetails | None = None


class _Response(msgspec.Struct):
    output: list[_Item] | None = None
    usage: _Usage | None = None
    provider: Any = None
    model: Any = None
    error: Any = None


class _Event(msgspec.Struct):
    type: str = ""
    delta: Any = None
    logprobs: list[Position] | None = None
    response: _Response | None = None
    code: Any = None
    error: Any = None


_RESPONSE = msgspec.json.Decoder(_Response, strict=False)
_EVENT = msgspec.json.Decoder(_Event, strict=False)


class Responses(Dialect):
    route = "responses"
    limit_fields = ("max_output_tokens",)
    freshness = ("nonce",)
    thinking_switches = (TEMPLATE_SWITCH, {"reasoning": {"effort": "none"}})

    def prompt_fields(self, prompt: Prompt, prefill: bool) -> Json:
        return {"input": prompt if isinstance(prompt, str) else messages_of(prompt)}

    def with_system(self, fields: Json, system: str) -> Json:
        return fields | {"instructions": system}

    def other_fields(self, request: Request) -> Json:
        style = request.style
        fields: Json = {"model": style.model, "max_output_tokens": style.limit}
        if style.fresh:
            fields["metadata"] = {"nonce": str(request.number)}
        if style.stream:
            fields["stream"] = True
        if style.logprobs:
            fields |= {"include": ["message.output_text.logprobs"], "top_logprobs": style.logprobs}
        return fields

    def knock(self, model: str) -> Json:
        return {"model": model, "input": False, "max_output_tokens": 1}

    def parse_reply(self, body: str) -> Parsed:
        response = decode(_RESPONSE, body)
        if response.output is None and not response.error:
            raise lacking("output", body)
        items = response.output or ()
        parts = (part for item in items for part in item.content or ())
        first = next((part for part in parts if part.type == "output_text"), _Part())
        # A model whose thinking is off may still send an empty item of this type.
        reasoning = any(item.type == "reasoning" and item.content for item in items)
        choice = Choice(first.text, reasoning, likely=first_position(first.logprobs))
        return _parsed(response, choice, body)

    def parse_event(self, data: str) -> Parsed:
        event = _Event() if data == "[DONE]" else decode(_EVENT, data)
        if event.type == "error" or event.error:
            raise reported(event.error or event.code, data)
        if event.response:  # it repeats the text that the deltas gave
            return _parsed(event.response, Choice(), data)
        if not (event.delta and isinstance(event.delta, str)):
            return Parsed()
        if event.type == "response.output_text.delta":
            return Parsed([Choice(event.delta, likely=first_position(event.logprobs))])
        return Parsed([Choice(reasoning=event.type.startswith("response.reasoning"))])


def _parsed(response: _Response, choice: Choice, body: str) -> Parsed:
    if response.error:
        raise reported(response.error, body)
    usage = response.usage or _Usage()
    thought = (usage.output_tokens_details or _TokenDetails()).reasoning_tokens
    backend, model = name_in(response.provider), name_in(response.model)
    return Parsed([choice], usage.input_tokens, usage.output_tokens, thought, backend, model=model)
