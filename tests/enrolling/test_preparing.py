import dataclasses
import re
from datetime import date
from functools import partial

import numpy as np
import pytest
from scipy.special import softmax

from model.tiny import TEMPLATE, write_model
from thatsmine import InputError, Model
from thatsmine.cache import cache_folder
from thatsmine.draws import PREFILL
from thatsmine.enrolling.preparing import Preparation
from thatsmine.enrolling.recipe import Recipe
from thatsmine.model import Rendering
from thatsmine.probes.variants import PERSONAS, effective

QUICK = Recipe(seconds=0.01)


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    monkeypatch.setenv("THATSMINE_CACHE", str(tmp_path / "cache"))
    with Model(write_model(tmp_path / "tiny.gguf"), threads=1) as model:
        yield model


def prepared(model, **changes):
    return Preparation(model, dataclasses.replace(QUICK, **changes)).tables()[0]


def test_searched_probes_lead_the_owner_further_from_the_request_than_random_ones(table):
    gains = np.maximum(softmax(table.owner, axis=1) - softmax(table.plain, axis=1), 0)
    lead = ((gains * ~table.echoes) ** 2).sum(axis=1)
    best = table.best_of_each_family(lead, 24)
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
    assert tiny.tokens_computed - computed < computed / 100
    for field in dataclasses.fields(first):
        np.testing.assert_equal(getattr(again, field.name), getattr(first, field.name))
    assert prepared(tiny, fresh=True).texts != first.texts
    assert prepared(tiny, seed=1).texts == prepared(tiny, seed=1, fresh=True).texts
    assert not list(cache_folder("temporary").iterdir())


def test_a_damaged_cache_is_rebuilt(tiny):
    first = prepared(tiny, seed=1)
    for path in cache_folder("probes").iterdir():
        path.write_bytes(path.read_bytes()[:20])
    assert prepared(tiny, seed=1).texts == first.texts


def test_the_owners_requests_start_families_and_raw_probes_end_alike(tiny):
    table = prepared(tiny, requests=["Qué tal?"], api="completions")
    assert len(set(table.families[["Qué tal?" in text for text in table.texts]])) == 1
    assert all(text.endswith("\nA:") for text in table.texts)


def test_a_rival_is_tabulated_by_the_text_of_each_token(tiny, models):
    recipe, path = dataclasses.replace(QUICK, api="completions"), models.path("distilgpt2", "Q8_0")
    table, its_own = Preparation(tiny, recipe, [partial(Model, path)]).tables()
    assert its_own.origin.name == path.name and "1 tiny.gguf" in its_own.rivals
    (logits,) = table.rivals.values()
    a, ab = table.shown.index("a"), table.shown.index("ab")
    with Model(path) as rival:
        ids = [rival.vocabulary.ids_showing(text)[0] for text in ("a", "ab")]
        direct = rival.logits(table.texts[:20], ids)
    assert logits[:20, a] - logits[:20, ab] == pytest.approx(direct @ [1, -1], abs=0.5)
    with pytest.raises(InputError, match="is the audited model"):
        Preparation(tiny, QUICK, [partial(Model, tiny.path)])


def test_a_table_is_widened_by_the_tokens_that_a_host_gave(tiny):
    preparation = Preparation(tiny, QUICK)
    (table,) = preparation.tables()
    others = [
        token for token, text in zip(table.token_ids, table.shown, strict=True) if text != "ab"
    ]
    narrow = dataclasses.replace(table, token_ids=tuple(others))
    wide = preparation.widened(0, narrow, ["ab", "no such token"])
    assert wide.token_ids[:-1] == narrow.token_ids and wide.shown[-1] == "ab"
    assert preparation.widened(0, wide, ["no such token"]) is wide


def test_a_dated_template_is_pinned_to_a_day_and_tried_on_another(tiny):
    dated = "{{ strftime_now('%d %b') }} " + TEMPLATE
    table = prepared(tiny, rendering=Rendering(template=dated))
    assert table.origin.rendering.date == date.today().isoformat()
    assert "another day" in table.copies
    assert "another day" not in prepared(tiny).copies


@pytest.mark.parametrize(
    ("ending", "thinking", "prefill"),
    [
        ("", True, ""),
        ("{% if not enable_thinking %}<think></think>{% endif %}", False, ""),
        ("<think>\n", True, PREFILL),
    ],
)
def test_a_model_that_would_think_is_stopped(tiny, ending, thinking, prefill):
    found = effective(tiny, "chat", Rendering(template=TEMPLATE + ending))
    assert (found.thinking, found.prefill) == (thinking, prefill)


def test_variants_are_known_by_their_length_and_personas_are_not(table):
    assert table.variant_tokens == {"an extra BOS token": 1, "no system prompt": -21}
    assert set(table.variants) - set(table.variant_tokens) == set(PERSONAS)
