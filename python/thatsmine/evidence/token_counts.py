"""What the host's own counts of prompt tokens say about its prompts and its tokenizer."""

from collections import Counter
from collections.abc import Mapping
from enum import Enum, auto

import numpy as np

from thatsmine.evidence.replies import Replies
from thatsmine.probes.table import ProbeTable

ALIKE = 0.9  # with one tokenizer, the host's count less ours is the same for every probe
FEWEST_PROBES = 16


class Counted(Enum):
    OUR_PROMPTS = auto()
    OTHER_PROMPTS = auto()  # text was added or removed, or the counts change and cannot deny it
    OTHER_TOKENIZER = auto()
    UNKNOWN = auto()  # hidden, or estimated


def read_token_counts(replies: Replies) -> Counted:
    counted = replies.prompt_tokens
    if not counted:
        return Counted.UNKNOWN
    if _fits(replies.table, counted):
        return Counted.OUR_PROMPTS
    if extra_tokens(replies) or any(len(seen) > 1 for seen in counted.values()):
        return Counted.OTHER_PROMPTS
    if len(counted) < FEWEST_PROBES:
        return Counted.UNKNOWN
    # A real tokenizer follows ours. A gateway's estimate follows characters or words instead.
    ours = replies.table.prompt_tokens[list(counted)]
    texts = [replies.table.texts[probe] for probe in counted]
    design = np.column_stack([ours, np.array([(len(t), len(t.split()), 1.0) for t in texts])])
    slopes = np.linalg.lstsq(design, np.array([min(seen) for seen in counted.values()]))[0]
    return Counted.OTHER_TOKENIZER if slopes[0] > 0.25 else Counted.UNKNOWN


def extra_tokens(replies: Replies) -> int:
    """How much longer than ours the host's prompts are, if they all differ alike; otherwise 0."""
    ours = replies.table.prompt_tokens
    gaps = Counter(min(seen) - int(ours[probe]) for probe, seen in replies.prompt_tokens.items())
    return next((gap for gap, times in gaps.items() if times >= ALIKE * gaps.total()), 0)


def _fits(table: ProbeTable, counted: Mapping[int, set[int]]) -> bool:
    # Some hosts count the prompt once for each choice. A count that grows otherwise is new text.
    ours = table.prompt_tokens[list(counted)].tolist()
    fitting = sum(
        max(seen) % own == 0 for own, seen in zip(ours, counted.values(), strict=True) if own > 0
    )
    return fitting >= ALIKE * len(counted) > 0
