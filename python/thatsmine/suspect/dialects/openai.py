"""OpenAI's chat and completions routes, which most servers and gateways copy."""

from collections.abc import Sequence
from typing import Any

import msgspec

from thatsmine.suspect.dialects.base import (
    TEMPLATE_SWITCH,
    Choice,
    Dialect,
    Json,
    Likely,
    Parsed,
    Position,
    Request,
    conversation,
    decode,
    first_position,
    lacking,
    name_in,
    raw_text,
    work_in,
)
from thatsmine.suspect.failures import Templated, reported
from thatsmine.turns import Prompt


class _Message(msgspec.Struct, frozen=True):
    content: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Logprobs(msgspec.Struct):
    content: list[Position] | None = None  # chat, and llama-server's completions too
    top_logprobs: list[dict[str, float | None] | None] | None = None


class _Choice(msgspec.Struct, gc=False):
    index: int | None = None
    text: str | None = None
    message: _Message | None = None
    delta: _Message | None = None
    logprobs: _Logprobs | None = None
    finish_reason: Any = None
    error: Any = None


class _TokenDetails(msgspec.Struct):
    reasoning_tokens: int | None = None


class _Usage(msgspec.Struct, gc=False):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    completion_tokens_details: _TokenDetails | None = None


class _Completion(msgspec.Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    provider: Any = None
    model: Any = None
    system_fingerprint: Any = None
    timings: Any = None
    error: Any = None


_COMPLETION = msgspec.json.Decoder(_Completion, strict=False)
_NO_MESSAGE, _NO_USAGE = _Message(), _Usage()


class _OpenAI(Dialect):
    limit_fields = ("max_tokens", "max_completion_tokens")
    freshness = ("seed", "nonce")
    takes_n = True

    def other_fields(self, request: Request) -> Json:
        style = request.style
        fields: Json = {"model": style.model}
        for name in style.limit_fields:
            fields[name] = style.limit
        if style.fresh == "seed":
            fields["seed"] = request.number
        elif style.fresh:
            fields["user"] = str(request.number)
        if request.n > 1:
            fields["n"] = request.n
        if style.stream:
            fields["stream"] = True
        if style.stream_usage:
            fields["stream_options"] = {"include_usage": True}
        if style.logprobs:
            fields |= self._logprob_fields(style.logprobs)
        return fields

    def parse_reply(self, body: str) -> Parsed:
        completion = decode(_COMPLETION, body)
        if completion.choices is None and not completion.error:
            raise lacking("choices", body)
        return self._parsed(completion, body)

    def parse_event(self, data: str) -> Parsed:
        return Parsed() if data == "[DONE]" else self._parsed(decode(_COMPLETION, data), data)

    def _parsed(self, completion: _Completion, body: str) -> Parsed:
        choices = completion.choices or []
        if completion.error:
            raise reported(completion.error, body)
        for choice in choices:
            if choice.error:
                raise reported(choice.error, body)
        if len(choices) > 1:  # a host may list them as they finish, which depends on their tokens
            choices.sort(key=lambda choice: choice.index or 0)
        usage = completion.usage or _NO_USAGE
        details = usage.completion_tokens_details
        return Parsed(
            list(map(self._choice, choices)),
            usage.prompt_tokens,
            usage.completion_tokens,
            details.reasoning_tokens if details else None,
            name_in(completion.provider),
            work_in(completion.timings),
            name_in(completion.model),
        )

    def _logprob_fields(self, count: int) -> Json:
        return {"logprobs": count}

    def _choice(self, choice: _Choice) -> Choice:
        return Choice(choice.text, False, choice.finish_reason == "stop", _likely(choice.logprobs))


class Completions(_OpenAI):
    route = "completions"
    route_pattern = "(?<!chat/)completions"

    def prompt_fields(self, prompt: Prompt, prefill: bool) -> Json:
        return {"prompt": raw_text(prompt)}

    def knock(self, model: str) -> Json:
        # Some servers take a null prompt for an empty one, and answer it.
        return {"model": model, "prompt": False, "max_tokens": 1}

    def _parsed(self, completion: _Completion, body: str) -> Parsed:
        if completion.system_fingerprint == "fp_ollama":
            raise Templated("is Ollama, whose /completions wraps a prompt in the chat template")
        return super()._parsed(completion, body)


class Chat(_OpenAI):
    route = "chat/completions"
    thinking_switches = (
        TEMPLATE_SWITCH,  # llama-server, vLLM, SGLang
        {"reasoning_effort": "none"},  # OpenAI, Ollama
        {"reasoning": {"enabled": False}},  # OpenRouter
    )
    prefill_switches = ({"continue_final_message": True, "add_generation_prompt": False}, {})

    def prompt_fields(self, prompt: Prompt, prefill: bool) -> Json:
        return {"messages": conversation(prompt, prefill)}

    def knock(self, model: str) -> Json:
        return {"model": model, "messages": None, "max_tokens": 1}

    def _logprob_fields(self, count: int) -> Json:
        return {"logprobs": True, "top_logprobs": count}

    def _choice(self, choice: _Choice) -> Choice:
        message = choice.message or choice.delta or _NO_MESSAGE
        return Choice(
            message.content,
            bool(message.reasoning or message.reasoning_content),
            choice.finish_reason == "stop",
            _likely(choice.logprobs),
        )


def _likely(logprobs: _Logprobs | None) -> Sequence[Likely]:
    if logprobs is None:
        return ()
    if logprobs.top_logprobs:
        return [Likely(*pair) for pair in (logprobs.top_logprobs[0] or {}).items()]
    return first_position(logprobs.content)
