"""A record gives its result again, and an altered one is refused at the place."""

import hashlib
import json

import msgspec
import pytest

import thatsmine
from support import invented
from support.runs import answers, command, enrolled, entries, hosting, lined_up
from thatsmine import RecordError
from thatsmine.fingerprint.sealing import Fingerprint


def rewrite(folder, lines):
    """Chain `lines` anew, as a forger would, and as docs/formats.md says."""
    previous, written = "0" * 64, []
    for kind, entry in lines:
        rest = b'"%s":%s}\n' % (kind.encode(), msgspec.json.encode(entry))
        previous = hashlib.sha256(previous.encode() + rest).hexdigest()
        written.append(b'{"hash":"%s",%s' % (previous.encode(), rest))
    (folder / "record.jsonl").write_bytes(b"".join(written))
    (folder / "result.json").unlink(missing_ok=True)


def first(lines, kind, step=None):
    return next(
        place
        for place, (found, entry) in enumerate(lines)
        if found == kind and entry.get("step") == (step or entry.get("step"))
    )


def test_verify_prints_what_the_audit_did_and_sends_nothing(audited):
    result, host = audited
    sent = len(host.requests)
    ended = command("verify", result.record.folder, "--json", "--hash", result.record.hash)
    assert (ended.status, ended.json) == (1, json.loads(msgspec.json.encode(result)))
    assert len(host.requests) == sent


def test_a_record_discloses_each_probe_before_it_is_sent_and_no_other(tmp_path):
    with hosting(1) as host:
        result = thatsmine.audit(enrolled(tmp_path / "f"), host.url, out=tmp_path / "r")
    disclosed, used = {}, set()
    for kind, entry in entries(tmp_path / "r"):
        if kind == "row":
            row = entry["row"]
            disclosed[entry["table"], entry["probe"]] = (
                row.get("text") or row["choice"]["prompt"][-1]
            )
        elif kind == "step":
            used |= {(entry["table"], probe) for probe in entry["probes"]}
            assert disclosed.keys() == used
    assert {body["messages"][-1]["content"] for body in host.bodies} == set(disclosed.values())
    assert len(disclosed) < invented.CHOICES
    assert (result.draws, result.requests) == (host.served, len(host.bodies))
    assert thatsmine.verify(tmp_path / "r") == result


@pytest.mark.parametrize("quirks", [{"strips": True}, {"least_limit": 16}, {"failing_share": 0.2}])
def test_records_of_awkward_hosts_verify(tmp_path, monkeypatch, quirks):
    monkeypatch.setattr("thatsmine.suspect.failures.FIRST_WAIT", 0.0002)
    with hosting(1, **quirks) as host:
        result = thatsmine.audit(enrolled(tmp_path / "f"), host.url, max_draws=150)
    assert thatsmine.verify(result.record.folder) == result


def test_logprobs_take_ten_requests_at_most_and_verify(tmp_path):
    with hosting(1) as host:
        result = thatsmine.audit(enrolled(tmp_path / "f"), host.url, logprobs=True)
    assert (result.method, result.verdict) == ("logprobs", "match") and len(host.bodies) <= 10
    assert thatsmine.verify(result.record.folder) == result


def test_records_with_rivals_and_of_line_ups_verify(tmp_path):
    with_rival = Fingerprint.of("audit", invented.audit_tables(1, "ours", rivals={"theirs": 2}))
    with hosting(2) as host:
        results = (
            thatsmine.audit(with_rival, host.url),
            thatsmine.identify(lined_up(tmp_path / "f", 1, 2, 3), host.url),
            thatsmine.identify([with_rival, enrolled(tmp_path / "g", 2)], host.url),
        )
    assert [result.verdict for result in results] == ["different", "identified", "identified"]
    assert [file.name for file in results[2].files] == ["ours", "model-2"]
    for result in results:
        assert thatsmine.verify(result.record.folder) == result


@pytest.mark.parametrize(
    "change",
    [
        lambda lines: [*lines[:49], lines[49].replace(b"o", b"u"), *lines[50:]],
        lambda lines: [*lines[:49], lines[50], lines[49], *lines[51:]],
        lambda lines: lines[:49] + lines[50:],
        lambda lines: lines[:49] + lines[48:],
        lambda lines: [*lines[:49], b"\n", *lines[49:]],
        lambda lines: lines[:50],
        lambda lines: [*lines[:50], lines[50][:30]],
    ],
    ids=["edited", "reordered", "removed", "repeated", "blank", "cut", "torn"],
)
def test_an_altered_record_exits_2_and_names_the_line(folder, change):
    path = folder / "record.jsonl"
    path.write_bytes(b"".join(change(path.read_bytes().splitlines(keepends=True))))
    assert command("verify", folder, "--json").refuses("line 50")


def test_an_unfinished_record_says_how_to_go_on(folder):
    rewrite(folder, entries(folder)[:-1])
    assert command("verify", folder).refuses(f"thatsmine audit --resume {folder}")


def test_a_line_up_cannot_be_closed_before_its_ending(tmp_path):
    with hosting(1) as host:
        thatsmine.identify(lined_up(tmp_path / "f", 1, 2), host.url, out=tmp_path / "r")
    lines = entries(tmp_path / "r")
    rewrite(tmp_path / "r", [*lines[: first(lines, "step", "refute")], lines[-1]])
    assert command("verify", tmp_path / "r").refuses("closing makes no sense")


