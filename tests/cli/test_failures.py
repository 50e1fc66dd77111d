"""Bad input and broken endpoints: one line, the right status, no verdict."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import pytest
from aiohttp import web

from support.mock_host import MockHost, error
from support.runs import PROGRAM, command, enrolled, hosting, tiny_model
from support.servers import in_thread


def fails(status, words, *arguments):
    ended = command("audit", *arguments, "--json")
    assert (ended.status, ended.out) == (status, "")
    (line,) = ended.err.splitlines()
    assert words in line and line.isprintable()


@pytest.fixture
def nobody():
    """The URL of a port that we hold and do not listen on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"


@pytest.fixture
def weights(tmp_path):
    return tiny_model(tmp_path / "tiny.gguf", 1)


def test_bad_files(models, tmp_path, nobody):
    (tmp_path / "text.gguf").write_text("not a model, though long enough to hold a header")
    with models.path("135m").open("rb") as whole:
        (tmp_path / "cut.gguf").write_bytes(whole.read(5_000_000))
    for name in ("absent.gguf", "text.gguf", "cut.gguf"):
        fails(2, name, tmp_path / name, "--base-url", nobody)
    fails(2, "--api completions", models.path("gpt2"), "--base-url", nobody)


def test_an_unreachable_url(weights, nobody):
    fails(4, "127.0.0.1", weights, "--base-url", nobody)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (lambda: error(401, "bad \x1b[2J key"), "--api-key-env"),
        (lambda: web.Response(text="<html>", content_type="text/html"), "JSON"),
    ],
)
def test_a_refusing_or_garbled_endpoint(weights, reply, words):
    with in_thread(MockHost(intercept=lambda request: reply()).running()) as url:
        fails(4, words, weights, "--base-url", url)


@pytest.mark.parametrize(
    "option",
    [
        *(f"--alpha={value}" for value in ("0", "1e-320", "nan", "inf")),
        *(f"--{name}=nan" for name in ("rate", "timeout", "search-seconds")),
        *(f"--{name}=0" for name in ("max-draws", "max-requests", "concurrency", "threads")),
        *("--timeout=inf", "--search-seconds=-1", "--first-token=atomic"),
    ],
)
def test_options_out_of_range(option, nobody):
    fails(2, option.partition("=")[0], "model.gguf", "--base-url", nobody, option)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("audit --alph 1", "--alpha"),
        ("audit --alpha low", "not a valid float. See `thatsmine audit --help`."),
        ("audit --api \x1b[2J", "'completions'"),
        ("verify", "Missing argument 'DIR'"),
        ("adit", "No such command"),
    ],
)
def test_a_mistyped_command_gets_one_line(arguments, words):
    ended = command(*arguments.split())
    assert ended.refuses(words) and ended.err.strip().isprintable()


def test_no_command_at_all_gets_the_help():
    ended = command()
    assert ended.status == 2 and "Commands:" in ended.err.splitlines()


@pytest.mark.parametrize("crash", [ZeroDivisionError, MemoryError, OSError, SystemExit])
def test_a_crash_never_exits_with_the_status_of_different(monkeypatch, crash):
    monkeypatch.setattr("thatsmine.running.dispatch.audit", Mock(side_effect=crash(1)))
    fails(4, crash.__name__, "x", "--base-url", "y")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("arguments", [["--version"], ["audit"], ["audit", "--unknown"]])
def test_a_full_log_never_exits_with_the_status_of_different(arguments):
    with Path("/dev/full").open("w") as full:
        assert subprocess.run([*PROGRAM, *arguments], stdout=full, stderr=full).returncode == 4


def test_a_closed_pipe_never_exits_with_the_status_of_different():
    reading, writing = os.pipe()
    os.close(reading)
    script = (
        "import thatsmine.cli as cli, thatsmine.cli.display as display\n"
        "cli.thatsmine.command('say')(lambda: display.plain_console().print('MATCH'))\n"
        "cli.main()"
    )
    with os.fdopen(writing, "w") as closed:
        assert subprocess.run([sys.executable, "-c", script, "say"], stdout=closed).returncode == 4


def test_ctrl_c_stops_the_search(models):
    with in_thread(MockHost().running()) as url:
        program = [*PROGRAM, "audit", models.path("135m"), "--base-url", url, "--seed", "999"]
        with subprocess.Popen(
            program, stderr=subprocess.PIPE, text=True, process_group=0
        ) as process:
            try:
                assert "control" in process.stderr.readline()
                assert "copy" in process.stderr.readline()
                time.sleep(0.5)  # into the making of a copy, which has a process of its own
                os.killpg(process.pid, signal.SIGINT)  # as a terminal does
                assert (process.stderr.read(), process.wait()) == ("Interrupted.\n", 130)
            finally:
                process.kill()


def test_being_terminated_deletes_the_scratch_copy(weights, tmp_path, monkeypatch, small_search):
    def terminated(source, kind, target, threads):
        target.touch()
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setenv("THATSMINE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("thatsmine.model.model.quantize", terminated)
    assert command("enroll", weights, "-o", tmp_path / "f").status == 130
    assert not list((tmp_path / "cache/temporary").iterdir())


def test_an_unusable_cache_stops_only_the_runs_that_need_it(weights, tmp_path, monkeypatch):
    monkeypatch.setenv("THATSMINE_CACHE", str(weights / "cache"))
    with hosting(1) as host:
        fails(2, "THATSMINE_CACHE", weights, "--base-url", host.url)
        assert command("audit", enrolled(tmp_path / "f"), "--base-url", host.url).status == 0


def test_a_log_gets_the_verdict_in_any_locale_with_its_lines_whole(tmp_path):
    folder = tmp_path / ("x" * 90)
    with hosting(1) as host:
        ended = subprocess.run(
            [
                *PROGRAM,
                "audit",
                enrolled(tmp_path / "f"),
                "--base-url",
                host.url,
                "--out",
                folder / "é",
            ],
            env=os.environ | {"PYTHONIOENCODING": "ascii"},
            capture_output=True,
            text=True,
        )
    assert ended.returncode == 0 and f"{folder}/\\xe9\n" in ended.stdout
