"""Which of the owner's tokens a reply begins with."""

from thatsmine.arrays import Flags
from thatsmine.probes.table import ProbeTable

UNSCORED = -1  # the column of a text that the table lacks
CONFUSABLE = 3.0  # nats below a token, within which a look-alike bends its count


class Reader:
    """`unlawful` marks the cells whose counts need not follow the law, even for a copy."""

    def __init__(self, table: ProbeTable, *, keeps_spaces: bool) -> None:
        self.unlawful: Flags = table.in_prompt.copy()
        self._column_of = {text: column for column, text in enumerate(table.shown) if text}
        if not keeps_spaces:
            self._allow_for_stripping(table)
        self._longest = max(map(len, self._column_of), default=0)

    def column(self, text: str | None) -> int:
        return self._column_of.get(text or "", UNSCORED)

    def beginning(self, reply: str) -> tuple[str, bool]:
        """The likely first token of a longer reply, and whether a word goes on after it.

        A word that ends there could hardly have come from another token. One that goes on could
        have come from any longer token that the table lacks.
        """
        for length in range(min(len(reply), self._longest), 0, -1):
            if reply[:length] in self._column_of and reply[:length].strip():
                return reply[:length], reply[length - 1].isalnum() and reply[length:][:1].isalnum()
        word = reply.split(maxsplit=1)[:1]
        return (reply[: reply.index(word[0])] + word[0] if word else reply), True

    def _allow_for_stripping(self, table: ProbeTable) -> None:
        """Until a reply shows a space, "the" may be " the": read it as the commoner of the two."""
        commonest: dict[str, int] = {}
        for column, text in enumerate(table.shown):
            first = commonest.setdefault(text.strip(), column)
            if first != column and text.strip():
                lead = table.owner[:, first] - table.owner[:, column]
                self.unlawful[:, first] |= lead < CONFUSABLE
        commonest.pop("", None)
        self._column_of |= commonest
