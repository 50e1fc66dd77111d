"""Requests and replies in the shapes of OpenAI's chat and completions APIs."""

import codecs
import secrets
import time
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, NamedTuple

import msgspec

from thatsmine.errors import InputError
from thatsmine.model import Rendering
from thatsmine.turns import Prompt, turns_of

MAX_CHOICES = 128
MAX_REPLY_TOKENS = 32

Json = dict[str, Any]
Count = Annotated[int, msgspec.Meta(ge=1)]


class Choice(NamedTuple):
    pieces: list[bytes]
    finish_reason: str


class StreamOptions(msgspec.Struct):
    include_usage: bool | None = None


class Request(msgspec.Struct, kw_only=True):
    """The fields that both APIs share. All others, sampling fields among them, are ignored."""

    api: ClassVar[str]
    id_prefix: ClassVar[str]
    reply_object: ClassVar[str]
    chunk_object: ClassVar[str]

    model: str | None = None
    n: Annotated[int, msgspec.Meta(ge=1, le=MAX_CHOICES)] | None = None
    seed: int | None = None
    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None

    def limit(self) -> int:
        asked = self.max_completion_tokens or self.max_tokens or MAX_REPLY_TOKENS
        return min(asked, MAX_REPLY_TOKENS)

    def text(self) -> Prompt:
        """The raw text, or the conversation."""
        raise NotImplementedError

    def rendering(self) -> Rendering:
        return Rendering()

    def content(self, text: str) -> Json:
        """The fields of a choice that carry `text`."""
        raise NotImplementedError

    def reply(self, model: str, choices: list[Choice], prompt_tokens: int) -> Json:
        shown = [
            self._choice(index, b"".join(pieces).decode(errors="replace"), finish_reason)
            for index, (pieces, finish_reason) in enumerate(choices)
        ]
        usage = _usage(choices, prompt_tokens)
        return self._header(self.reply_object, model) | {"choices": shown, "usage": usage}

    def chunks(self, model: str, choices: list[Choice], prompt_tokens: int) -> Iterator[Json]:
        """One chunk for each token. Part of a character is held back until the rest comes."""
        header = self._header(self.chunk_object, model)
        for index, (pieces, finish_reason) in enumerate(choices):
            decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
            for position, piece in enumerate(pieces, start=1):
                last = position == len(pieces)
                text = decoder.decode(piece, final=last)
                choice = self._choice(index, text, finish_reason if last else None)
                if "delta" in choice and position > 1:
                    del choice["delta"]["role"]  # clients join every string of the deltas
                yield header | {"choices": [choice]}
        if self.stream_options and self.stream_options.include_usage:
            yield header | {"choices": [], "usage": _usage(choices, prompt_tokens)}

    def _header(self, kind: str, model: str) -> Json:
        reply_id = f"{self.id_prefix}-{secrets.token_hex(12)}"
        return {"id": reply_id, "object": kind, "created": int(time.time()), "model": model}

    def _choice(self, index: int, text: str, finish_reason: str | None) -> Json:
        content = self.content(text)
        return {"index": index, **content, "logprobs": None, "finish_reason": finish_reason}


class TextPart(msgspec.Struct):
    text: str


class Message(msgspec.Struct):
    role: str
    content: str | list[TextPart]

    @property
    def text(self) -> str:
        content = self.content
        return content if isinstance(content, str) else "\n".join(part.text for part in content)


class TemplateOptions(msgspec.Struct):
    enable_thinking: bool = True


class ChatRequest(Request):
    api = "chat"
    id_prefix = "chatcmpl"
    reply_object = "chat.completion"
    chunk_object = "chat.completion.chunk"

    messages: list[Message]
    chat_template_kwargs: TemplateOptions | None = None

    def text(self) -> Prompt:
        return self._parts()[1]

    def rendering(self) -> Rendering:
        system, _, prefill = self._parts()
        options = self.chat_template_kwargs or TemplateOptions()
        return Rendering(system=system, thinking=options.enable_thinking, prefill=prefill)

    def content(self, text: str) -> Json:
        return {"delta" if self.stream else "message": {"role": "assistant", "content": text}}

    def _parts(self) -> tuple[str | None, tuple[str, ...], str]:
        """The system message, the conversation, and the text that the reply is to begin with."""
        said = [(message.role, message.text) for message in self.messages]
        system = said.pop(0)[1] if said and said[0][0] == "system" else None
        texts = tuple(text for _, text in said)
        if not said or said != turns_of(texts):
            raise InputError(
                "This host takes 'user' and 'assistant' messages in turn, the user's first, after "
                "at most one 'system' message."
            )
        return (system, texts, "") if len(texts) % 2 else (system, texts[:-1], texts[-1])


class CompletionRequest(Request):
    api = "completions"
    id_prefix = "cmpl"
    reply_object = chunk_object = "text_completion"

    prompt: str

    def text(self) -> str:
        return self.prompt

    def content(self, text: str) -> Json:
        return {"text": text}


def _usage(choices: list[Choice], prompt_tokens: int) -> Json:
    generated = sum(len(choice.pieces) for choice in choices)
    return {
        "prompt_tokens": prompt_tokens,
        "completion_tokens": generated,
        "total_tokens": prompt_tokens + generated,
    }
