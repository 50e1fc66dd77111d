"""How much a search does. It grows with the time allowed and the speed of the machine."""

from typing import NamedTuple

from thatsmine.probes.search import lists_tried

USUAL_SECONDS = 60.0
OPENING_LISTS = 9  # a conversation's opening has about as many tokens as this many lists


class Effort(NamedTuple):
    conversations: int
    breadth: int
    steps: int

    @property
    def lists(self) -> int:
        """What it costs each model."""
        return self.conversations * (OPENING_LISTS + lists_tried(self.breadth, self.steps))


USUAL = Effort(16, 1, 2)
"""The least by default, however slow the model: fewer probes would often leave no verdict."""

FINAL = Effort(24, 1, 2)
"""The least by default for probes that no further search can add to."""

EFFORTS = (
    *(Effort(8, 1, 0), Effort(16, 1, 0), USUAL, FINAL),
    *(Effort(24, 2, 3), Effort(24, 3, 4), Effort(32, 4, 6), Effort(48, 6, 8)),
)


def affordable(seconds: float | None, seconds_a_list: float, *, final: bool = False) -> Effort:
    lists = (seconds or USUAL_SECONDS) / seconds_a_list
    least = EFFORTS[0] if seconds else FINAL if final else USUAL
    return max([least, *(effort for effort in EFFORTS if effort.lists <= lists)])
