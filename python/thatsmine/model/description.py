"""All that a GGUF file says without being run: its hashes, vocabulary and prompts."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import Self

from thatsmine import _core
from thatsmine.errors import InputError
from thatsmine.model.loading import MAX_PROMPT_TOKENS, LoadedFile
from thatsmine.model.rendering import USUAL, Rendering
from thatsmine.model.template import ChatTemplate
from thatsmine.text import printable
from thatsmine.turns import Prompt, turns_of

_MAX_PROMPT_CHARACTERS = 32 * MAX_PROMPT_TOKENS  # refused without waiting for the tokenizer


class DescribedModel:
    """The half of a `LogitSource` that is the same wherever the logits are computed."""

    def __init__(self, file: LoadedFile, name: str | None) -> None:
        self.path = file.path
        self.name = printable(name or file.path.name)
        self.file_type = file.file_type()
        self.vocabulary = file.vocabulary()
        self._core: _core.LoadedModel | None = file.core
        self._shards = [shard.absolute() for shard in file.shards]
        self._bos, self._adds_bos = file.bos(), file.adds_bos()
        self._marks = file.bos_and_eos_texts()
        self._own_template = file.chat_template()
        self._templates: dict[str, ChatTemplate] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the model, as soon as any call in progress has ended."""
        self._core = None

    @cached_property
    def shard_hashes(self) -> dict[str, str]:
        return {printable(shard.name, 1000): _hash_of(shard) for shard in self._shards}

    @cached_property
    def sha256(self) -> str:
        """The hash of the file or, for a split model, of its shards' hashes written in a row."""
        first, *others = self.shard_hashes.values()
        return hashlib.sha256("".join([first, *others]).encode()).hexdigest() if others else first

    @property
    def has_chat_template(self) -> bool:
        return self._own_template is not None

    def prompt(self, text: Prompt, api: str, rendering: Rendering = USUAL) -> list[int]:
        """The tokens that a server makes of `text`."""
        tokens = self.tokenize(self.render(text, api, rendering))
        if rendering.bos == 0:
            return tokens
        if rendering.bos == -1:
            return tokens[1:] if self._adds_bos else tokens
        if rendering.bos != 1:
            raise InputError(f"Cannot change the BOS tokens by {rendering.bos}; use -1, 0 or 1.")
        if self._bos is None:
            raise InputError(f"{self.name} has no BOS token; do not ask for another.")
        return [self._bos, *tokens]

    def render(self, text: Prompt, api: str, rendering: Rendering = USUAL) -> str:
        """The text of that prompt: `text` as messages, or unchanged."""
        if api == "completions":
            if not isinstance(text, str):
                raise InputError("Raw text cannot hold a conversation; use the chat API.")
            return text
        if api != "chat":
            raise InputError(f"Cannot render a prompt for API {api!r}; use chat or completions.")
        source = self._own_template if rendering.template is None else rendering.template
        if source is None:
            raise InputError(
                f"{self.name} has no chat template; use --api completions, or give one with "
                "--chat-template."
            )
        for _, said in [*turns_of(text), ("system", rendering.system or "")]:
            if control := self.vocabulary.control_text_in(said):
                raise InputError(f"A prompt contains the control token {control!r}; remove it.")
        if source not in self._templates:
            self._templates[source] = ChatTemplate(source, *self._marks)
        return self._templates[source].render(text, rendering)

    def tokenize(self, prompt: str) -> list[int]:
        """The tokens of a rendered prompt. If the file asks for BOS, it comes exactly once."""
        if len(prompt) > _MAX_PROMPT_CHARACTERS:
            raise InputError(
                f"A prompt has {len(prompt)} characters; shorten it to {_MAX_PROMPT_CHARACTERS} "
                "or fewer."
            )
        if (core := self._core) is None:
            raise self._closed()
        try:
            return core.tokenize(prompt.encode())
        except UnicodeEncodeError:
            raise InputError("A prompt is not valid Unicode; remove its lone surrogates.") from None

    def _closed(self) -> InputError:
        return InputError(f"{self.name} has been closed; open it again.")


def _hash_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}); put the file back.") from None
