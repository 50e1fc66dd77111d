"""Whatever Python passes, the core answers or raises. `make sanitize` watches its memory."""

import itertools
from contextlib import suppress

import numpy as np
import pytest

from thatsmine import _core
from thatsmine.errors import InputError
from thatsmine.model import Model, Vocabulary
from thatsmine.model.library import start_llama

NUMBERS = [0, 1, 3, 4, -1, 263, 264, 2**31 - 1, 2**31, -(2**31), 2**63 - 1, -(2**63), 2**64]
SCALARS = [*NUMBERS, None, 0.5, np.nan, np.inf, "", "a b", "\ud800", b"", b"\0\xff", len]
ARRAYS = [
    np.ones(shape, kind)[..., ::step]
    for shape in (0, 1, 5, (0, 2), (2, 3), (1, 1, 1))
    for kind in (np.int8, np.int64, np.uint64, ">i4", np.float32, object)
    for step in (1, -2)
]
LISTS = [[], [[]], *([value] for value in SCALARS), *([[1, value]] for value in SCALARS)]
ODD = [*SCALARS, *ARRAYS, *LISTS, [[1]] * 3, ["a"] * 3]

# A good call of each method. Its arguments are spoiled one at a time, so that none hides another.
CALLS = {
    ("engine", "logits"): ([[3, 4]], [0], None),
    ("engine", "top_logits"): ([[3, 4]], 2, None),
    ("model", "tokenize"): (b"ab",),
    ("model", "pieces"): (True,),
    ("index", "ids_showing"): (b"a",),
    ("index", "prefix_classes"): (True,),
    ("index", "echo_mask"): (["ab"], [[1]], [2]),
    ("counts", "add"): ([0], [1]),
    ("counts", "count"): (0, 1),
    ("counts", "total"): (0,),
    ("counts", "totals"): (np.arange(2),),
    ("counts", "g"): (0, [0], [1]),
    ("counts", "covariance"): (0, [0], [1], [1], [0]),
    ("counts", "merge"): (_core.Counts(3, 3),),
    ("rate", "add"): ([0, 1], [1, 2]),
    ("rate", "merge"): (_core.HitRate(),),
    ("rate", "log_evidence"): (np.array([0.5]), True),
    ("module", "Counts"): (2, 2),
    ("module", "PieceIndex"): ([b"a"],),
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
            "rate": _core.HitRate(),
            "module": _core,
        }


@pytest.mark.parametrize(("part", "method"), CALLS)
def test_any_arguments_leave_the_core_working(parts, part, method):
    call, good = getattr(parts[part], method), CALLS[part, method]
    call(*good)
    for place, odd in itertools.product(range(len(good)), ODD):
        with suppress(InputError, TypeError, ValueError, OverflowError):
            call(*good[:place], odd, *good[place + 1 :])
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
    counts, rate = _core.Counts(2, 2), _core.HitRate()
    counts.add([0, 1], [1, 0])
    rate.add([1], [2])
    counts.merge(counts)
    rate.merge(rate)
    assert (counts.count(0, 1), counts.total(1)) == (2, 2)
    assert (rate.prompts, rate.mean) == (2, 0.5)


def test_empty_vocabulary():
    empty = Vocabulary([])
    assert (empty.ids_showing(""), len(empty.atomic()), len(empty.echoes("a", []))) == ([], 0, 0)
