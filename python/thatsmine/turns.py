"""What a prompt can be."""

from itertools import cycle

Prompt = str | tuple[str, ...]
"""Raw text, one message of a user's, or a conversation that the user begins and ends."""


def turns_of(prompt: Prompt) -> list[tuple[str, str]]:
    """The role and the text of each message."""
    texts = (prompt,) if isinstance(prompt, str) else prompt
    return list(zip(cycle(("user", "assistant")), texts))


def messages_of(prompt: Prompt) -> list[dict[str, str]]:
    return [{"role": role, "content": text} for role, text in turns_of(prompt)]


def opening_of(prompt: Prompt) -> Prompt:
    """All before the last message, or the last paragraph of a text; the whole if there is none."""
    return (prompt.rpartition("\n\n")[0] if isinstance(prompt, str) else prompt[:-1]) or prompt
