import pytest

from support.choosers import tiny_model


@pytest.fixture(scope="module")
def tiny_path(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("bench") / "tiny.gguf", 1)
