"""A GGUF file's chat template, rendered as llama-server renders it."""

from datetime import datetime
from functools import cached_property

import jinja2

from thatsmine.errors import InputError
from thatsmine.model.sandbox import TemplateSandbox


class ChatTemplate:
    """Jinja source, with the texts of the BOS and EOS tokens. It is compiled on first use."""

    def __init__(self, source: str, bos: str, eos: str) -> None:
        self.source = source
        self.bos = bos
        self.eos = eos

    def render(self, text: str, system: str | None = None) -> str:
        """The prompt for one user message, up to where the assistant's reply begins."""
        messages = [] if system is None else [{"role": "system", "content": system}]
        messages.append({"role": "user", "content": text})
        now = datetime.now()
        try:
            prompt = self._compiled.render(
                messages=messages,
                bos_token=self.bos,
                eos_token=self.eos,
                add_generation_prompt=True,
                enable_thinking=True,
                date_string=now.strftime("%d %b %Y"),
                datetime=now.strftime("%b %d %Y"),
                strftime_now=now.strftime,
            )
        except Exception as error:  # a template is a program, and can fail in any way
            raise _unusable(f"fails ({str(error)[:200] or type(error).__name__!r})") from error
        return prompt

    @cached_property
    def _compiled(self) -> jinja2.Template:
        return TemplateSandbox().compile_bounded(self.source)


def _unusable(cause: str) -> InputError:
    return InputError(f"The model's chat template {cause}; use --api completions.")
