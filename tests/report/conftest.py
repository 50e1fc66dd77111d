import pytest

from report.runs import Run, audited, identified
from support import invented


@pytest.fixture(scope="session")
def match() -> Run:
    return audited(invented.host(0, 0.1))


@pytest.fixture(scope="session")
def different() -> Run:
    return audited(invented.host(1))


@pytest.fixture(scope="session")
def identification() -> Run:
    return identified(invented.host(1))
