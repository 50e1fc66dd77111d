import pytest

from model.tiny import write_model


@pytest.fixture(scope="package")
def tiny_path(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("tiny") / "tiny.gguf")
