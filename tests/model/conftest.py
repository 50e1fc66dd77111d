import pytest

from model.tiny import write_model
from thatsmine.model import Model


@pytest.fixture(scope="session")
def tiny_path(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("tiny") / "tiny.gguf")


@pytest.fixture
def tiny(tiny_path):
    with Model(tiny_path, threads=1) as model:
        yield model


@pytest.fixture(scope="module")
def smollm(models):
    with Model(models.path("135m"), threads=1) as model:
        yield model
