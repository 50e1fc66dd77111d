"""llama-server's own route for raw text, `/completion`."""

from typing import Any

import msgspec

from thatsmine.suspect.dialects.base import (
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
    raw_text,
    work_in,
)
from thatsmine.suspect.failures import reported
from thatsmine.turns import Prompt


class _Result(msgspec.Struct):
    index: int = 0
    content: str | None = None
    stop_type: Any = None
    tokens_evaluated: int | None = None
    tokens_predicted: int | None = None
    completion_probabilities: list[Position] | None = None
    timings: Any = None
    model: Any = None
    error: Any = None


_RESULTS = msgspec.json.Decoder(_Result | list[_Result], strict=False)  # a list for several draws


class LlamaServer(Dialect):
    root = ""
    route = "completion"
    models_route = "v1/models"
    limit_fields = ("n_predict",)
    freshness = ("seed",)
    takes_n = True

    def prompt_fields(self, prompt: Prompt, prefill: bool) -> Json:
        return {"prompt": raw_text(prompt)}

    def other_fields(self, request: Request) -> Json:
        style = request.style
        fields: Json = {"model": style.model, "n_predict": style.limit}
        if style.fresh:
            fields["seed"] = request.number
        if request.n > 1:
            fields["n_cmpl"] = request.n
        if style.stream:
            fields["stream"] = True
        if style.logprobs:
            fields["n_probs"] = style.logprobs
        return fields

    def knock(self, model: str) -> Json:
        return {"model": model, "prompt": False, "n_predict": 1}

    def parse_reply(self, body: str) -> Parsed:
        decoded: _Result | list[_Result] = decode(_RESULTS, body)
        results = sorted(decoded, key=lambda r: r.index) if isinstance(decoded, list) else [decoded]
        for result in results:
            if result.error:
                raise reported(result.error, body)
            if result.content is None and result.tokens_predicted is None:
                raise lacking("content", body)
        first = results[0] if results else _Result()
        return Parsed(
            [_choice(result) for result in results],
            first.tokens_evaluated,
            sum(result.tokens_predicted or 0 for result in results),
            work=work_in(first.timings),
            model=name_in(first.model),
        )


def _choice(result: _Result) -> Choice:
    likely = first_position(result.completion_probabilities)
    return Choice(result.content, ended=result.stop_type == "eos", likely=likely)
