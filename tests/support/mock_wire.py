"""The server's side of each API, written from the APIs' own descriptions, not from the client."""

import json
import re
from dataclasses import dataclass
from typing import NamedTuple

ROUTES = {
    "/v1/chat/completions": "chat",
    "/v1/completions": "completions",
    "/v1/responses": "responses",
    "/v1/messages": "anthropic",
    "/completion": "llama-server",
    "/api/chat": "ollama",
    "/api/generate": "ollama-raw",
}
_GEMINI_ROUTE = re.compile(r"/v1beta/models/[^/:]+:(generateContent|streamGenerateContent)")


@dataclass
class Asked:
    """A request, whatever its API. The host fills in the last three fields."""

    api: str
    prompt: str | tuple
    kind: str  # "chat" for a user's message, "completions" for raw text
    n: int
    limits: dict  # each token limit, by its field
    seed: int | None
    stream: bool
    logprobs: int
    switches: set  # the fields that ask for thinking to be off
    prefill: str
    number: int = 0  # of requests for tokens before this one
    backend: str = ""
    backend_field: str = "provider"


class Drawn(NamedTuple):
    """One choice. `chunks` is None for a null."""

    chunks: list | None
    reasoning: str = ""
    top: dict | None = None

    @property
    def text(self):
        return None if self.chunks is None else "".join(self.chunks)


class Usage(NamedTuple):
    prompt: int | None
    output: int | None


def api_of(path):
    return "gemini" if _GEMINI_ROUTE.fullmatch(path) else ROUTES.get(path)


def listing(path, models):
    return {
        "/v1/models": {"data": [{"id": name} for name in models]},
        "/api/tags": {"models": [{"name": name, "model": name} for name in models]},
        "/v1beta/models": {"models": [{"name": f"models/{name}"} for name in models]},
    }.get(path)


def prompt_of(body):
    """Raw text, a lone message, or the texts of a conversation, less any prefill."""
    if contents := body.get("contents"):
        said = [(turn["role"], turn["parts"][0]["text"]) for turn in contents]
        assert all(role == ("user", "model")[at % 2] for at, (role, _) in enumerate(said))
    elif isinstance(messages := body.get("messages") or body.get("input"), list):
        said = [(m["role"], m["content"]) for m in messages if m["role"] != "system"]
        assert all(role == ("user", "assistant")[at % 2] for at, (role, _) in enumerate(said))
    else:
        return body.get("prompt") or body.get("input")
    texts = tuple(text for _, text in said[: len(said) - 1 + len(said) % 2])
    return texts if len(texts) > 1 else texts[0]


def read(api, path, body):
    fields = body | body.get("options", {}) | body.get("generationConfig", {})
    raw = api in ("completions", "llama-server") or body.get("raw")
    switches = {
        "chat_template_kwargs": fields.get("chat_template_kwargs") == {"enable_thinking": False},
        "reasoning_effort": fields.get("reasoning_effort") == "none",
        "reasoning": fields.get("reasoning") in ({"enabled": False}, {"effort": "none"}),
        "thinking": fields.get("thinking") == {"type": "disabled"},
        "think": fields.get("think") is False,
        "thinkingConfig": fields.get("thinkingConfig") == {"thinkingBudget": 0},
    }
    last = (body.get("messages") or [{}])[-1]
    return Asked(
        api,
        prompt_of(body),
        "completions" if raw else "chat",
        fields.get("n") or fields.get("n_cmpl") or fields.get("candidateCount") or 1,
        {name: v for name, v in fields.items() if re.fullmatch(r"max.*okens|.*_predict", name)},
        fields.get("seed"),
        body.get("stream", api.startswith("ollama")) or "streamGenerateContent" in path,
        fields.get("top_logprobs") or fields.get("n_probs") or fields.get("logprobs") or 0,
        {name for name, off in switches.items() if off},
        last["content"] if last.get("role") == "assistant" else "",
    )


