"""Records of runs that had the weights at hand, and records checked against weights."""

import dataclasses

import numpy as np
import pytest

import thatsmine
from model.tiny import TEMPLATE
from support.runs import QUICK, command, entries, serving, tiny_fingerprint, tiny_model
from support.servers import llama_server
from thatsmine import RecordError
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
    assert "Q2_K copy" in ended.err and "are those of the weights" in ended.err
    other = tiny_model(tmp_path / "other.gguf", 2)
    assert command("verify", tmp_path, "--weights", other).refuses("does not name")


@pytest.mark.parametrize(
    ("field", "forged", "words"),
    [
        ("owner", lambda logits: np.roll(logits, 1, axis=0), "is off by"),
        ("variants", lambda layers: {name: z * 2 for name, z in layers.items()}, "is off by"),
        ("shown", lambda texts: texts[::-1], "other tokens"),
        ("prompt_tokens", lambda counts: counts + 1, "counts its prompts"),
        ("in_prompt", np.zeros_like, "hides"),
    ],
)
def test_the_weights_expose_a_false_fingerprint(model, url, tmp_path_factory, field, forged, words):
    [table] = tiny_fingerprint(tmp_path_factory).tables
    false = dataclasses.replace(table, **{field: forged(getattr(table, field))})
    folder = thatsmine.audit(Fingerprint.of("audit", [false]), url, max_draws=16).record.folder
    assert thatsmine.verify(folder)
    with pytest.raises(RecordError, match=f"line 1: .*{words}"):
        thatsmine.verify(folder, weights=[model])


def test_the_weights_bear_out_a_server_that_gave_few_logits(model, url):
    with llama_server(model.path) as own:
        fingerprint = thatsmine.enroll(model.path, logits_url=own, logits_top=20, **QUICK)
    result = thatsmine.audit(fingerprint, url, max_draws=64)
    assert thatsmine.verify(result.record.folder, weights=[model]) == result

    [table] = fingerprint.tables
    false = dataclasses.replace(table, owner=np.roll(table.owner, 1, axis=0))
    folder = thatsmine.audit(Fingerprint.of("audit", [false]), url, max_draws=64).record.folder
    with pytest.raises(RecordError, match="is off by"):
        thatsmine.verify(folder, weights=[model])


def test_a_widened_table_is_recorded_resumed_and_outside_the_hash(model, tmp_path, monkeypatch):
    monkeypatch.setattr("thatsmine.probes.tabulating.COLUMNS", 3)
    path, options = tmp_path / "record.jsonl", {"seed": 2, **QUICK}  # a search of its own
    banned = dict.fromkeys(thatsmine.enroll(model, **options).tables[0].token_ids, -np.inf)
    with serving(model.path, logit_bias=banned) as url:
        result = thatsmine.audit(model, url, out=tmp_path, max_draws=200, **options)
        place = [kind for kind, _ in entries(tmp_path)].index("table")
        assert thatsmine.verify(tmp_path, weights=[model]) == result
        with pytest.raises(RecordError, match=f"line {place + 1}: .*does not cover"):
            thatsmine.verify(tmp_path, hashes=result.record.fingerprints)

        lines = path.read_bytes().splitlines(keepends=True)
        for kept in (place + 2, place - 1):
            path.write_bytes(b"".join(lines[:kept]))
            resumed = thatsmine.audit(model, url, resume=tmp_path, **options)
            assert "table" in dict(entries(tmp_path))
            assert thatsmine.verify(tmp_path) == resumed


def test_a_recheck_is_served_recorded_and_resumed(tmp_path):
    def instructed(name, seed, system):
        default = f"{{% if messages[0].role != 'system' %}}[system]{system}{{% endif %}}"
        template = TEMPLATE.replace("{% for", default + "{% for")
        return tiny_model(tmp_path / name, seed, template=template)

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
