"""Google's Gemini API, which names the model in the route."""

from typing import Any
from urllib.parse import quote

import msgspec

from thatsmine.suspect.dialects.base import (
    Choice,
    Dialect,
    Json,
    Likely,
    Parsed,
    Request,
    Style,
    decode,
    lacking,
    name_in,
)
from thatsmine.suspect.failures import Refused, reported
from thatsmine.turns import Prompt, turns_of

_ROLES = {"user": "user", "assistant": "model"}


class _Camel(msgspec.Struct, rename="camel"):
    pass


class _Part(_Camel):
    text: str | None = None
    thought: bool | None = None


class _Content(_Camel):
    parts: list[_Part] | None = None


class _Likely(_Camel):
    token: str | None = None
    log_probability: float | None = 0.0  # Google's JSON leaves out a zero


class _Position(_Camel):
    candidates: list[_Likely] | None = None


class _Logprobs(_Camel):
    top_candidates: list[_Position] | None = None


class _Candidate(_Camel):
    index: int | None = None
    content: _Content | None = None
    finish_reason: Any = None
    logprobs_result: _Logprobs | None = None


class _Usage(_Camel):
    prompt_token_count: int | None = None
    candidates_token_count: int | None = None
    thoughts_token_count: int | None = None


class _Feedback(_Camel):
    block_reason: Any = None


class _Generation(_Camel):
    candidates: list[_Candidate] | None = None
    usage_metadata: _Usage | None = None
    prompt_feedback: _Feedback | None = None
    model_version: Any = None
    error: Any = None


class _Model(_Camel):
    name: str


class _Models(_Camel):
    models: list[_Model]


_GENERATION = msgspec.json.Decoder(_Generation, strict=False)
_MODELS = msgspec.json.Decoder(_Models)


class Gemini(Dialect):
    root = "v1beta"
    route_pattern = "models/(?P<model>[^/:]+):(generateContent|streamGenerateContent)"
    lists_every_model = False  # the list comes in pages
    limit_fields = ("maxOutputTokens",)
    freshness = ("seed",)
    takes_n = True
    thinking_switches = ({"generationConfig": {"thinkingConfig": {"thinkingBudget": 0}}},)

    def headers(self, key: str | None) -> dict[str, str]:
        return {"x-goog-api-key": key} if key else {}

    def route_for(self, style: Style) -> str:
        model = quote(style.model.removeprefix("models/"), safe="")
        action = "streamGenerateContent?alt=sse" if style.stream else "generateContent"
        return f"models/{model}:{action}"

    def prompt_fields(self, prompt: Prompt, prefill: bool) -> Json:
        turns = ((_ROLES[role], text) for role, text in turns_of(prompt))
        return {"contents": [{"role": role, "parts": [{"text": text}]} for role, text in turns]}

    def with_system(self, fields: Json, system: str) -> Json:
        return fields | {"systemInstruction": {"parts": [{"text": system}]}}

    def other_fields(self, request: Request) -> Json:
        style = request.style
        settings: Json = {"maxOutputTokens": style.limit}
        if style.fresh:
            settings["seed"] = request.number
        if request.n > 1:
            settings["candidateCount"] = request.n
        if style.logprobs:
            settings |= {"responseLogprobs": True, "logprobs": style.logprobs}
        return {"generationConfig": settings}

    def knock(self, model: str) -> Json:
        return {"generationConfig": {"maxOutputTokens": 1}}

    def parse_reply(self, body: str) -> Parsed:
        generation = decode(_GENERATION, body)
        if generation.error:
            raise reported(generation.error, body)
        if generation.prompt_feedback and generation.prompt_feedback.block_reason:
            raise Refused("blocked the prompt", body)
        if generation.candidates is None and generation.usage_metadata is None:
            raise lacking("candidates", body)
        usage = generation.usage_metadata or _Usage()
        candidates = sorted(generation.candidates or [_Candidate()], key=lambda c: c.index or 0)
        return Parsed(
            [_choice(candidate) for candidate in candidates],
            usage.prompt_token_count,
            usage.candidates_token_count,
            usage.thoughts_token_count,
            model=name_in(generation.model_version),
        )

    def parse_models(self, body: str) -> list[str]:
        return [model.name.removeprefix("models/") for model in decode(_MODELS, body).models]


def _choice(candidate: _Candidate) -> Choice:
    parts = (candidate.content or _Content()).parts or [_Part()]
    positions = (candidate.logprobs_result or _Logprobs()).top_candidates or [_Position()]
    return Choice(
        parts[0].text,
        any(part.thought for part in parts),
        candidate.finish_reason == "STOP",
        [Likely(likely.token, likely.log_probability) for likely in positions[0].candidates or ()],
    )
