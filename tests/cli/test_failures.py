"""Bad input and broken endpoints: one line, the right status, no verdict."""

import os
import signal
import socket
import subprocess
import sys
import time

import pytest
from aiohttp import web

from support.mock_host import MockHost, error
from support.runs import PROGRAM, command, tiny_model
from support.servers import in_thread
from thatsmine import InputError, cli
from thatsmine.cli.run_options import _read_prompts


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
    ["--alpha=0", "--alpha=nan", "--max-draws=0", "--search-seconds=-1", "--first-token=atomic"],
)
def test_options_out_of_range(option, nobody):
    fails(2, option.partition("=")[0], "model.gguf", "--base-url", nobody, option)


def test_a_crash_never_exits_with_the_status_of_different(monkeypatch, capsys):
    monkeypatch.setattr("thatsmine.running.jobs.audit", lambda *_, **__: 1 / 0)
    monkeypatch.setattr(sys, "argv", ["thatsmine", "audit", "x", "--base-url", "y"])
    with pytest.raises(SystemExit) as exit:
        cli.main()
    assert exit.value.code == 4
    assert "ZeroDivisionError" in capsys.readouterr().err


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
                assert "Searching" in process.stderr.readline()
                time.sleep(0.5)  # into the making of a copy, which has a process of its own
                os.killpg(process.pid, signal.SIGINT)  # as a terminal does
                assert (process.stderr.read(), process.wait()) == ("Interrupted.\n", 130)
            finally:
                process.kill()


def test_a_prompts_file_reads_the_same_however_it_was_saved(tmp_path):
    path = tmp_path / "prompts.txt"
    path.write_bytes("\ufeffCafé?\r\n\r\n  Hi. \rBye.".encode())
    assert _read_prompts(None, None, path) == ["Café?", "Hi.", "Bye."]
    for encoding in ("utf-16", "utf-16-le", "cp1252"):
        path.write_bytes("Café?".encode(encoding))
        with pytest.raises(InputError, match="save it as UTF-8"):
            _read_prompts(None, None, path)
