"""Files as editors, git and other people's machines leave them."""

import json

import pytest

from model import tiny
from support.runs import command, enrolled, hosting
from thatsmine import cli
from thatsmine.library.keywords import Audit, job_of
from thatsmine.running.material import recipe_of

SAVINGS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def refused(tmp_path):
    """Whether `enroll` refuses a file before it begins to search, and in these words."""
    weights = tiny.write_model(tmp_path / "tiny.gguf", settings={"context_length": 256})

    def check(flag, content, words, *more):
        (tmp_path / "given").write_bytes(content)
        return command("enroll", weights, "-o", "new", flag, "given", *more).refuses(words)

    return check


@pytest.mark.parametrize("saved", SAVINGS.values(), ids=SAVINGS)
def test_text_reads_the_same_however_it_was_saved(tmp_path, saved):
    text = "Café?\n\n  Hi. \nBye."
    (tmp_path / "given").write_bytes(saved(text).encode())
    arguments = ["model.gguf", "--prompts=given", "--chat-template=given"]
    read = cli.audit.make_context("audit", arguments).params
    assert (read["prompts"], read["chat_template"]) == (["Café?", "Hi.", "Bye."], text)


@pytest.mark.parametrize("flag", ["--prompts", "--chat-template"])
def test_a_file_that_is_no_usable_text(refused, flag):
    for encoding in ("utf-16", "utf-16-le", "cp1252"):
        assert refused(flag, "Café?".encode(encoding), "save it as UTF-8")
    assert refused(flag, b" \r\n", "given")
    assert refused(flag, b"a" * (2**24 + 1), "has over 16,777,216 characters")


@pytest.mark.parametrize("more", [(), ("--quantize", "Q4_0")], ids=["audit", "identify"])
@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        ("Say </s> now", "at 'Say </s> now': A prompt contains the control token"),
        ("x" * 300, "shorten it to 256"),
        ("x" * 1001, "1 to 1000 characters"),
    ],
    ids=["control", "beyond the context", "too long"],
)
def test_one_bad_prompt_among_many_is_always_found(refused, prompt, words, more):
    others = (f"A request that is numbered {number}." for number in range(5000))
    assert refused("--prompts", "\n".join([*others, prompt]).encode(), words, *more)


def test_a_tokenizers_settings_are_not_taken_for_its_template(refused):
    settings = json.dumps({"chat_template": tiny.TEMPLATE}, indent=2)
    assert refused("--chat-template", settings.encode(), "is JSON")


@pytest.fixture
def result(tmp_path):
    """That of an audit recorded in a folder that anyone can read."""
    (tmp_path / "claim").mkdir(0o755)
    with hosting(1) as host:
        audit = "audit", enrolled(tmp_path / "f"), "--base-url", host.url
        return command(*audit, "--out=claim", "--json").json


def test_a_records_probes_are_private_wherever_it_is_put(result, tmp_path):
    assert (tmp_path / "claim/record.jsonl").stat().st_mode & 0o777 == 0o600


def test_a_record_holds_after_git_has_changed_its_line_ends(result, tmp_path):
    for path in (tmp_path / "claim").iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert command("verify", "claim", "--hash", result["record"]["hash"], "--json").json == result


def test_accents_are_sent_composed_however_they_were_saved():
    job = job_of("audit", ["model.gguf"], "", {"prompts": ["Cafe\u0301?"]}, Audit)
    assert recipe_of(job).requests == ["Caf\u00e9?"]
