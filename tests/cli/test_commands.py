"""enroll, identify and --dry-run from the command line."""

import dataclasses
import shlex

import msgspec
import pytest

from support import invented
from support.mock_host import MockHost
from support.runs import command, enrolled, entries, hosting, lined_up, serving, tiny_model
from support.servers import in_thread
from thatsmine.fingerprint import file
from thatsmine.fingerprint.sealing import Fingerprint
from thatsmine.model import Rendering

QUICK = "--search-seconds", 0.01, "--threads", 1


@pytest.fixture
def weights(tmp_path):
    return tiny_model(tmp_path / "tiny.gguf", 1)


def test_a_line_up_is_enrolled_and_then_needs_no_weights(weights, tmp_path):
    other, path = tiny_model(tmp_path / "other.gguf", 2), tmp_path / "lineup"
    made = command("enroll", weights, other, "-o", path, "--json", *QUICK).json
    assert (made["purpose"], made["hash"]) == ("identify", file.load(path).hash)
    weights.unlink()
    with serving(other) as url:
        ended = command("identify", path, "--base-url", url, "--json", "--expect", other)
    assert (ended.status, ended.json["plausible"]) == (0, ["other.gguf"])
    assert ended.json["record"]["fingerprints"] == [made["hash"]]


def test_quantize_lines_a_file_up_with_its_copies(weights):
    with serving(weights) as url:
        ended = command(
            "identify", weights, "--quantize", "q4_0", "--base-url", url, "--json", *QUICK
        )
    assert [one["name"] for one in ended.json["files"]] == ["tiny.gguf", "Q4_0"]
    assert "tiny.gguf" in ended.json["plausible"]


def test_the_hosts_rendering_reaches_the_fingerprint(weights, tmp_path, monkeypatch, small_search):
    monkeypatch.setattr("thatsmine.model.Model.can_quantize", False)  # which only saves time
    template = "{% for m in messages %}{{ m.content }}|{% endfor %}"
    (tmp_path / "template").write_text(template)
    options = "--chat-template", tmp_path / "template", "--date", "2025-02-03"
    ended = command("enroll", weights, "-o", tmp_path / "f", "--system-prompt=Hi", *options, *QUICK)
    fingerprint = file.load(tmp_path / "f")
    assert fingerprint.hash in ended.out
    rendering = fingerprint.tables[0].origin.rendering
    assert rendering == Rendering(system="Hi", date="2025-02-03", template=template)


def test_thinking_is_turned_off_where_the_probes_were_computed_so(tmp_path):
    table, pool = invented.audit_tables(1, "thinker")
    origin = msgspec.structs.replace(table.origin, rendering=Rendering(thinking=False))
    file.save(
        Fingerprint.of("audit", [dataclasses.replace(table, origin=origin), pool]), tmp_path / "f"
    )
    with hosting(1) as host:
        command("audit", tmp_path / "f", "--base-url", host.url, "--max-draws", 4)
    assert [body["chat_template_kwargs"]["enable_thinking"] for body in host.bodies] == [False] * 4


@pytest.mark.parametrize(
    ("served", "options", "status"),
    [
        (1, (), 0),
        (3, (), 1),
        (1, ("--max-draws", 5), 3),
        (1, ("--expect", "model-1"), 0),
        (2, ("--expect", "model-1"), 1),
        (1, ("--expect", "model-1", "--max-draws", 5), 3),
    ],
)
def test_the_exit_status_of_identify(tmp_path, served, options, status):
    with hosting(served) as host:
        ended = command(
            "identify", lined_up(tmp_path / "f", 1, 2), "--base-url", host.url, *options
        )
    assert ended.status == status


def test_related_exits_with_5(tmp_path):
    hosts = {"ours": invented.host(1), "theirs": invented.host(2)}
    mock = MockHost(
        sample=lambda asked: (hosts[asked.backend].answer(asked.prompt, asked.n).texts, 1),
        backends=dict.fromkeys(hosts, 0.5),
    )
    with in_thread(mock.running()) as url:
        ended = command(
            "audit", enrolled(tmp_path / "f"), "--base-url", url, "--out", tmp_path / "r"
        )
    assert ended.status == command("verify", tmp_path / "r").status == 5
    assert ended.out.startswith("RELATED")


