import shutil

import pytest

import thatsmine
from support.runs import enrolled, hosting


@pytest.fixture(scope="session")
def audited(tmp_path_factory):
    """The result of an audit that says `different`, with its host still up."""
    folder = tmp_path_factory.mktemp("audited")
    with hosting(2) as host:
        yield (
            thatsmine.audit(enrolled(folder / "fingerprint"), host.url, out=folder / "record"),
            host,
        )


@pytest.fixture
def folder(audited, tmp_path):
    """A copy of that audit's record."""
    return shutil.copytree(audited[0].record.folder, tmp_path / "record")
