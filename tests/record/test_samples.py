"""What each release has stored still opens. Never remake a released sample."""

import json
import shutil
from pathlib import Path

import pytest

import thatsmine
from support.runs import command, hosting
from thatsmine.fingerprint import file

SAMPLES = Path(__file__).parents[1] / "samples"
RETIRED = {"record-1": "match", "record-1-different": "different"}


def stored(name):
    return json.loads((SAMPLES / name / "result.json").read_bytes())


@pytest.mark.parametrize("name", ["record-1-identify", "record-2"])
def test_a_record_whose_rules_stand_is_recomputed(name):
    ended = command("verify", SAMPLES / name, "--json", "--hash", stored(name)["record"]["hash"])
    assert (ended.status, ended.json["verdict"]) == (0, stored(name)["verdict"])
    assert "its result follows" in ended.err


@pytest.mark.parametrize("name", RETIRED)
def test_a_record_of_retired_rules_gives_its_whole_result_as_recorded(name):
    published = file.load(SAMPLES / "format-1.fingerprint").hash
    ended = command("verify", SAMPLES / name, "--json", "--hash", published)
    assert (ended.status, ended.json["recomputed"]) == (3, False)
    assert ended.json["verdict"] == RETIRED[name]
    assert (stored(name) | {"record": 0}).items() <= (ended.json | {"record": 0}).items()
    assert ended.err.startswith("The verdict is as recorded") and "7165b13" in ended.err
    text = command("verify", SAMPLES / name).out
    assert "NOT RECOMPUTED" in text.partition("\n")[0] and "Agreement" in text


def test_a_retired_record_is_still_checked_and_cannot_be_resumed(tmp_path):
    folder = shutil.copytree(SAMPLES / "record-1-different", tmp_path / "r")
    assert command("audit", "--resume", folder).refuses("retired rules")
    path = folder / "record.jsonl"
    path.write_bytes(path.read_bytes().replace(b'"texts":["w', b'"texts":["v', 1))
    assert command("verify", folder).refuses("was edited")


def test_a_format_1_fingerprint_says_to_enroll_again_and_still_identifies():
    path = SAMPLES / "format-1.fingerprint"
    with hosting(1) as host:
        ended = command("audit", path, "--base-url", host.url)
        assert ended.refuses("enroll the model again") and file.load(path).hash in ended.err
        assert not host.bodies
        for sample in (path, SAMPLES / "format-1-lineup.fingerprint"):
            assert thatsmine.identify(sample, host.url).plausible == ("model-1",)
