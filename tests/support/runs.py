"""Quick whole runs: invented fingerprints behind a mock host, and tiny models with real quirks."""

import json
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache
from io import BytesIO, StringIO, TextIOWrapper
from unittest.mock import patch

import gguf
import numpy as np
import pytest
from scipy.special import log_softmax

import thatsmine
from model import tiny
from support import invented
from support.mock_host import MockHost
from support.rehearsal import like_llama_server
from support.servers import in_thread
from thatsmine import cli
from thatsmine.fingerprint import file
from thatsmine.fingerprint.sealing import Fingerprint
from thatsmine.simulate.server import serve

PROGRAM = [sys.executable, "-m", "thatsmine"]
QUICK = {"search_seconds": 0.01}
_WORDS = [(f"▁{a}{b}", gguf.TokenType.NORMAL) for a in "zqxj" for b in "aeiouyzq"]


def enrolled(path, model=1):
    """The fingerprint file of an invented model, for an audit."""
    file.save(Fingerprint.of("audit", [invented.table(model, f"model-{model}")]), path)
    return path


def lined_up(path, *models):
    tables = [invented.table(model, f"model-{model}", copies=(), error=0.1) for model in models]
    file.save(Fingerprint.of("identify", tables), path)
    return path


def answers(host, asks):
    return [host.answer(ask.prompt, ask.count) for ask in asks]


@contextmanager
def hosting(model, **quirks):
    """A mock that serves an invented model at its `url`."""
    host = invented.host(model)

    def sample(asked):
        answer = host.answer(asked.prompt, asked.n)
        return list(answer.texts), answer.prompt_tokens

    def top(asked):
        logits = invented.logits(model)[int(asked.prompt.split()[-1])]
        return dict(zip(invented.WORDS, log_softmax(logits).tolist(), strict=True))

    mock = MockHost(sample=sample, top=top, **quirks)
    with in_thread(mock.running()) as mock.url:
        yield mock


def tiny_model(path, seed, more_words=(), template=tiny.TEMPLATE):
    """A GGUF file that answers with a few words, each prompt in its own way."""

    def redraw(tensors):
        rng = np.random.default_rng(seed)
        tensors["output.weight"] = tensors["token_embd.weight"]
        for name, tensor in tensors.items():
            if "norm" not in name:
                scale = 3 if name == "output.weight" or "attn_q" in name else 1
                tensors[name] = rng.normal(0, scale * tensor.shape[-1] ** -0.5, tensor.shape)
        tensors["output.weight"][: len(tiny.TOKENS)] = 0

    words = _WORDS + [(word, gguf.TokenType.NORMAL) for word in more_words]
    tokens = tiny.TOKENS + words
    return tiny.write_model(path, tokens=tokens, template=template, change_tensors=redraw)


@cache
def _tiny_fingerprint(folder):
    return thatsmine.enroll(tiny_model(folder / "tiny.gguf", 1), threads=1, seed=1, **QUICK)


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
