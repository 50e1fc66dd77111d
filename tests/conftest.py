import signal
from functools import cache

import pytest

import support.models
from support import pools
from support.pools import SEED
from support.runs import quick_audit
from thatsmine.cache import cache_folder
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


@pytest.fixture
def small_search(monkeypatch):
    """For code that passes no options: the least default effort, beside a tiny control."""
    monkeypatch.setattr("thatsmine.probes.effort.USUAL_SECONDS", 1e-9)
    monkeypatch.setattr("thatsmine.enrolling.controls._fetched", lambda _: quick_audit()["control"])


@pytest.fixture(scope="session")
def fingerprint(models):
    """Of SmolLM2-135M-Instruct, with the least search that is a default on any machine."""
    with pytest.MonkeyPatch.context() as patch, Model(models.path("135m")) as owner:
        patch.setattr("thatsmine.probes.effort.USUAL_SECONDS", 1e-9)
        return pools.preparation(owner, seed=SEED).fingerprint()


@pytest.fixture(scope="session")
def weights(models, fingerprint):
    """`weights(name, quant=None, **rendering)` gives a real file's logits on all of its prompts."""
    settings, pool = fingerprint.tables

    def computed(*file, **rendering):
        measured = settings.texts if file == ("135m", "Q4_K_M") and not rendering else ()
        prompts = [*pools.prompts_of(pool), *measured]
        return pools.compacted(pools.weights_on(prompts, models.path(*file), **rendering))

    return cache(computed)
