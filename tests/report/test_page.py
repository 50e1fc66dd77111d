"""A page for every ending, in the same words as the terminal and a notebook."""

import html
import re

import msgspec
import pytest

from report.runs import ALPHA, Run, audited, identified
from support import invented, pools
from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.logprobs import Reading
from thatsmine.auditing.outcome import Ending
from thatsmine.auditing.result import AuditResult
from thatsmine.cli.display import print_result
from thatsmine.interval import Interval
from thatsmine.report.page import write_report
from thatsmine.verdict.receipt import Receipt

RUNS = "match", "different", "identification"


def words(markup):
    visible = re.sub(r"<style>.*</style>|<[^>]*>", "", markup, flags=re.DOTALL)
    return " ".join(html.unescape(visible).split())


def words_of(path):
    return words(path.read_text(encoding="utf-8"))


def unstarted():
    return Run(AuditLedger(invented.audit_tables(0, "mine.gguf"), ALPHA))


@pytest.mark.parametrize("name", RUNS)
def test_every_view_has_the_result_in_its_own_words(name, request, tmp_path, capsys, monkeypatch):
    run = request.getfixturevalue(name)
    result = run.result
    monkeypatch.setenv("COLUMNS", "400")
    print_result(result)
    page, cell = words_of(run.page(tmp_path)), words(result._repr_html_())
    for view in (page, cell, capsys.readouterr().out, str(result)):
        assert result.verdict in view.lower()
        for sentence in (result.reason, result.error_rate, *result.caveats):
            assert sentence in view
        assert f"{result.draws:,} draws in {result.requests:,} requests" in view


@pytest.mark.parametrize("name", RUNS)
def test_the_rows_that_were_read_are_enough_for_the_same_page(name, request, tmp_path):
    run = request.getfixturevalue(name)
    again = run.replayed()
    assert "" in again.ledger.tables[0].texts
    assert run.page(tmp_path).read_bytes() == again.page(tmp_path).read_bytes()


def test_the_page_says_what_was_examined_and_how_to_repeat_it(match, tmp_path):
    command = "thatsmine audit mine.gguf --system-prompt 'one\ntwo'"
    record = Receipt(folder="/home/someone/record", hash="ab" * 32, fingerprints=("cd" * 32,))
    result = msgspec.structs.replace(match.result, record=record)
    path = match.page(tmp_path, result, command=command, started="2027-01-02")
    assert record.folder in str(result)
    assert record.folder not in words_of(path)
    assert record.hash in words_of(path)
    assert record.fingerprints[0] in words_of(path)
    assert command in html.unescape(path.read_text(encoding="utf-8"))
    for fact in ("2027-01-02", "0" * 64, "llama-cpp-python 0.3.38 on CPU", "https://host.test/v1"):
        assert fact in words_of(path)


@pytest.mark.parametrize("ending", Ending)
def test_any_ending_can_follow_no_draws(ending, tmp_path):
    run = unstarted()
    run.ledger.ending = ending
    if "LOGPROBS" in ending.name:
        run.ledger.reading = Reading()
    path = run.page(tmp_path)
    assert "<svg" not in path.read_text(encoding="utf-8")
    assert run.result.reason in words_of(path)
    assert "to plot" in words_of(path)


@pytest.mark.parametrize("max_draws", [0, 1, 17, 30])
@pytest.mark.parametrize("start", [audited, identified])
def test_a_run_that_is_cut_short_has_a_page(start, max_draws, tmp_path):
    run = start(invented.host(1), max_draws=max_draws)
    path = run.page(tmp_path)
    assert "Inconclusive" in words_of(path)
    assert not re.search(r"\b(nan|inf|None)\b", path.read_text(encoding="utf-8"))


@pytest.mark.parametrize(("name", "hits"), [("match", {True}), ("different", {False})])
def test_every_view_shows_the_first_probes_with_their_replies(name, hits, request, tmp_path):
    run = request.getfixturevalue(name)
    result, (_, answers) = run.result, run.settled[0]
    assert [one.twin for one in result.examples] == [False] * 4 + [True] * 2
    assert [one.reply for one in result.examples[:4]] == [a.texts[0] for a in answers[:4]]
    assert {one.hit for one in result.examples[:4]} == hits
    for view in (words_of(run.page(tmp_path)), str(result)):
        assert "list 0" in view and "list 8" in view
        assert f"{result.probes.hits} of {result.probes.choices} choices" in view


def test_a_rival_stands_on_the_scale(tmp_path):
    run = audited(invented.host(1), invented.audit_tables(0, "mine.gguf", rivals={"theirs": 1}))
    assert run.result.verdict == "different" and run.result.references["Rival theirs"] < 0.35
    assert "Compared with: theirs" in words_of(run.page(tmp_path))


def test_logprobs_are_shown_without_a_claim_of_evidence(tmp_path):
    run = Run(pools.read_logprobs(invented.audit_tables(0, "mine.gguf"), invented.host(0)))
    assert (run.result.verdict, run.result.kept) == ("match", None)
    assert "no running evidence" in words_of(run.page(tmp_path))


def test_the_papers_methods_need_no_ledger(tmp_path):
    result = AuditResult(
        verdict="inconclusive",
        reason="consistent: est gave a temperature of 0.8.",
        alpha=ALPHA,
        draws=800,
        requests=8,
        temperature=Interval(0.8, 0.7, 0.9),
        method="est",
        model="mine.gguf",
        model_sha256="ab" * 32,
        base_url="https://host.test/v1",
        served_name="",
        api="chat",
    )
    write_report(tmp_path / "report.html", result)
    page = words_of(tmp_path / "report.html")
    for fact in (result.reason, "0.80 (between 0.70 and 0.90)", "assume an exact copy", "ab" * 32):
        assert fact in page


def test_evidence_that_gave_no_verdict_is_not_presented_as_one(different, tmp_path):
    withheld = msgspec.structs.replace(different.result, verdict="inconclusive")
    assert "but no verdict is given" in words_of(different.page(tmp_path, withheld))
    assert "but no verdict is given" not in words_of(different.page(tmp_path))


@pytest.mark.parametrize(
    ("expected", "headline"), [("b.gguf", "IDENTIFIED"), ("a.gguf", "NOT THE EXPECTED FILE")]
)
def test_the_headline_says_when_another_file_was_expected(identification, expected, headline):
    text = str(msgspec.structs.replace(identification.result, expected=expected))
    assert text.startswith(headline)
    assert f"{expected}, which is" in text


def test_a_notebook_cell_and_str_keep_a_hosts_text_inert(match):
    result = msgspec.structs.replace(match.result, findings=("<img src=x>\x1b[2J\u202e",))
    assert "<img src=x>\\x1b[2J\\u202e" in str(result)
    assert "&lt;img src=x&gt;\\x1b[2J\\u202e" in result._repr_html_()
