"""A line-up of real files, searched briefly, against hosts that sample real logits."""

from functools import cache, partial

import numpy as np
import pytest

from support import models, pools
from support.rehearsal import SETTINGS, Host, like_llama_server
from support.runs import command
from thatsmine.enrolling.lineup import LEAST_NOISE, prepare_lineup
from thatsmine.enrolling.recipe import Recipe
from thatsmine.errors import InputError
from thatsmine.fingerprint import file
from thatsmine.model import Model

KINDS = "F16", "Q8_0", "Q4_0"
RECIPE = Recipe(seed=7, seconds=0.01)  # the shortest search, which does not depend on speed


@pytest.fixture(scope="module")
def files():
    return [partial(Model, models.path("135m", kind)) for kind in KINDS]


@pytest.fixture(scope="module")
def lineup(files):
    return prepare_lineup(files, RECIPE)


@pytest.fixture(scope="module")
def kept(lineup, identify):
    @cache
    def weights(*file):
        return pools.compacted(pools.weights_on(lineup.tables[0].texts, models.path(*file)))

    def run(file, listed=KINDS, settings=lambda rng: like_llama_server(), seed=0):
        rng = np.random.default_rng(seed)
        tables = [table for table in lineup.tables if table.origin.file_type in listed]
        result = identify(tables, Host(weights(*file), settings(rng), rng, noise=0.05), seed)
        assert result.settled
        return {file.file_type: file.why for file in result.files if file.kept}

    return run


def test_a_coarse_file_is_named(kept):
    assert list(kept(("135m", "Q4_0"))) == ["Q4_0"]


def test_f16_and_q8_0_are_both_kept_with_the_reason(kept):
    found = kept(("135m",))
    assert list(found) == ["F16", "Q8_0"]
    assert sum("arithmetic alone" in why for why in found.values()) == 1


@pytest.mark.parametrize("name", ["hot (T 1.2 to 2)", "typical", "dense bias", "commonest banned"])
def test_hidden_settings_change_no_answer(kept, name):
    assert list(kept(("135m", "Q4_0"), settings=SETTINGS[name])) == ["Q4_0"]
    assert list(kept(("135m",), ("F16", "Q4_0"), SETTINGS[name])) == ["F16"]


def test_the_sibling_is_none_of_them(kept):
    assert not kept(("360m",))


def test_a_lone_file_passes_only_if_it_is_served(kept):
    assert list(kept(("135m",), ["F16"])) == ["F16"]
    assert not any(kept(("135m", "Q4_0"), ["F16"], seed=seed) for seed in range(3))


def test_noise_is_measured_for_each_file(lineup):
    exact, _, coarse = (table.rounding.error for table in lineup.tables)
    assert exact == LEAST_NOISE < coarse < 0.25


def test_a_dry_run_names_the_inseparable_files(lineup, tmp_path):
    file.save(lineup, tmp_path / "lineup")
    found = command("identify", tmp_path / "lineup", "--dry-run", "--json").json["outlooks"]
    assert [one["inseparable"] for one in found] == [[lineup.names[1]], [lineup.names[0]], []]
    assert all(one["verdict"] == "identified" and 200 < one["draws"] < 3000 for one in found)


def test_a_line_up_is_cached(files, lineup):
    reports = []
    assert prepare_lineup(files, RECIPE, lambda *report: reports.append(report)).hash == lineup.hash
    assert not reports


def test_a_bad_line_up_is_refused(files):
    with pytest.raises(InputError, match="are the same file"):
        prepare_lineup([files[2], files[2]], RECIPE)
    with pytest.raises(InputError, match="name 1 to 16"):
        prepare_lineup(files * 6, RECIPE)
