"""OpenAI's chat and completions routes, which most servers copy."""

from abc import ABC, abstractmethod
from typing import Any

import msgspec

from thatsmine.suspect.dialects.base import Reply, Request, Unusable, clean_token, decode
from thatsmine.suspect.failures import Faulted, Garbled, failure_kind


class _Message(msgspec.Struct, frozen=True):
    content: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(msgspec.Struct):
    index: int | None = None
    text: str | None = None
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: Any = None
    error: Any = None


class _TokenDetails(msgspec.Struct):
    reasoning_tokens: int | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    completion_tokens_details: _TokenDetails | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


class _Model(msgspec.Struct):
    id: str


class _Models(msgspec.Struct):
    data: list[_Model]


_COMPLETION = msgspec.json.Decoder(_Completion, strict=False)
_MODELS = msgspec.json.Decoder(_Models)


def _decode_completion(body: str) -> _Completion:
    completion = decode(_COMPLETION, body)
    for part in (completion, *(completion.choices or ())):
        if part.error:
            code = part.error.get("code") if isinstance(part.error, dict) else None
            status = code if isinstance(code, int) and 400 <= code < 600 else 500
            raise failure_kind(status)("reported an error", body)
    return completion


class _OpenAI(ABC):
    models_route = "models"
    limit_fields: tuple[str, ...] = ("max_tokens", "max_completion_tokens")

    @abstractmethod
    def _prompt_field(self, prompt: str | None) -> dict[str, object]: ...

    @abstractmethod
    def _outcome(self, choice: _Choice, limit: int) -> str | Unusable: ...

    def headers(self, key: str | None) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def encode(self, request: Request) -> bytes:
        # No sampling field is ever sent: it would override the host's, and "neutral" values
        # are not neutral on every server.
        body = {
            "model": request.model,
            **self._prompt_field(request.prompt),
            request.limit_field: request.limit,
        }
        if request.first_token == "stream":
            body["stream"] = True
        if request.seed is not None:
            body["seed"] = request.seed
        if request.n > 1:
            body["n"] = request.n
        return msgspec.json.encode(body)

    def parse_reply(self, body: str, limit: int = 1) -> Reply:
        completion = _decode_completion(body)
        choices = completion.choices
        if choices is None:
            raise Garbled('sent JSON with no "choices"', body)
        if not choices:
            raise Faulted("sent an empty list of choices")

        usage = completion.usage or _Usage()
        details = usage.completion_tokens_details
        # A host may list choices as they finish, and that order can depend on their tokens.
        choices.sort(key=lambda choice: choice.index or 0)
        outcomes = [self._outcome(choice, limit) for choice in choices]
        if details and details.reasoning_tokens:
            outcomes = [Unusable.REASONING] * len(choices)
        elif limit == 1 and (usage.completion_tokens or 0) > len(choices):
            outcomes = [Unusable.TOO_LONG] * len(choices)
        return Reply(outcomes, usage.prompt_tokens or None)  # gateways report 0 for "unknown"

    def parse_event(self, data: str) -> list[tuple[int, str | Unusable | None]]:
        if data == "[DONE]":
            return []
        shown = []
        for choice in _decode_completion(data).choices or ():
            outcome = self._outcome(choice, 1)
            pending = outcome in (Unusable.MISSING, Unusable.EMPTY) and not choice.finish_reason
            shown.append((choice.index or 0, None if pending else outcome))
        return shown

    def parse_models(self, body: str) -> list[str]:
        return [model.id for model in decode(_MODELS, body).data]


class Chat(_OpenAI):
    route = "chat/completions"

    def _prompt_field(self, prompt: str | None) -> dict[str, object]:
        return {"messages": None if prompt is None else [{"role": "user", "content": prompt}]}

    def _outcome(self, choice: _Choice, limit: int) -> str | Unusable:
        message = choice.message or choice.delta or _Message()
        if message.reasoning or message.reasoning_content:
            return Unusable.REASONING
        return clean_token(message.content, limit)


class Completions(_OpenAI):
    route = "completions"

    def _prompt_field(self, prompt: str | None) -> dict[str, object]:
        # Some servers take a null prompt for an empty one, and answer it.
        return {"prompt": False if prompt is None else prompt}

    def _outcome(self, choice: _Choice, limit: int) -> str | Unusable:
        return clean_token(choice.text, limit)
