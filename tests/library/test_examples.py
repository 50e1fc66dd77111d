"""The scripts in examples/ run as they stand."""

import runpy
from pathlib import Path

import pytest

from support.runs import enrolled, hosting, lined_up, serving, tiny_model

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return run


def test_an_owners_claim(example, tmp_path, small_search):
    weights = tiny_model(tmp_path / "tiny.gguf", 1)
    with serving(weights) as url:
        printed = example("owners_claim.py", weights, url, tmp_path / "claim")
    assert printed.endswith("Verified: match\n")


def test_a_buyers_check(example, tmp_path):
    lineup = lined_up(tmp_path / "lineup", 1, 2)
    with hosting(1) as host:
        assert example("buyers_check.py", lineup, host.url, "model-1") == ""
        with pytest.raises(SystemExit, match="serves model-1"):
            example("buyers_check.py", lineup, host.url, "model-2")


def test_a_tool_with_its_own_transport(example, tmp_path):
    with hosting(1) as host:
        printed = example("own_transport.py", enrolled(tmp_path / "f"), host.url, "mock")
    assert printed.startswith("MATCH")
