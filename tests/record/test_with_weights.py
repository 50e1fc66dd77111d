"""Records of runs that had the weights at hand, and records checked against weights."""

import dataclasses

import gguf
import numpy as np
import pytest
from msgspec.structs import replace

import thatsmine
from model import tiny
from support.runs import QUICK, command, entries, quick_audit, serving, tiny_fingerprint, tiny_model
from support.servers import llama_server
from thatsmine import RecordError
from thatsmine.fingerprint import file
from thatsmine.fingerprint.sealing import Fingerprint


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("weights") / "tiny.gguf", 1)


@pytest.fixture(scope="module")
def url(weights):
    with serving(weights) as url:
        yield url


@pytest.fixture
def model(weights):
    with thatsmine.Model(weights, threads=1) as model:
        model.can_quantize = False  # which only saves time
        yield model


def test_the_weights_bear_out_an_honest_record(weights, url, tmp_path, tmp_path_factory):
    thatsmine.audit(tiny_fingerprint(tmp_path_factory), url, out=tmp_path)
    ended = command("verify", tmp_path, "--weights", weights, "--threads", 1)
    assert ended.status == 0
    assert "are those of the weights" in ended.err
    other = tiny_model(tmp_path / "other.gguf", 2)
    assert command("verify", tmp_path, "--weights", other).refuses("does not name")


def with_choices(pool, forge):
    return dataclasses.replace(pool, choices={row: forge(c) for row, c in pool.choices.items()})


def reversed_odds(choice):
    return replace(choice, logprobs=tuple(own[::-1] for own in choice.logprobs))


def assert_exposed(tables, model, url, words):
    folder = thatsmine.audit(Fingerprint.of("audit", tables), url).record.folder
    assert thatsmine.verify(folder)
    with pytest.raises(RecordError, match=f"line 1: .*{words}"):
        thatsmine.verify(folder, weights=[model])


@pytest.mark.parametrize(
    ("field", "forged", "words"),
    [
        ("owner", lambda logits: np.roll(logits, 1, axis=0), "is off by"),
        ("shown", lambda texts: texts[::-1], "other tokens"),
        ("prompt_tokens", lambda counts: counts + 1, "counts its prompts"),
        ("in_prompt", np.zeros_like, "hides"),
    ],
)
def test_the_weights_expose_false_logits(model, url, tmp_path_factory, field, forged, words):
    table, pool = tiny_fingerprint(tmp_path_factory).tables
    false = dataclasses.replace(table, **{field: forged(getattr(table, field))})
    assert_exposed([false, pool], model, url, words)


@pytest.mark.parametrize(
    ("forge", "words"),
    [(reversed_odds, "is off by"), (lambda c: replace(c, prompt_tokens=1), "counts its prompts")],
)
def test_the_weights_expose_false_probes(model, url, tmp_path_factory, forge, words):
    table, pool = tiny_fingerprint(tmp_path_factory).tables
    assert_exposed([table, with_choices(pool, forge)], model, url, words)


def test_the_weights_bear_out_a_server_that_gave_few_logits(model, url):
    with llama_server(model.path) as own:
        fingerprint = thatsmine.enroll(model.path, logits_url=own, logits_top=20, **quick_audit())
    result = thatsmine.audit(fingerprint, url)
    assert thatsmine.verify(result.record.folder, weights=[model]) == result
    table, pool = fingerprint.tables
    assert_exposed([table, with_choices(pool, reversed_odds)], model, url, "is off by")


def test_further_probes_are_recorded_resumed_and_outside_the_hash(model, url, tmp_path):
    # The probes of one search cannot reach this α.
    path, options = tmp_path / "record.jsonl", {"alpha": 1e-30, "measure_draws": 0}
    enrolled = thatsmine.enroll(model, **quick_audit())
    file.save(enrolled, tmp_path / "f")
    short = thatsmine.audit(tmp_path / "f", url, out=tmp_path, **options)
    assert short.reason.startswith("The probes ran out")

    result = thatsmine.audit(model, url, resume=tmp_path, **quick_audit())
    assert result.draws > short.draws
    place = [kind for kind, _ in entries(tmp_path)].index("table")
    assert thatsmine.verify(tmp_path, weights=[model]) == result
    with pytest.raises(RecordError, match=f"line {place + 1}: .*does not cover"):
        thatsmine.verify(tmp_path, hashes=[enrolled.hash])

    lines = path.read_bytes().splitlines(keepends=True)
    for kept in (place + 2, place):
        path.write_bytes(b"".join(lines[:kept]))
        resumed = thatsmine.audit(model, url, resume=tmp_path, **quick_audit())
        assert "table" in dict(entries(tmp_path))
        assert thatsmine.verify(tmp_path) == resumed


def attentive_model(path, seed, template):
    """A GGUF file that answers with a few words, and heeds all of its prompt."""

    def redraw(tensors):
        rng = np.random.default_rng(seed)
        tensors["output.weight"] = tensors["token_embd.weight"]
        for name, tensor in tensors.items():
            if "norm" not in name:
                scale = 3 if name == "output.weight" or "attn_q" in name else 1
                tensors[name] = rng.normal(0, scale * tensor.shape[-1] ** -0.5, tensor.shape)
        tensors["output.weight"][: len(tiny.TOKENS)] = 0

    words = [(f"▁{a}{b}", gguf.TokenType.NORMAL) for a in "zqxj" for b in "aeiouyzq"]
    tokens = tiny.TOKENS + words
    return tiny.write_model(path, tokens=tokens, template=template, change_tensors=redraw)


def test_a_recheck_is_served_recorded_and_resumed(tmp_path):
    def instructed(name, seed, system):
        default = f"{{% if messages[0].role != 'system' %}}[system]{system}{{% endif %}}"
        template = tiny.TEMPLATE.replace("{% for", default + "{% for")
        return attentive_model(tmp_path / name, seed, template)

    files = [instructed(f"{seed}.gguf", seed, "Be kind.") for seed in (1, 2)]
    lineup, out = thatsmine.enroll(files, threads=1, seed=1, **QUICK), tmp_path / "record"
    with serving(instructed("served.gguf", 1, "Go nuts!")) as url:
        result = thatsmine.identify(lineup, url, out=out)
        assert result.ending.value == "other prompt" and thatsmine.verify(out) == result

        place = [entry.get("step") for _, entry in entries(out)].index("recheck")
        path = out / "record.jsonl"
        path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[: place + 3]))
        resumed = thatsmine.identify(lineup, url, resume=out)
    assert resumed.ending is result.ending and thatsmine.verify(out) == resumed


def test_the_requests_of_the_papers_methods_are_recorded(weights, url, tmp_path):
    options = "--method", "naive1", "--max-draws", 300, "--json", "--threads", 1
    ended = command("audit", weights, "--base-url", url, "--out", tmp_path, *options)
    exchanges = [entry for kind, entry in entries(tmp_path) if kind == "exchange"]
    assert (ended.status, ended.json["method"]) == (3, "naive1")
    assert ended.json["requests"] == len(exchanges) > 0
    verified = command("verify", tmp_path, "--json")
    assert (verified.status, verified.json) == (3, ended.json)
    assert "not recomputed" in verified.err
    assert "cannot be resumed" in command("audit", "--resume", tmp_path).err
