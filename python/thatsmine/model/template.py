"""A GGUF file's chat template, rendered as llama-server renders it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property

from msgspec.structs import replace

from thatsmine.errors import InputError
from thatsmine.model.rendering import USUAL, Rendering
from thatsmine.model.sandbox import BoundedTemplate
from thatsmine.text import printable
from thatsmine.turns import Prompt, turns_of

# Trial messages are digits, which no change of case or escaping disturbs.
_SYSTEM, _ASKED, _ANSWERED, _ASKED_AGAIN = "5082617394", "7319046258", "2846093175", "9461728503"
# What sets a system turn apart from the marks that open any prompt: its name, or prose.
_SYSTEM_TURN = re.compile(r"system|\w \w+ \w", re.IGNORECASE)
_REASONED = "6173950842"
_SHOWN_THOUGHT = re.compile(rf"(<think>\s*){_REASONED}(\s*</think>\s*){_ANSWERED}")
_OPEN_THOUGHT = re.compile(r"<think>\s*\Z")

_Turns = Sequence[tuple[str, str]]


class ChatTemplate:
    """Jinja source, with the texts of the BOS and EOS tokens. It is compiled on first use."""

    def __init__(self, source: str, bos: str, eos: str) -> None:
        self.source = source
        self.bos = bos
        self.eos = eos
        self._default_turns: dict[Rendering, str] = {}

    def render(self, text: Prompt, rendering: Rendering = USUAL) -> str:
        """The prompt for a message or a conversation, up to where the assistant is to go on."""
        if rendering.date is None:  # fixed, so that midnight cannot fall between two trials
            rendering = replace(rendering, date=datetime.now().date().isoformat())
        _day(rendering)
        try:
            prompt = self._render(self._turns(rendering.system, text), rendering)
            if rendering.system == "":
                prompt = prompt.replace(self._default_turn(rendering), "", 1)
            if rendering.prefill:
                thought = self._empty_thought if rendering.thinking else ""
                prompt = _OPEN_THOUGHT.sub("", prompt) + thought + rendering.prefill
        except Exception as error:  # a template is a program, and can fail in any way
            cause = printable(str(error) or type(error).__name__)
            raise InputError(
                f"The chat template fails ({cause}); give another with --chat-template, or use "
                "--api completions."
            ) from error
        return prompt

    @cached_property
    def _compiled(self) -> BoundedTemplate:
        return BoundedTemplate(self.source)

    @cached_property
    def _wants_parts(self) -> bool:
        """Some templates of multimodal models read a message only as a list of typed parts."""
        trial = [("user", _ASKED)]
        for in_parts in (False, True):
            with suppress(Exception):
                if _ASKED in self._render(trial, USUAL, in_parts=in_parts):
                    return in_parts
        self._render(trial, USUAL, in_parts=False)  # its own error says more than ours
        raise ValueError("it leaves out the user's message")

    @cached_property
    def _shows_system(self) -> bool:
        with suppress(Exception):
            return _SYSTEM in self._render([("system", _SYSTEM), ("user", _ASKED)], USUAL)
        return False

    @cached_property
    def _empty_thought(self) -> str:
        """What llama-server puts before a prefill, if the template has marks for reasoning."""
        trial = [("user", _ASKED), ("assistant", _ANSWERED)]
        with suppress(Exception):
            shown = self._render(trial, USUAL, open_reply=False, reasons=True)
            if marks := _SHOWN_THOUGHT.search(shown):
                return marks[1] + marks[2]
        return "<think></think>" if "</think>" in self.source else ""

    def _turns(self, system: str | None, text: Prompt) -> _Turns:
        turns = turns_of(text)
        if not system:
            return turns
        if self._shows_system:
            return [("system", system), *turns]
        return [("user", f"{system}\n{turns[0][1]}"), *turns[1:]]

    def _default_turn(self, rendering: Rendering) -> str:
        """The system turn that the template adds when it is given none, or ""."""
        if rendering not in self._default_turns:
            self._default_turns[rendering] = self._find_default_turn(rendering)
        return self._default_turns[rendering]

    def _find_default_turn(self, rendering: Rendering) -> str:
        before = self._render([("user", _ASKED)], rendering).partition(_ASKED)[0]
        if not _SYSTEM_TURN.search(before):
            return ""
        opener = self._user_opener(before, rendering)
        head = before.removesuffix(opener)
        # BOS is no part of the turn, unless the model opens every turn with it.
        return head if opener.startswith(self.bos) else head.removeprefix(self.bos)

    def _user_opener(self, before: str, rendering: Rendering) -> str:
        """The end of `before` that opens a user's turn: what also opens a second one."""
        turns = [("user", _ASKED), ("assistant", _ANSWERED), ("user", _ASKED_AGAIN)]
        between = self._render(turns, rendering).partition(_ANSWERED)[2].partition(_ASKED_AGAIN)[0]
        for count in (2, 1):  # a reply may be closed in another way when it comes last
            closed = self._render(turns[:count], rendering, open_reply=False)
            closer = closed.partition(turns[count - 1][1])[2]
            opener = between[len(closer) :]
            if opener and between.startswith(closer) and before.endswith(opener):
                return opener
        raise ValueError("its system turn cannot be told from the user's")

    def _render(
        self,
        turns: _Turns,
        rendering: Rendering,
        *,
        in_parts: bool | None = None,
        open_reply: bool = True,
        reasons: bool = False,
    ) -> str:
        in_parts = self._wants_parts if in_parts is None else in_parts
        day = _day(rendering)
        return self._compiled.render(
            {
                "messages": [
                    {
                        "role": role,
                        "content": [{"type": "text", "text": said}] if in_parts else said,
                        **({"reasoning_content": _REASONED} if reasons and role != "user" else {}),
                    }
                    for role, said in turns
                ],
                "bos_token": self.bos if rendering.bos >= 0 else "",
                "eos_token": self.eos,
                "add_generation_prompt": open_reply,
                "enable_thinking": rendering.thinking,
                "date_string": day.strftime("%d %b %Y"),
                "datetime": day.strftime("%b %d %Y"),
                "strftime_now": day.strftime,
            }
        )


def _day(rendering: Rendering) -> datetime:
    try:
        return datetime.now() if rendering.date is None else datetime.fromisoformat(rendering.date)
    except ValueError:
        raise InputError(f"{rendering.date!r} is not a date; write it as YYYY-MM-DD.") from None
