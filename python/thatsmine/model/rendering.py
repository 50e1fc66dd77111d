"""The ways in which servers turn one message into different prompts for one file."""

import msgspec


class Rendering(msgspec.Struct, frozen=True):
    """How a prompt departs from the one that llama-server makes by default.

    Only `bos` bears on raw completions.
    """

    system: str | None = None
    """The system prompt. None leaves it to the template, and "" means no system turn at all."""
    bos: int = 0
    """+1 for one more BOS token than usual, even if that is none; -1 for none."""
    date: str | None = None
    """The day that a dated template prints, as YYYY-MM-DD. None is today."""
    thinking: bool = True
    """The template's `enable_thinking`."""
    prefill: str = ""
    """Text that the reply is made to begin with. If `thinking`, it follows an empty thought."""
    template: str | None = None
    """Jinja source to use in place of the file's template."""


USUAL = Rendering()
