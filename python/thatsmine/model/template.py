"""A GGUF file's chat template, rendered as llama-server renders it."""

from contextlib import suppress
from datetime import datetime
from functools import cached_property

from thatsmine.errors import InputError
from thatsmine.model.sandbox import BoundedTemplate
from thatsmine.text import printable

_TRIAL_MESSAGE = "7319046258"  # digits, which no change of case or escaping disturbs


class ChatTemplate:
    """Jinja source, with the texts of the BOS and EOS tokens. It is compiled on first use."""

    def __init__(self, source: str, bos: str, eos: str) -> None:
        self.source = source
        self.bos = bos
        self.eos = eos

    def render(self, text: str, system: str | None = None) -> str:
        """The prompt for one user message, up to where the assistant's reply begins."""
        try:
            return self._render(text, system, in_parts=self._wants_parts)
        except Exception as error:  # a template is a program, and can fail in any way
            cause = printable(str(error) or type(error).__name__)
            raise InputError(
                f"The model's chat template fails ({cause}); use --api completions."
            ) from error

    @cached_property
    def _compiled(self) -> BoundedTemplate:
        return BoundedTemplate(self.source)

    @cached_property
    def _wants_parts(self) -> bool:
        """Some templates of multimodal models read a message only as a list of typed parts."""
        for in_parts in (False, True):
            with suppress(Exception):
                if _TRIAL_MESSAGE in self._render(_TRIAL_MESSAGE, None, in_parts=in_parts):
                    return in_parts
        self._render(_TRIAL_MESSAGE, None, in_parts=False)  # its own error says more than ours
        raise ValueError("it leaves out the user's message")

    def _render(self, text: str, system: str | None, *, in_parts: bool) -> str:
        messages = [
            {"role": role, "content": [{"type": "text", "text": said}] if in_parts else said}
            for role, said in (("system", system), ("user", text))
            if said is not None
        ]
        now = datetime.now()
        return self._compiled.render(
            {
                "messages": messages,
                "bos_token": self.bos,
                "eos_token": self.eos,
                "add_generation_prompt": True,
                "enable_thinking": True,
                "date_string": now.strftime("%d %b %Y"),
                "datetime": now.strftime("%b %d %Y"),
                "strftime_now": now.strftime,
            }
        )
