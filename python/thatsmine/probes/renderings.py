"""How prompts are rendered for a model, and how a host may render them instead."""

from contextlib import suppress
from datetime import date, timedelta

from msgspec.structs import replace

from thatsmine.draws import PREFILL, Thinking
from thatsmine.errors import InputError
from thatsmine.model import LogitSource, Rendering

SAMPLE = "Hello."
MARK = "5082617394"
# Stand-ins for what hosts add and do not disclose.
SYSTEM_PROMPTS = (
    "You are Nova, a friendly assistant made by Northwind. Be brief.",
    "You rewrite each message in Italian.",
    "You help the customers of a garden shop.",
)
FOREIGN_TEMPLATE = (
    "{% for m in messages %}{{ {'system': '', 'user': 'Q: ', 'assistant': 'A: '}[m.role] }}"
    "{{ m.content }}\n{% endfor %}A:"
)


def stand_in(rendering: Rendering, number: int) -> Rendering:
    """A host's system prompt and, every other time, a template that is not the model's."""
    system = SYSTEM_PROMPTS[number % len(SYSTEM_PROMPTS)]
    if number % 2:
        return Rendering(system=system, template=FOREIGN_TEMPLATE)
    return replace(rendering, system=system)


def effective(model: LogitSource, api: str, rendering: Rendering) -> Rendering:
    """`rendering` with the date fixed and thinking off, where the model has either.

    A model that thinks always begins with the same token.
    """
    ours = model.prompt(SAMPLE, api, rendering)
    if _prompt(model, api, replace(rendering, thinking=False)) not in (ours, None):
        rendering = replace(rendering, thinking=False)
    if api == "chat" and _starts_to_think(model, model.prompt(SAMPLE, api, rendering)):
        rendering = replace(rendering, thinking=True, prefill=PREFILL)  # requests use one way
    if rendering.date is None and another_day(model, api, rendering):
        rendering = replace(rendering, date=date.today().isoformat())
    return rendering


def thinking_of(rendering: Rendering) -> Thinking:
    """What requests must ask, for a host to render them so."""
    return "prefilled" if rendering.prefill else "default" if rendering.thinking else "off"


def another_day(model: LogitSource, api: str, rendering: Rendering) -> Rendering | None:
    """The rendering on some later day, if the template prints the date."""
    ours = model.prompt(SAMPLE, api, rendering)
    day = date.fromisoformat(rendering.date) if rendering.date else date.today()
    later = replace(rendering, date=(day + timedelta(days=45)).isoformat())
    return later if _prompt(model, api, later) not in (ours, None) else None


def default_system(model: LogitSource, api: str, rendering: Rendering) -> str | None:
    """The system message that gives the very prompt which the template makes without one."""
    ours, marked = (_prompt(model, api, replace(rendering, system=text)) for text in (None, MARK))
    if rendering.system is not None or not ours or not marked:
        return None
    own, other = (b"".join(model.vocabulary.pieces[t] for t in tokens) for tokens in (ours, marked))
    before, _, after = other.partition(MARK.encode())
    text = own.removeprefix(before).removesuffix(after).decode(errors="replace")
    is_same = (
        text and ours != marked and _prompt(model, api, replace(rendering, system=text)) == ours
    )
    return text if is_same else None


def _starts_to_think(model: LogitSource, prompt: list[int]) -> bool:
    """Whether the template opens a block of reasoning, or the model's likeliest token does."""
    pieces = model.vocabulary.pieces
    said = b"".join(pieces[token] for token in prompt[-8:]).rstrip()
    if said.endswith(b"<think>"):
        return True
    openers = model.vocabulary.ids_showing("<think>")
    return bool(openers) and model.top_logits_of_tokens([prompt], 1)[0][0, 0] in openers


def _prompt(model: LogitSource, api: str, rendering: Rendering) -> list[int] | None:
    with suppress(InputError):  # many templates refuse a system prompt, and some files lack BOS
        return model.prompt(SAMPLE, api, rendering)
    return None
