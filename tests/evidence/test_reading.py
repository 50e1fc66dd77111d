import dataclasses

import numpy as np
import pytest

from support import invented
from thatsmine.draws import Answer
from thatsmine.evidence.reading import UNSCORED
from thatsmine.evidence.replies import NO_TEXT, Replies


def replies_for(*shown):
    table = invented.table(0, "owner")
    blank = [""] * (len(table.shown) - len(shown))
    free = np.zeros_like(table.in_prompt)
    return Replies(dataclasses.replace(table, shown=(*shown, *blank), in_prompt=free))


def test_a_reply_is_read_as_stripped_until_the_host_shows_a_space():
    replies = replies_for(" the", "the", " a")
    draws = replies.add([0], [Answer(("the", "a"))])
    replies.learn_spacing()
    assert replies.columns[draws.symbols].tolist() == [0, 2]
    replies.add([0], [Answer(("\n",))])
    replies.learn_spacing()
    assert replies.columns[draws.symbols].tolist() == [0, 2]
    replies.add([0], [Answer((" a",))])
    replies.learn_spacing()
    assert replies.columns[draws.symbols].tolist() == [1, UNSCORED]


@pytest.mark.parametrize(
    ("reply", "first", "lawful"),
    [
        ("It is", "It", True),
        ("I'm here", "I", True),
        ("I", "I", True),
        ('"Hello', '"', True),
        ("Igloos melt", "I", False),  # it could have begun with a token that the table lacks
        ("Zebras run", "Zebras", False),
        ("\n\n", "\n\n", False),
    ],
)
def test_the_first_token_is_read_off_a_longer_reply(reply, first, lawful):
    replies = replies_for("I", "It", '"')
    (symbol,) = replies.add([0], [Answer((reply,), longer=True)]).symbols
    assert replies.texts[symbol] == first
    assert len(replies.lawful_cells().probes) == lawful


def test_only_the_commonest_back_end_is_followed():
    replies = replies_for("a", "b")
    first = replies.add([0], [Answer(("a", "b", "b"), backends=("X", "Y", "Y"))])
    later = replies.add([0], [Answer(("a", "a", "a"), backends=("X", "X", "Y"))])
    assert (first.symbols == NO_TEXT).tolist() == [True, False, False]
    assert (later.symbols == NO_TEXT).tolist() == [True, True, False]
