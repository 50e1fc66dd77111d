import pytest

import support.models
from thatsmine.cache import cache_folder

DOWNLOADS = ("models", "llama-server")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """A cache that shares only downloads with the user's, whose probes are not ours to touch."""
    root = tmp_path_factory.mktemp("cache")
    for topic in DOWNLOADS:
        (root / topic).symlink_to(cache_folder(topic).resolve())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("THATSMINE_CACHE", str(root))
        yield root


@pytest.fixture(scope="session")
def models(own_cache):
    """`models.path(name, quant=None)` gives the GGUF file of a real model."""
    return support.models
