"""Reading the first chunk of each choice from a stream of server-sent events."""

from collections.abc import Iterator

from thatsmine.suspect.dialects import Dialect, Reply, Unusable
from thatsmine.suspect.failures import Garbled


class FirstChunks:
    """Feed it a reply's bytes until it has enough. How they are split makes no difference."""

    def __init__(self, dialect: Dialect, choices: int) -> None:
        self._dialect = dialect
        self._waiting = set(range(choices))
        self._firsts: dict[int, str | Unusable | None] = {}
        self._line = bytearray()
        self._data: list[str] = []
        self._after_return = False

    def feed(self, chunk: bytes) -> bool:
        """Whether every choice has begun.

        What follows is never read: a later failure depends on the first token, so heeding it
        would bend the ratios.
        """
        for event in self._events(chunk):
            for index, outcome in self._dialect.parse_event(event):
                if self._firsts.get(index) is None:
                    self._firsts[index] = outcome
                if outcome is not None:
                    self._waiting.discard(index)
            if not self._waiting:
                return True
        return False

    def reply(self) -> Reply:
        if not self._firsts:
            raise Garbled("sent no stream of choices, which --first-token stream needs")
        outcomes = [self._firsts[index] or Unusable.EMPTY for index in sorted(self._firsts)]
        return Reply(outcomes, None)  # usage comes last, if at all

    def _events(self, chunk: bytes) -> Iterator[str]:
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
