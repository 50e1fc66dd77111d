import dataclasses
import re

import numpy as np
import pytest
from scipy.special import softmax

from model.tiny import write_model
from thatsmine import InputError, Model
from thatsmine.cache import cache_folder
from thatsmine.probes.preparing import Recipe, prepare

QUICK = Recipe(seconds=0.01)


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    monkeypatch.setenv("THATSMINE_CACHE", str(tmp_path / "cache"))
    with Model(write_model(tmp_path / "tiny.gguf"), threads=1) as model:
        yield model


def prepared(model, **changes):
    return prepare(model, dataclasses.replace(QUICK, **changes))[0]


def test_searched_probes_lead_the_owner_further_from_the_request_than_random_ones(table):
    gains = np.maximum(softmax(table.owner, axis=1) - softmax(table.plain, axis=1), 0)
    lead = ((gains * ~table.echoes) ** 2).sum(axis=1)
    best = table.best_of_each_family(lead, 32)
    assert table.searched[best].mean() > 0.9
    assert lead[table.searched].mean() > 3 * lead[~table.searched].mean()
    assert len(set((gains * ~table.echoes)[best].argmax(axis=1))) >= 10


def test_probes_are_distinct_plain_text(table):
    assert len(set(table.texts)) == len(table.texts)
    assert all(re.fullmatch(r"\w[A-Za-z .,:;?!]*\S", text) for text in table.texts)


def test_probes_are_cached_until_fresh_ones_are_asked_for(tiny):
    first = prepared(tiny)
    computed = tiny.tokens_computed
    again = prepared(tiny)
    assert tiny.tokens_computed == computed
    for field in dataclasses.fields(first):
        np.testing.assert_equal(getattr(again, field.name), getattr(first, field.name))
    assert prepared(tiny, fresh=True).texts != first.texts
    assert prepared(tiny, seed=1).texts == prepared(tiny, seed=1, fresh=True).texts
    assert not list(cache_folder("scratch").iterdir())


def test_a_damaged_cache_is_rebuilt(tiny):
    first = prepared(tiny, seed=1)
    (path,) = cache_folder("probes").iterdir()
    path.write_bytes(path.read_bytes()[:1000])
    assert prepared(tiny, seed=1).texts == first.texts


def test_the_owners_requests_start_families_and_raw_probes_end_alike(tiny):
    table = prepared(tiny, requests=["Qué tal?"], api="completions")
    assert len(set(table.families[["Qué tal?" in text for text in table.texts]])) == 1
    assert all(text.endswith("\nA:") for text in table.texts)


def test_a_rival_is_tabulated_by_the_text_of_each_token(tiny, models):
    table = prepared(tiny, rivals=[models.path("distilgpt2", "Q8_0")], api="completions")
    (logits,) = table.rivals.values()
    a, ab = table.shown.index("a"), table.shown.index("ab")
    with Model(models.path("distilgpt2", "Q8_0")) as rival:
        ids = [rival.vocabulary.ids_showing(text)[0] for text in ("a", "ab")]
        direct = rival.logits(table.texts[:20], ids)
    assert logits[:20, a] - logits[:20, ab] == pytest.approx(direct @ [1, -1], abs=0.5)
    with pytest.raises(InputError, match="itself"):
        prepared(tiny, rivals=[tiny.path])


def test_a_table_is_widened_by_the_tokens_that_a_host_gave(tiny):
    table, tabulator = prepare(tiny, QUICK)
    narrow = tabulator.table(table.token_ids[[text != "ab" for text in table.shown]])
    wide = tabulator.widened(narrow, ["ab", "no such token"])
    assert wide.shown == (*narrow.shown, "ab")
    assert tabulator.widened(wide, ["no such token"]) is wide