def test_the_recorded_command_repeats_the_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = "--alpha", 0.01, "--api", "responses", "--model", "mock", "--measure-draws", 0
    with hosting(1) as host:
        command(
            "audit", enrolled(tmp_path / "model-1"), "--base-url", host.url, "--out=r", *options
        )
        again = command(*shlex.split(entries(tmp_path / "r")[0][1]["command"])[1:], "--json")
    assert (again.status, again.json["alpha"], again.json["api"]) == (0, 0.01, "responses")
    assert "measure" not in [entry.get("step") for _, entry in entries(tmp_path / "r")]


def test_a_dry_run_sends_nothing_and_foresees_the_real_one(tmp_path, monkeypatch):
    monkeypatch.setattr("thatsmine.running.dry_run.REHEARSALS", 3)
    enrolled(tmp_path / "f", rivals={"theirs": 2})
    with hosting(1) as host:
        audit = "audit", tmp_path / "f", "--base-url", host.url, "--json"
        outlooks = command(*audit, "--dry-run", "--out", tmp_path / "r").json["outlooks"]
        assert not host.requests and not (tmp_path / "r").exists()
        real = command(*audit).json
    assert [(outlook["serves"], outlook["verdict"]) for outlook in outlooks] == [
        *(("model-1", "match"), ("a 4-bit copy", "match")),
        *(("another model", "different"), ("Rival theirs", "different")),
    ]
    assert real["draws"] / 4 < outlooks[0]["draws"] < real["draws"] * 4
    assert outlooks[0]["input_tokens"] == outlooks[0]["draws"]  # these probes have one token


def test_a_dry_run_names_the_files_that_cannot_be_told_apart(tmp_path, monkeypatch):
    monkeypatch.setattr("thatsmine.running.dry_run.REHEARSALS", 3)
    names = {"one": 1, "twin": 1, "other": 2}
    tables = [invented.table(model, name) for name, model in names.items()]
    file.save(Fingerprint.of("identify", tables), tmp_path / "f")
    ended = command("identify", tmp_path / "f", "--dry-run")
    rows = {line.split()[0]: line for line in ended.out.splitlines() if line.strip()}
    assert ended.status == 0 and "with twin" in rows["one"] and "with" not in rows["other"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("audit", "Name a MODEL"),
        ("audit F --api completions", "holds chat probes"),
        ("audit F --seed 0", "leave out --seed"),
        ("audit F --system-prompt=", "leave out --system-prompt"),
        ("audit F --method est", "need the weights"),
        ("audit F --date 2025-2-30", "--date"),
        ("audit F --out F", "Cannot write a record"),
        ("audit F --resume absent", "Cannot resume"),
        ("audit F --measure-draws -1", "--measure-draws"),
        ("audit L", "give it to `identify`"),
        ("audit W --rival F", "weights are needed"),
        ("audit W --rival W", "is the audited model"),
        ("audit W --control W", "is the audited model"),
        ("audit W --control absent.gguf", "absent.gguf"),
        ("audit F --control W", "leave out --control"),
        ("enroll W W --control W -o new", "--control"),
        ("audit W --chat-template absent", "--chat-template"),
        ("audit W --api completions --system-prompt Hi", "need a chat"),
        ("identify F F", "Two of the files"),
        ("identify L --expect F16", "must single out one of model-1, model-2"),
        ("identify L --logprobs", "--logprobs"),
        ("identify W W --quantize Q4_0", "one MODEL"),
        ("identify W --quantize Q9", "no quantization"),
        ("identify W absent.gguf", "absent.gguf"),
        ("enroll W -o F", "never overwritten"),
        ("enroll W -o absent/new", "Cannot write"),
        ("enroll F -o new", "fingerprint already"),
        ("enroll W W --rival W -o new", "--rival"),
    ],
)
def test_bad_input_is_refused_before_any_search_or_request(tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    enrolled(tmp_path / "F"), lined_up(tmp_path / "L", 1, 2), tiny_model(tmp_path / "W", 1)
    with hosting(1) as host:
        url = [] if arguments.startswith("enroll") else ["--base-url", host.url]
        assert command(*arguments.split(), *url).refuses(words)
    assert not host.requests and not (tmp_path / "new").exists()


def test_atomic_and_simulate_take_the_name_of_a_model(weights):
    assert command("atomic", weights.parent, "--json").json["model"] == "tiny.gguf"
    assert command("simulate", "absent:latest").refuses("Ollama's store")