def test_nothing_may_follow_the_closing(folder):
    lines = entries(folder)
    with (folder / "record.jsonl").open("ab") as record:
        record.write(b"{")
    assert command("verify", folder).refuses(f"line {len(lines) + 1}")
    rewrite(folder, [*lines, lines[1]])
    assert command("verify", folder).refuses(f"line {len(lines) + 1}")


def test_the_copy_of_the_result_may_not_differ(folder):
    path = folder / "result.json"
    path.write_text(path.read_text().replace('"different"', '"match"', 1))
    assert command("verify", folder).refuses("result.json")


def aim_elsewhere(row):
    row["row"]["choice"]["aim"] ^= 1


FORGERIES = {
    "a text": ("exchange", None, lambda e: e.update(texts=["w99"]), "texts are not"),
    "a name": ("exchange", None, lambda e: e.update(model="another"), "model is not"),
    "an ask": ("exchange", None, lambda e: e.update(ask=-1), "no step"),
    "a probe": ("row", None, lambda e: e["row"]["choice"].update(prompt="another"), "commits to"),
    "an aim": ("row", None, aim_elsewhere, "commits to"),
    "a row": ("row", None, lambda e: e["row"].update(text="more"), "cannot be read"),
    "a table": ("row", None, lambda e: e.update(table=2), "no table 2"),
    "an index": ("step", "choose", lambda e: e["probes"].__setitem__(0, -1), "not been disclosed"),
    "a count": ("step", "choose", lambda e: e["counts"].__setitem__(0, 10**12), "out of range"),
    "a repeat": ("step", "choose", lambda e: e["counts"].__setitem__(0, 2), "were due"),
    "a kind": ("step", "choose", lambda e: e.update(step="guess"), "no sense"),
    "a reading": ("step", "choose", lambda e: e.update(step="read"), "as logprobs need"),
    "a verdict": ("closing", None, lambda e: e["result"].update(verdict="match"), "`verdict`"),
    "a model": ("closing", None, lambda e: e["result"].update(model="mine"), "`model`"),
    "a cost": ("closing", None, lambda e: e["host"].update(draws=1), "count of draws"),
    "evidence": ("closing", None, lambda e: e["log_evidence"].update(different=1e6), "evidence"),
    "a figure": (
        "closing",
        None,
        lambda e: e["result"]["kept"].update(high=9.0),
        "result does not",
    ),
    "an alpha": ("plan", None, lambda e: e.update(alpha=2), "cannot be read"),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_a_forgery_with_a_sound_chain_is_still_refused(folder, name):
    kind, step, forge, words = FORGERIES[name]
    lines = entries(folder)
    place = first(lines, kind, step)
    forge(lines[place][1])
    rewrite(folder, lines)
    with pytest.raises(RecordError, match=f"line {place + 1}: .*{words}"):
        thatsmine.verify(folder)


def test_a_draw_cannot_be_counted_twice(folder):
    lines = entries(folder)
    place = first(lines, "exchange")
    rewrite(folder, [*lines[: place + 1], *lines[place:]])
    assert command("verify", folder).refuses(f"line {place + 2}: it repeats a draw")


def test_the_callers_own_transport_cannot_hide_what_it_drew(tmp_path):
    with thatsmine.start_audit(enrolled(tmp_path / "f"), out=tmp_path / "r") as session:
        session.feed(answers(invented.host(1), session.next_round()))
        session.result()
    lines = entries(tmp_path / "r")
    lines[place := first(lines, "answers")][1]["draws"] -= 1
    rewrite(tmp_path / "r", lines)
    assert command("verify", tmp_path / "r").refuses(f"line {place + 1}: it holds more draws")


def test_only_a_published_hash_exposes_a_record_that_was_rewritten_whole(audited, folder):
    receipt, lines = audited[0].record, entries(folder)
    rewrite(folder, lines)
    assert thatsmine.verify(folder, hashes=[receipt.hash, *receipt.fingerprints])
    lines[0][1]["manifests"][0]["tables"][0]["origin"]["file_type"] = "Q8_0"
    rewrite(folder, lines)
    assert "could have been rewritten" in command("verify", folder).err
    for published in (receipt.hash, *receipt.fingerprints):
        assert command("verify", folder, "--hash", published).refuses("is the hash neither")


@pytest.mark.parametrize(("rules", "words"), [("choices 2", "upgrade"), ("quirks 1", "no sense")])
def test_a_record_cannot_escape_its_rules_by_naming_others(folder, rules, words):
    lines = entries(folder)
    lines[0][1]["rules"] = rules
    rewrite(folder, lines)
    assert command("verify", folder).refuses(words)


def test_a_newer_format_and_other_folders_are_refused(folder, tmp_path):
    rewrite(folder, [("plan", {"version": 3})])
    assert command("verify", folder).refuses("upgrade")
    assert command("verify", tmp_path / "absent").refuses("record's folder")
    (folder / "record.jsonl").write_bytes(b"")
    assert command("verify", folder).refuses("nothing was recorded")
