"""Reading the first chunk of a streamed reply."""

from collections.abc import Iterator

from thatsmine.suspect.dialects import Choice, Dialect, Parsed
from thatsmine.suspect.failures import Failure, Garbled


class FirstChunk:
    """Feed it a reply's bytes until it has enough. How they are split makes no difference.

    It reads on past the first chunk, for the usage that comes last, but stops at a second.
    """

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._parsed = Parsed()
        self._choice: Choice | None = None
        self._begun = False
        self._failure: Failure | None = None
        self._line = bytearray()
        self._data: list[str] = []
        self._after_return = False

    def feed(self, chunk: bytes) -> bool:
        """Whether the rest of the stream can be left unread."""
        try:
            return any(self._take(self._dialect.parse_event(e)) for e in self._events(chunk))
        except Failure as failure:
            # A later failure depends on the first token, so heeding it would bend the ratios.
            self._failure = None if self._begun else failure
            return True

    def parsed(self) -> Parsed:
        if self._failure:
            raise self._failure
        if self._choice is None:
            raise Garbled("sent no stream of choices, which --first-token stream needs")
        self._parsed.choices = [self._choice]
        return self._parsed

    def _take(self, event: Parsed) -> bool:
        whole = self._parsed
        whole.prompt_tokens = event.prompt_tokens or whole.prompt_tokens
        whole.output_tokens = event.output_tokens or whole.output_tokens
        whole.reasoning_tokens = event.reasoning_tokens or whole.reasoning_tokens
        whole.backend = event.backend or whole.backend
        whole.model = event.model or whole.model
        whole.work = event.work or whole.work
        if not event.choices:
            return False
        choice = event.choices[0]
        if not self._begun:
            self._choice = choice
            self._begun = bool(choice.text or choice.reasoning or choice.ended)
            return choice.reasoning
        if choice.text:
            whole.output_tokens = max(whole.output_tokens or 0, 2)
        return bool(choice.text)

    def _events(self, chunk: bytes) -> Iterator[str]:
        if self._dialect.streams_lines:
            yield from filter(None, self._lines(chunk))
            return
        for line in self._lines(chunk):
            field, _, value = line.partition(":")
            if field == "data":
                self._data.append(value.removeprefix(" "))
            elif not line:
                event, self._data = "\n".join(self._data), []
                if event:
                    yield event

    def _lines(self, chunk: bytes) -> Iterator[str]:
        for part in chunk.splitlines(keepends=True):
            ends_split_pair = self._after_return and part == b"\n"
            self._after_return = part.endswith(b"\r")
            if ends_split_pair:
                continue
            self._line += part
            if part.endswith((b"\r", b"\n")):
                line, self._line = self._line, bytearray()
                yield line.rstrip(b"\r\n").decode("utf-8-sig", errors="replace")
