import os

import pytest

from thatsmine.suspect import failures


@pytest.fixture(autouse=True)
def short_waits_and_no_ambient_settings(monkeypatch):
    monkeypatch.setattr(failures, "FIRST_WAIT", 0.0002)
    for name in list(os.environ):
        if name.startswith("OPENAI_") or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
