import dataclasses
import random
from datetime import date
from functools import partial

import numpy as np
import pytest
from scipy.special import expit

import thatsmine
from model.tiny import TEMPLATE, write_model
from support import invented
from support.choosers import tiny_model
from thatsmine import EndpointError, InputError, Model
from thatsmine.cache import cache_folder
from thatsmine.draws import PREFILL
from thatsmine.enrolling.preparing import Preparation
from thatsmine.enrolling.recipe import Recipe
from thatsmine.model import Rendering
from thatsmine.probes import effort
from thatsmine.probes.pool import PROBES, ROUND, margins_of
from thatsmine.probes.renderings import effective
from thatsmine.probes.search import TOO_STRONG

QUICK = Recipe(seconds=0.01)


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    monkeypatch.setenv("THATSMINE_CACHE", str(tmp_path / "cache"))
    with Model(tiny_model(tmp_path / "tiny.gguf", 1), threads=1) as model:
        yield model


def beside(model, seed, name=None):
    """What opens another tiny model. With the same seed it differs only in a spare token."""
    path = tiny_model(model.path.with_name(name or f"{seed}.gguf"), seed, ["spare"])
    return partial(Model, path, threads=1)


def preparation(model, rivals=(), controls=None, **changes):
    recipe = dataclasses.replace(QUICK, **changes)
    return Preparation(model, recipe, controls or [beside(model, 99)], rivals)


def prepared(model, **changes):
    return preparation(model, **changes).fingerprint().tables[1]


def aims(pool):
    return [choice.words[choice.aim] for choice in pool.choices.values() if not choice.twin]


def test_a_real_search_finds_probes_that_only_the_owner_hits_and_twins_as_strong(fingerprint):
    pool = fingerprint.tables[1]
    choices = list(pool.choices.values())
    twins = np.array([choice.twin for choice in choices])
    owner, _, control = margins_of(choices)
    assert (owner[~twins] > 0).mean() > 0.7 and (control[~twins] > 0).mean() < 0.25
    assert (control[twins] > 0).mean() > 0.8
    assert abs(owner[twins].mean() - owner[~twins].mean()) < 0.75
    assert pool.models[2].name.startswith("SmolLM-135M")  # the first default is the owner itself


def test_aims_are_distinct_take_every_place_alike_and_escape_penalties(fingerprint, models):
    pool = fingerprint.tables[1]
    assert len(set(aims(pool))) == len(aims(pool)) == 16 * PROBES
    rows = [pool.choices[row] for row in range(ROUND)]
    assert sorted(row.aim for row in rows if not row.twin) == [0, 0, 1, 1, 2, 2, 3, 3]
    assert len({choice.prompt[0].partition("\n")[0] for choice in pool.choices.values()}) > 10
    with Model(models.path("135m")) as model:
        for row in rows:
            (reply,) = model.vocabulary.ids_showing(row.words[row.aim])
            assert reply not in model.prompt(row.prompt, "chat")


@pytest.mark.parametrize(
    ("reply", "place"),
    [("bee", 1), (" Bees", 1), ('"Cow"', 2), ("do", 3), ("a", None), ("den", None), (None, None)],
)
def test_a_reply_is_read_by_its_first_word(reply, place):
    assert invented.pool(1, "mine").choices[0].chosen(reply) == place


def test_the_search_grows_with_the_time_and_the_machine():
    assert effort.affordable(None, 10.0) == effort.USUAL
    assert effort.affordable(0.01, 10.0) == effort.EFFORTS[0]
    found = [effort.affordable(None, seconds).lists for seconds in (0.04, 0.02, 0.01, 0.001)]
    assert found == sorted(set(found)) and found[-1] * 0.001 <= effort.USUAL_SECONDS


def test_a_fingerprint_gets_more_probes_than_an_audit_that_can_search_again(tiny, monkeypatch):
    monkeypatch.setattr(effort, "USUAL_SECONDS", 1e-9)
    enrolled = thatsmine.enroll(tiny, control=tiny_model(tiny.path.with_name("other.gguf"), 99))
    assert enrolled.tables[1].size == 24 * ROUND
    assert prepared(tiny, seconds=None).size == 16 * ROUND


