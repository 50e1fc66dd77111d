import signal
from functools import cache

import pytest

import support.models
from support.rehearsal import PROBES, weights_on
from thatsmine.cache import cache_folder
from thatsmine.enrolling.preparing import Preparation
from thatsmine.enrolling.recipe import Recipe
from thatsmine.model import Model

DOWNLOADS = ("models", "llama-server")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """A cache that shares only downloads with the user's, whose probes are not ours to touch."""
    root = tmp_path_factory.mktemp("cache")
    for topic in DOWNLOADS:
        (root / topic).symlink_to(cache_folder(topic).resolve())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("THATSMINE_CACHE", str(root))
        patch.setenv("THATSMINE_RECORDS", str(root / "records"))
        yield root


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell starts background jobs with SIGINT ignored, which subprocesses would inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def models(own_cache):
    """`models.path(name, quant=None)` gives the GGUF file of a real model."""
    return support.models


@pytest.fixture(scope="session")
def table(models):
    """Probes for SmolLM2-135M-Instruct. Any audit with `PROBES` then finds them cached."""
    with Model(models.path("135m")) as owner:
        recipe = Recipe(seed=PROBES["seed"], seconds=PROBES["search_seconds"])
        return Preparation(owner, recipe).tables()[0]


@pytest.fixture(scope="session")
def weights(models, table):
    """`weights(name, quant=None, **rendering)` gives a real file's logits on those probes."""
    with Model(models.path("135m")) as owner:
        yield cache(lambda *file, **rendering: weights_on([table], owner, *file, **rendering))
