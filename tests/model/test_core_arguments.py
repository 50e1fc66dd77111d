"""Whatever Python passes, the core answers or raises. `make sanitize` watches its memory."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thatsmine import _core
from thatsmine.errors import InputError
from thatsmine.model import Model, Vocabulary
from thatsmine.model.library import start_llama

small = st.integers(0, 3)
edges = st.sampled_from([-1, 263, 264, 2**31 - 1, 2**31, -(2**31), 2**63 - 1, -(2**63), 2**64])
numbers = small | small | edges
ids = st.lists(small, max_size=4) | st.lists(numbers, max_size=4)
arrays = st.builds(
    lambda shape, kind, step: np.ones(shape, kind)[..., ::step],
    st.lists(small, min_size=1, max_size=3),
    st.sampled_from([np.int8, np.int64, np.uint64, ">i4", np.float32, bool, object]),
    st.sampled_from([1, -1, 2]),
)
junk = st.none() | st.floats() | st.text(max_size=3) | st.binary(max_size=3) | arrays | numbers
flat = ids | ids | junk
nested = st.lists(ids, max_size=3) | st.lists(flat, max_size=3) | junk
reals = st.lists(st.floats(), max_size=4) | junk
callbacks = st.sampled_from([None, None, max, len, 3])

CALLS = {
    ("engine", "logits"): (nested, st.none() | flat, callbacks),
    ("engine", "top_logits"): (nested, numbers, callbacks),
    ("model", "tokenize"): (st.binary() | junk,),
    ("index", "ids_showing"): (junk,),
    ("index", "echo_mask"): (st.lists(st.text("ab ", max_size=4), max_size=3), nested, flat),
    ("counts", "add"): (flat, flat),
    ("counts", "count"): (numbers, numbers),
    ("counts", "total"): (numbers,),
    ("counts", "g"): (numbers, flat, flat),
    ("counts", "covariance"): (small, ids, ids, flat, flat),
    ("counts", "merge"): (junk,),
    ("wealth", "add"): (reals,),
    ("wealth", "merge"): (junk,),
    ("module", "Counts"): (numbers, numbers),
    ("module", "Wealth"): (reals,),
    ("module", "PieceIndex"): (st.lists(st.binary(max_size=2)) | junk,),
}


@pytest.fixture(scope="module")
def parts(tiny_path):
    with Model(tiny_path, threads=1) as model:
        counts = _core.Counts(3, 3)
        counts.add([0, 0, 1], [0, 1, 2])
        yield {
            "engine": model._engine,
            "model": model._core,
            "index": _core.PieceIndex([b"", b"a", b"ab", b"\xe2"]),
            "counts": counts,
            "wealth": _core.Wealth([0.5]),
            "module": _core,
        }


@pytest.mark.parametrize(("part", "method"), CALLS)
@settings(derandomize=True, max_examples=40, deadline=None)
@given(data=st.data())
def test_any_arguments_leave_the_core_working(parts, part, method, data):
    arguments = data.draw(st.tuples(*CALLS[part, method]))
    with suppress(InputError, TypeError, ValueError, OverflowError):
        getattr(parts[part], method)(*arguments)
    assert np.isfinite(parts["engine"].logits([[3]], [0], None)).all()
    assert parts["counts"].count(0, 1) >= 1


def test_null_pointers_are_refused(parts):
    for make in (
        lambda: _core.LoadedModel(start_llama(), 0),
        lambda: _core.Engine(parts["model"], 0, 1, True),
        lambda: _core.Engine(None, 1, 1, True),
    ):
        with pytest.raises((TypeError, ValueError)):
            make()


def test_merging_with_itself_doubles():
    counts, wealth = _core.Counts(2, 2), _core.Wealth([0.5])
    counts.add([0, 1], [1, 0])
    wealth.add(np.ones(1))
    counts.merge(counts)
    wealth.merge(wealth)
    assert (counts.count(0, 1), counts.total(1)) == (2, 2)
    assert wealth.log_growth == pytest.approx([2 * np.log(1.5)])


def test_empty_vocabulary():
    empty = Vocabulary([])
    assert (empty.ids_showing(""), len(empty.atomic()), len(empty.echoes("a", []))) == ([], 0, 0)
