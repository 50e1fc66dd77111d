"""Quick whole runs: invented fingerprints behind a mock host, and tiny models with real quirks."""

import json
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache
from io import BytesIO, StringIO, TextIOWrapper
from unittest.mock import patch

import pytest

import thatsmine
from support import invented
from support.choosers import tiny_model
from support.mock_host import MockHost
from support.rehearsal import like_llama_server
from support.servers import in_thread
from thatsmine import cli
from thatsmine.cache import cache_folder
from thatsmine.fingerprint import file
from thatsmine.fingerprint.sealing import Fingerprint
from thatsmine.simulate.server import serve

PROGRAM = [sys.executable, "-m", "thatsmine"]
QUICK = {"search_seconds": 0.01}


def enrolled(path, model=1, **changes):
    """The fingerprint file of an invented model, for an audit."""
    file.save(
        Fingerprint.of("audit", invented.audit_tables(model, f"model-{model}", **changes)), path
    )
    return path


def lined_up(path, *models):
    tables = [invented.table(model, f"model-{model}") for model in models]
    file.save(Fingerprint.of("identify", tables), path)
    return path


def answers(host, asks):
    return [host.answer(ask.content, ask.count) for ask in asks]


@contextmanager
def hosting(model, **quirks):
    """A mock that serves an invented model at its `url`."""
    host = invented.host(model)

    def sample(asked):
        answer = host.answer(asked.prompt, asked.n)
        return list(answer.texts), answer.prompt_tokens

    mock = MockHost(sample=sample, top=lambda asked: host.logprobs(asked.prompt), **quirks)
    with in_thread(mock.running()) as mock.url:
        yield mock


@cache
def quick_audit():
    """Options for a short search beside a tiny control."""
    return QUICK | {"control": tiny_model(cache_folder("tests") / "control.gguf", 99)}


@cache
@patch("thatsmine.probes.tabulating.COLUMNS", 4096)  # every token, so those of prompts too
def _tiny_fingerprint(folder):
    return thatsmine.enroll(tiny_model(folder / "tiny.gguf", 1), threads=1, seed=1, **quick_audit())


def tiny_fingerprint(tmp_path_factory):
    """That of `tiny_model(path, 1)`, enrolled once for all tests."""
    return _tiny_fingerprint(tmp_path_factory.getbasetemp())


@contextmanager
def serving(path, **settings):
    with (
        thatsmine.Model(path, threads=1) as model,
        in_thread(serve(model, like_llama_server(**settings), name="served")) as url,
    ):
        yield url


@dataclass(frozen=True)
class Ended:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refuses(self, words):
        (line,) = self.err.splitlines()
        return (self.status, self.out) == (2, "") and words in line


def command(*arguments):
    """Run the command line in this process."""
    out, err = TextIOWrapper(BytesIO(), "utf-8"), StringIO()
    with (
        patch("sys.argv", ["thatsmine", *map(str, arguments)]),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as exit,
    ):
        cli.main()
    out.flush()
    return Ended(exit.value.code, out.buffer.getvalue().decode(), err.getvalue())


def entries(folder):
    """The kind and the entry of each line of a record."""
    lines = map(json.loads, (folder / "record.jsonl").read_bytes().splitlines())
    return [list(line.items())[1] for line in lines]
