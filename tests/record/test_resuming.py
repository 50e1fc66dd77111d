"""However a run is stopped, it goes on with nothing lost and nothing counted twice."""

import json
import random
import resource
import shutil
import signal
import subprocess
import time

import pytest

import thatsmine
from support.runs import (
    PROGRAM,
    command,
    enrolled,
    entries,
    hosting,
    lined_up,
    serving,
    tiny_fingerprint,
    tiny_model,
)
from thatsmine import InputError
from thatsmine.fingerprint import file

KEY = "sk-not-a-real-key"


def cut(folder, size):
    """Leave the record as a kill would, and give its whole lines."""
    path = folder / "record.jsonl"
    left = path.read_bytes()[:size]
    path.write_bytes(left)
    for name in ("result.json", "report.html"):
        (folder / name).unlink()
    return left[: left.rfind(b"\n") + 1]


@pytest.mark.parametrize("share", [0.04, 0.11, 0.37, 0.6, 0.85, 0.999])
def test_a_record_cut_anywhere_goes_on_from_there(audited, folder, share):
    host = audited[1]
    kept = cut(folder, int(share * (folder / "record.jsonl").stat().st_size))
    recorded = [json.loads(line).get("exchange") for line in kept.splitlines()]
    draws, requests = host.served, len(host.bodies)
    ended = command("audit", "--resume", folder, "--json")
    assert (ended.status, ended.json["verdict"]) == (1, "different")
    assert (folder / "record.jsonl").read_bytes().startswith(kept)
    assert ended.json["requests"] == sum(map(bool, recorded)) + len(host.bodies) - requests
    served = sum(exchange.get("served", 0) for exchange in recorded if exchange)
    assert ended.json["draws"] == served + host.served - draws
    assert command("verify", folder, "--json").json == ended.json


def test_a_finished_record_is_only_reported_again(audited, folder):
    result, host = audited
    sent, whole = len(host.requests), cut(folder, None)
    assert command("audit", "--resume", folder, "--json").json["draws"] == result.draws
    assert (len(host.requests), (folder / "record.jsonl").read_bytes()) == (sent, whole)
    assert (folder / "report.html").exists() and thatsmine.verify(folder)


def test_an_audit_that_ran_out_goes_on_from_its_draws_under_a_higher_limit(tmp_path):
    folder, first = tmp_path / "r", ("--out", tmp_path / "r", "--max-draws", 17, "--json")
    with hosting(2) as host:
        ended = command("audit", enrolled(tmp_path / "f"), "--base-url", host.url, *first)
        assert ended.status == 3 and "--resume and a higher --max-draws" in ended.json["next_step"]
        assert command("audit", "--resume", folder, "--json").json == ended.json
        assert command("verify", folder).status == 3
        for limit, status in (30, 3), (1000, 1):
            ended = command("audit", "--resume", folder, "--max-draws", limit, "--json")
            assert (ended.status, ended.json["draws"]) == (status, host.served)
            assert command("verify", folder, "--json").json == ended.json
    assert len({str(body["messages"]) for body in host.bodies}) == host.served