def test_probes_are_cached_until_fresh_ones_are_asked_for(tiny):
    first = prepared(tiny)
    computed = tiny.tokens_computed
    assert prepared(tiny) == first and tiny.tokens_computed == computed
    assert prepared(tiny, fresh=True) != first
    assert prepared(tiny, seed=1) == prepared(tiny, seed=1, fresh=True)
    assert prepared(tiny, seed=1) != prepared(tiny, seed=1, controls=[beside(tiny, 98)])
    assert not list(cache_folder("temporary").iterdir())


def test_a_damaged_cache_is_rebuilt(tiny):
    first = prepared(tiny, seed=1)
    for path in cache_folder("probes").iterdir():
        path.write_bytes(path.read_bytes()[:20])
    assert prepared(tiny, seed=1) == first


def test_further_probes_aim_at_other_words(tiny):
    search = preparation(tiny, seed=1)
    first = search.pool(random.Random(1))
    assert not set(aims(search.more(aims(first)))) & set(aims(first))


def test_the_owners_requests_open_conversations_and_raw_probes_end_alike(tiny):
    pool = prepared(tiny, requests=["Qué tal?"], api="completions")
    for choice in pool.choices.values():
        assert choice.prompt.startswith("Qué tal?\n\n") and choice.prompt.endswith("\nAnswer:")


def test_twins_repeat_their_aim_less_for_a_model_that_heeds_it_too_much(tiny, monkeypatch):
    def twins_lead():
        choices = list(prepared(tiny, seed=1, fresh=True).choices.values())
        twins, hits = np.array([choice.twin for choice in choices]), expit(margins_of(choices)[0])
        return hits[twins].mean() - hits[~twins].mean()

    lead = twins_lead()
    monkeypatch.setattr("thatsmine.probes.search.TOO_STRONG", 1)
    assert abs(lead) < min(twins_lead(), TOO_STRONG)


def test_probes_avoid_a_rivals_favourites(tiny):
    fingerprint = preparation(tiny, [beside(tiny, 2)], seed=1).fingerprint()
    assert fingerprint.names == ["tiny.gguf", "2.gguf"]
    probes = [choice for choice in fingerprint.tables[1].choices.values() if not choice.twin]
    assert (margins_of(probes)[3] > 0).mean() < 0.15
    with pytest.raises(InputError, match="is the audited model"):
        preparation(tiny, [partial(Model, tiny.path)])


def test_a_relative_is_neither_a_control_nor_a_rival(tiny):
    relative = beside(tiny, 1, "relative.gguf")
    assert prepared(tiny, controls=[relative, beside(tiny, 99)]).models[2].name == "99.gguf"
    with pytest.raises(InputError, match=r"relative\.gguf answered much as"):
        prepared(tiny, controls=[relative])
    with pytest.raises(InputError, match="answers as a copy"):
        prepared(tiny, rivals=[relative])


def test_a_control_that_cannot_be_fetched_is_named_with_the_way_out(tiny, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: 1 / 0)
    with pytest.raises(EndpointError, match=r"Cannot download .* --control"):
        thatsmine.enroll(tiny)


def test_a_model_that_cannot_be_asked_is_refused_before_the_search(tiny, tmp_path):
    forgetful = Rendering(template="{{ messages[-1].content }}[bot]")
    with pytest.raises(InputError, match="turn by turn"):
        preparation(tiny, rendering=forgetful)
    with (
        Model(write_model(tmp_path / "wordless.gguf")) as model,
        pytest.raises(InputError) as error,
    ):
        preparation(model)
    assert "too few whole words" in str(error.value)


def test_a_logit_source_that_takes_only_single_messages_is_refused(tiny, monkeypatch):
    monkeypatch.setattr(tiny, "prompt", lambda text, *_: tiny.tokenize(f"[user]{text}[bot]"))
    with pytest.raises(InputError, match="must take tuples"):
        preparation(tiny)


def test_a_dated_template_is_pinned_to_a_day(tiny):
    dated = Rendering(template="{{ strftime_now('%d %b') }} " + TEMPLATE)
    assert prepared(tiny, rendering=dated).origin.rendering.date == date.today().isoformat()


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
