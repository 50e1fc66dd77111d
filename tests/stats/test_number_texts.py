import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thatsmine import _core

TEXTS = st.none() | st.text("aé\ud800", max_size=2)


@settings(derandomize=True, max_examples=40)
@given(st.lists(st.lists(TEXTS, max_size=4) | st.tuples(TEXTS, TEXTS), max_size=8))
def test_texts_are_numbered_as_they_first_appear(groups):
    ours, plain = {None: 0}, {None: 0}
    numbers, sizes = _core.number_texts(groups, ours)
    assert numbers.tolist() == [plain.setdefault(t, len(plain)) for group in groups for t in group]
    assert sizes.tolist() == list(map(len, groups))
    assert list(ours.items()) == list(plain.items())


@pytest.mark.parametrize("groups", [[1], [[["unhashable"]]], [["known"]], None])
def test_bad_arguments_raise(groups):
    with pytest.raises((TypeError, RuntimeError)):
        _core.number_texts(groups, {"known": "no number"})


def test_a_text_that_empties_the_groups_does_no_harm():
    class Meddling(str):
        def __hash__(self):
            for group in groups:
                group.clear()
            groups.clear()
            return 0

    groups = [[Meddling("a"), "b"], ["c"]]
    assert _core.number_texts(groups, {})[0].tolist() == [0, 1]