def test_an_identification_resumes_with_what_it_expected(tmp_path):
    folder, lineup = tmp_path / "r", lined_up(tmp_path / "f", 1, 2)
    with hosting(2) as host:
        command("identify", lineup, "--base-url", host.url, "--expect", "model-1", "--out", folder)
        cut(folder, (folder / "record.jsonl").stat().st_size // 2)
        assert command("audit", "--resume", folder).err.endswith("with that command.\n")
        ended = command("identify", "--resume", folder, "--json")
    assert (ended.status, ended.json["plausible"]) == (1, ["model-2"])
    assert command("verify", folder).status == 1


def test_a_run_that_recorded_nothing_starts_again(audited, folder, tmp_path):
    cut(folder, 100)
    again = "audit", "--base-url", audited[1].url, "--resume", folder
    assert command(*again, enrolled(tmp_path / "f", 2)).status == 0
    assert thatsmine.verify(folder).verdict == "match"


@pytest.mark.parametrize(
    "change", [{"api": "responses"}, {"alpha": 0.1}, {"base_url": "http://127.0.0.1:1/v1"}]
)
def test_what_the_record_fixes_cannot_be_changed(audited, folder, change):
    fingerprint = f"{audited[0].record.folder}/../fingerprint"
    kept = cut(folder, 20_000)
    with pytest.raises(InputError, match=f"--{next(iter(change)).replace('_', '-')}"):
        thatsmine.audit(fingerprint, **{"base_url": audited[1].url} | change, resume=folder)
    assert (folder / "record.jsonl").read_bytes().startswith(kept)


def test_the_probes_must_be_those_of_the_record(audited, folder, tmp_path, monkeypatch):
    cut(folder, 20_000)
    ended = command("audit", enrolled(tmp_path / "other"), "--resume", folder)
    assert ended.status == 2 and "another fingerprint" in ended.err
    monkeypatch.setenv("THATSMINE_CACHE", str(tmp_path / "cache"))
    ended = command("audit", "--resume", folder)
    assert ended.status == 2 and "give their fingerprint" in ended.err


def test_secrets_stay_out_of_the_record_and_are_asked_for_again(tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_KEY", KEY)
    folder = tmp_path / "r"
    secrets = "--api-key-env", "HOST_KEY", "--header", f"X-Pass: {KEY}1"
    secrets += "--body", json.dumps({"api_token": f"{KEY}2"})
    with hosting(1) as host:
        command(
            "audit", enrolled(tmp_path / "f"), "--base-url", host.url, "--out", folder, *secrets
        )
        assert not any(KEY.encode() in path.read_bytes() for path in folder.iterdir())
        cut(folder, 30_000)
        assert "--api-key-env and --header and --body" in command("audit", "--resume", folder).err
        assert command("audit", "--resume", folder, *secrets).status == 0
    assert host.requests[-1].headers["Authorization"] == f"Bearer {KEY}"
    assert host.bodies[-1]["api_token"] == f"{KEY}2"


def test_a_record_is_never_overwritten_nor_shared(audited, folder, tmp_path):
    fingerprint, url = enrolled(tmp_path / "f"), audited[1].url
    for _ in ("finished", "unfinished"):
        before = (folder / "record.jsonl").read_bytes()
        assert command("audit", fingerprint, "--base-url", url, "--out", folder).refuses("never")
        assert (folder / "record.jsonl").read_bytes() == before
        for name in ("result.json", "report.html"):
            (folder / name).unlink(missing_ok=True)
    with thatsmine.start_audit(fingerprint, out=tmp_path / "busy"):
        for flag in ("--out", "--resume"):
            ended = command("audit", fingerprint, "--base-url", url, flag, tmp_path / "busy")
            assert ended.refuses("Another run is writing")


def test_a_run_that_fails_before_its_plan_leaves_no_folder(tmp_path):
    assert command("audit", enrolled(tmp_path / "f"), "--out", tmp_path / "r").refuses("--base-url")
    assert not (tmp_path / "r").exists()


def test_enroll_delete_the_weights_audit_get_killed_resume_and_verify(tmp_path, tmp_path_factory):
    rng, folder = random.Random(0), tmp_path / "record"
    fingerprint, path = tiny_fingerprint(tmp_path_factory), folder / "record.jsonl"
    file.save(fingerprint, tmp_path / "f")
    (tmp_path_factory.getbasetemp() / "tiny.gguf").unlink(missing_ok=True)

    def start(*arguments, room=resource.RLIM_INFINITY):
        program = [*PROGRAM, "audit", *arguments, "--json", "--rate", "400"]
        process = subprocess.Popen(program, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))
        return process

    def exchanges():
        return path.read_bytes().count(b'"exchange":') if path.exists() else 0

    with serving(tiny_model(tmp_path / "the host's.gguf", 1)) as url:
        long = "--alpha", "0.01", "--measure-draws", "400"  # so that it outlasts the kills
        arguments, kept = [tmp_path / "f", "--base-url", url, "--out", folder, *long], b""
        for stop, status in (
            (signal.SIGKILL, -9),
            (signal.SIGINT, 130),
            (None, 4),
            (signal.SIGKILL, -9),
        ):
            target = exchanges() + rng.randrange(1, 30)
            full = {} if stop else {"room": len(kept) + rng.randrange(3000, 9000)}
            with start(*arguments, **full) as process:
                while stop and exchanges() < target and process.poll() is None:
                    time.sleep(0.002)
                if stop:
                    process.send_signal(stop)
                assert (process.communicate()[0], process.returncode) == (b"", status)
            assert path.read_bytes().startswith(kept)
            assert command("verify", folder).refuses("--resume")
            kept, arguments = path.read_bytes().rpartition(b"\n")[0], ["--resume", folder]
        ended = command("audit", "--resume", folder, "--json", "--rate", "1e6")

    assert (ended.status, ended.json["verdict"]) == (0, "match")
    assert path.read_bytes().startswith(kept)
    assert [kind for kind, _ in entries(folder)].count("sitting") == 5
    moved = shutil.move(folder, tmp_path / "handed on")
    verified = command("verify", moved, "--json", "--hash", fingerprint.hash)
    assert (verified.status, verified.json | {"record": 0}) == (0, ended.json | {"record": 0})
