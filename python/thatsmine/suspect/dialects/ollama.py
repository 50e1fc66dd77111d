"""Ollama's own routes. Its `/v1/completions` applies the chat template, so raw text needs these."""

from typing import Any

import msgspec

from thatsmine.suspect.dialects.base import (
    Choice,
    Dialect,
    Json,
    Parsed,
    Position,
    Request,
    conversation,
    decode,
    first_position,
    lacking,
    name_in,
    raw_text,
)
from thatsmine.suspect.failures import reported
from thatsmine.turns import Prompt


class _Message(msgspec.Struct):
    content: str | None = None
    thinking: str | None = None


class _Reply(msgspec.Struct):
    message: _Message | None = None
    response: str | None = None
    thinking: str | None = None
    done: bool | None = None
    done_reason: Any = None
    prompt_eval_count: int | None = None
    eval_count: int | None = None
    logprobs: list[Position] | None = None
    model: Any = None
    error: Any = None


class _Model(msgspec.Struct):
    name: str


class _Models(msgspec.Struct):
    models: list[_Model]


_REPLY = msgspec.json.Decoder(_Reply, strict=False)
_MODELS = msgspec.json.Decoder(_Models)


class _Ollama(Dialect):
    root = "api"
    models_route = "tags"
    limit_fields = ("num_predict",)
    freshness = ("seed",)
    streams_lines = True

    def other_fields(self, request: Request) -> Json:
        style = request.style
        options = {"num_predict": style.limit}
        if style.fresh:
            options["seed"] = request.number
        fields: Json = {"model": style.model, "options": options, "stream": style.stream}
        if style.logprobs:
            fields |= {"logprobs": True, "top_logprobs": style.logprobs}
        return fields

    def knock(self, model: str) -> Json:
        # Without either field, Ollama would load the model and answer 200.
        return {"model": model, "messages": False, "prompt": False}

    def parse_reply(self, body: str) -> Parsed:
        reply = decode(_REPLY, body)
        if reply.error:
            raise reported(reply.error, body)
        if reply.done is None:
            raise lacking("done", body)
        message = reply.message or _Message(reply.response, reply.thinking)
        ended = reply.done_reason == "stop"
        choice = Choice(
            message.content, bool(message.thinking), ended, first_position(reply.logprobs)
        )
        return Parsed(
            [choice], reply.prompt_eval_count, reply.eval_count, model=name_in(reply.model)
        )

    def parse_models(self, body: str) -> list[str]:
        return [model.name for model in decode(_MODELS, body).models]


class OllamaChat(_Ollama):
    route = "chat"
    route_pattern = "(?<=/api/)chat"
    thinking_switches = ({"think": False},)
    prefill_switches = ({},)

    def prompt_fields(self, prompt: Prompt, prefill: bool) -> Json:
        return {"messages": conversation(prompt, prefill)}


class OllamaRaw(_Ollama):
    route = "generate"
    route_pattern = "(?<=/api/)generate"

    def prompt_fields(self, prompt: Prompt, prefill: bool) -> Json:
        return {"prompt": raw_text(prompt), "raw": True}
