import pytest

from thatsmine.model import Model


@pytest.fixture(scope="module")
def model(models):
    with Model(models.path("135m"), threads=1) as loaded:
        yield loaded