def whole(asked, choices, usage, reasoning_field):
    """The JSON of a reply that is not streamed."""
    first = choices[0]
    match asked.api:
        case "chat" | "completions":
            listed = [
                _choice(asked, *each, "message", reasoning_field) for each in enumerate(choices)
            ]
            return {"choices": listed, **_openai_usage(asked, usage)}
        case "responses":
            part = {"type": "output_text", "text": first.text, "logprobs": _positions(first)}
            thought = [{"type": "reasoning_text", "text": first.reasoning}]
            output = [{"type": "reasoning", "content": thought}] if first.reasoning else []
            output += [{"type": "message", "content": [part]}] if first.text else []
            counts = {"input_tokens": usage.prompt, "output_tokens": usage.output}
            return {"status": "incomplete", "error": None, "output": output, "usage": counts}
        case "anthropic":
            blocks = [{"type": "thinking", "thinking": first.reasoning}] if first.reasoning else []
            blocks += [{"type": "text", "text": first.text}] if first.text else []
            cached = min(usage.prompt or 0, 1)
            counts = {
                "input_tokens": (usage.prompt or 0) - cached,
                "cache_read_input_tokens": cached,
                "output_tokens": usage.output,
            }
            return {"content": blocks, "stop_reason": "max_tokens", "usage": counts}
        case "gemini":
            counts = {"promptTokenCount": usage.prompt, "candidatesTokenCount": usage.output}
            candidates = [_candidate(*each) for each in enumerate(choices)]
            return {"candidates": candidates, "usageMetadata": counts}
        case "llama-server":
            results = [
                {
                    "index": index,
                    "content": drawn.text or "",
                    "tokens_evaluated": usage.prompt,
                    "tokens_predicted": (usage.output or 0) // len(choices),
                    "completion_probabilities": _positions(drawn),
                }
                for index, drawn in enumerate(choices)
            ]
            return results if len(results) > 1 else results[0]
    text, thought = first.text or "", {"thinking": first.reasoning}
    shown = (
        {"message": {"content": text, **thought}} if asked.api == "ollama" else {"response": text}
    )
    counts = {"prompt_eval_count": usage.prompt, "eval_count": usage.output}
    return {**shown, **counts, "done": True, "logprobs": _positions(first)}


def streamed(asked, drawn, usage, reasoning_field):
    """The bytes of a streamed reply with one choice."""
    pieces = [Drawn(None, drawn.reasoning)] if drawn.reasoning else []
    pieces += [Drawn([chunk], top=drawn.top) for chunk in drawn.chunks or () if chunk]
    nothing, unknown = Drawn([""]), Usage(None, None)
    last = whole(asked, [nothing], usage, reasoning_field)
    match asked.api:
        case "chat" | "completions":
            deltas = [_choice(asked, 0, p, "delta", reasoning_field) for p in (nothing, *pieces)]
            events = [{"choices": [delta | {"finish_reason": None}]} for delta in deltas]
            events += [{"choices": [deltas[0]]}, {"choices": [], **_openai_usage(asked, usage)}]
        case "responses":
            events = [{"type": "response.created", "response": {"output": [], "usage": None}}]
            for piece in pieces:
                kind = "reasoning_text" if piece.reasoning else "output_text"
                delta = {"delta": piece.reasoning or piece.text, "logprobs": _positions(piece)}
                events.append({"type": f"response.{kind}.delta", **delta})
            response = whole(asked, [drawn], usage, reasoning_field)
            events.append({"type": "response.incomplete", "response": response})
        case "anthropic":
            events = [{"type": "message_start", "message": last | {"stop_reason": None}}]
            events.append({"type": "ping"})
            for piece in pieces:
                kind = "thinking" if piece.reasoning else "text"
                delta = {"type": f"{kind}_delta", kind: piece.reasoning or piece.text}
                events.append({"type": "content_block_delta", "index": 0, "delta": delta})
            events.append({"type": "message_delta", "delta": {"stop_reason": "max_tokens"}})
        case _:
            events = [*(whole(asked, [piece], unknown, reasoning_field) for piece in pieces), last]
    lines = [json.dumps(event, ensure_ascii=False) for event in events]
    if asked.api.startswith("ollama"):
        return "".join(f"{line}\n" for line in lines).encode()
    lines += ["[DONE]"] if asked.api in ("chat", "completions") else []
    return "".join(f"data: {line}\n\n" for line in lines).encode()


def _positions(drawn):
    listed = [{"token": text, "logprob": logprob} for text, logprob in (drawn.top or {}).items()]
    return [{"top_logprobs": listed}] if listed else None


def _choice(asked, index, drawn, holder, reasoning_field):
    if asked.api == "completions":
        shown = {"text": drawn.text, "logprobs": drawn.top and {"top_logprobs": [drawn.top]}}
    else:
        message = {"content": drawn.text, reasoning_field: drawn.reasoning or None}
        shown = {holder: message, "logprobs": drawn.top and {"content": _positions(drawn)}}
    return {"index": index, "finish_reason": "length", **shown}


def _openai_usage(asked, usage):
    counts = {"prompt_tokens": usage.prompt, "completion_tokens": usage.output}
    return {"usage": counts} | ({asked.backend_field: asked.backend} if asked.backend else {})


def _candidate(index, drawn):
    parts = [{"text": drawn.reasoning, "thought": True}] if drawn.reasoning else []
    parts += [{"text": drawn.text}] if drawn.text else []
    listed = [{"token": text, "logProbability": v} for text, v in (drawn.top or {}).items()]
    candidate = {"index": index, "content": {"parts": parts} if parts else {}}
    return candidate | (
        {"logprobsResult": {"topCandidates": [{"candidates": listed}]}} if listed else {}
    )
