"""Text from a host or a file, made fit for one line of a message."""


def printable(text: str, limit: int = 200) -> str:
    """At most `limit` characters of `text`, with whatever a terminal would act on escaped.

    Line breaks, escape codes and direction overrides come out as `\\n`, `\\x1b` and `\\u202e`.
    """
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[: limit + 1])
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"
