import pytest

from paper.hosts import RememberingModel
from paper.theorems import Study


@pytest.fixture(scope="package")
def model(models):
    with RememberingModel(models.path("135m")) as model:
        yield model


@pytest.fixture(scope="package")
def sibling(models):
    with RememberingModel(models.path("360m")) as model:
        yield model


@pytest.fixture
def study(model):
    """Fresh for each test, so that its random numbers do not depend on which others ran."""
    return Study(model)
