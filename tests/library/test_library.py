"""The functions and protocols that other tools build on."""

import asyncio
import dataclasses
import json
import os
import subprocess
import sys
import threading

import jsonschema
import msgspec
import numpy as np
import pytest

import thatsmine
from support import invented
from support.runs import answers, enrolled, hosting, lined_up
from thatsmine import Answer, InputError
from thatsmine.connection import Connection
from thatsmine.library import keywords
from thatsmine.model import Loader
from thatsmine.options import Options


@pytest.fixture
def fingerprint(tmp_path):
    return enrolled(tmp_path / "fingerprint")


def played(session, host, rounds=10**6):
    for _ in range(rounds):
        if not (asks := session.next_round()):
            break
        session.feed(answers(host, asks))
    return session


@pytest.mark.parametrize(("model", "verdict"), [(1, "match"), (2, "different")])
def test_a_session_takes_draws_from_any_transport(fingerprint, model, verdict):
    host = invented.host(model)
    with thatsmine.start_audit(fingerprint, "https://me:pw@host.example/v1") as session:
        result = played(session, host).result()
        assert session.next_round() == [] and session.result() == result
    assert (result.verdict, result.draws) == (verdict, host.draws)
    assert result.base_url == "https://host.example/v1"
    assert thatsmine.verify(result.record.folder) == result


def test_a_session_resumes_and_keeps_to_its_cap(fingerprint, tmp_path):
    host = invented.host(2)
    with thatsmine.start_audit(fingerprint, out=tmp_path / "r", max_draws=29) as session:
        waiting = played(session, host, rounds=2).next_round()
    with thatsmine.start_audit(fingerprint, resume=tmp_path / "r") as session:
        assert session.next_round() == waiting
        result = played(session, host).result()
    assert (result.verdict, result.draws, host.draws) == ("inconclusive", 29, 29)
    assert "--max-draws" in result.next_step
    assert thatsmine.verify(tmp_path / "r") == result
    with thatsmine.start_audit(fingerprint, resume=tmp_path / "r", max_draws=1000) as session:
        result = played(session, host).result()
    assert (result.verdict, result.draws) == ("different", host.draws)
    assert thatsmine.verify(tmp_path / "r") == result


def test_an_early_result_is_inconclusive(fingerprint, tmp_path):
    for start, models in (
        (thatsmine.start_audit, fingerprint),
        (thatsmine.start_identify, lined_up(tmp_path / "lineup", 1, 2)),
    ):
        with start(models) as session:
            result = session.result()
        assert (result.verdict, result.draws) == ("inconclusive", 0)
        assert thatsmine.verify(result.record.folder) == result


@pytest.mark.parametrize(
    "answer",
    [Answer(("w1",) * 99), Answer("w1"), Answer((1,)), Answer(("w1",), backends=("a", "b"))],
)
def test_bad_answers_are_refused_and_leave_the_round_open(fingerprint, answer):
    with thatsmine.start_audit(fingerprint) as session:
        asks = session.next_round()
        for bad in ([answer] * len(asks), []):
            with pytest.raises(InputError):
                session.feed(bad)
        assert session.next_round() == asks
        result = played(session, invented.host(1)).result()
    assert thatsmine.verify(result.record.folder).verdict == "match"


def test_the_async_driver_takes_any_suspect_and_computes_off_the_loop(fingerprint):
    class Own:
        draws = requests = 0

        async def draw(self, asks):
            self.draws += sum(ask.count for ask in asks) + 1  # one was of no use
            self.requests += 1
            return answers(host, asks)

    def watch(progress):
        threads.add(threading.current_thread())

    host, suspect, threads = invented.host(1), Own(), set()
    with thatsmine.start_audit(fingerprint, record=False, watcher=watch) as session:
        asyncio.run(session.draw_from(suspect))
        result = session.result()
    assert (result.verdict, result.record) == ("match", None)
    assert (result.draws, result.requests) == (suspect.draws, suspect.requests)
    assert threads and threading.main_thread() not in threads


def test_the_plain_functions_work_in_a_notebook_and_fit_their_schemas(fingerprint, tmp_path):
    async def cell(url):
        lineup = lined_up(tmp_path / "lineup", 1, 2)
        return {
            "audit": thatsmine.audit(fingerprint, url),
            "identify": thatsmine.identify(lineup, url),
        }

    with hosting(1) as host:
        results = asyncio.run(cell(host.url))
    for command, result in results.items():
        document, schema = json.loads(msgspec.json.encode(result)), thatsmine.result_schema(command)
        jsonschema.validate(document, schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(document | {"verdict": "maybe"}, schema)
    assert [result.verdict for result in results.values()] == ["match", "identified"]


def test_a_cancelled_audit_lets_go_of_its_record(fingerprint, tmp_path):
    async def cancelled(host):
        task = asyncio.create_task(thatsmine.audit_async(fingerprint, host.url, out=tmp_path / "r"))
        while host.served < 20:
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    with hosting(2) as host:
        assert asyncio.run(cancelled(host))
        assert thatsmine.audit(fingerprint, host.url, resume=tmp_path / "r").verdict == "different"


def test_a_second_use_of_the_same_probes_is_pointed_out(fingerprint):
    for is_second in (False, True):
        seen = []
        thatsmine.start_audit(fingerprint, watcher=seen.append).close()
        assert any("earlier run" in (progress.notice or "") for progress in seen) == is_second


def test_a_transport_that_reads_only_the_prompt_fails_on_a_conversation(fingerprint):
    with thatsmine.start_audit(fingerprint) as session:
        ask = session.next_round()[0]
    assert [message["role"] for message in ask.messages] == ["user", "assistant", "user"]
    with pytest.raises(InputError, match=r"ask\.messages.*CHANGELOG"):
        _ = ask.prompt
    single = thatsmine.Ask(prompt="Hi.", count=2, system="Be kind.")
    assert (single.prompt, [m["content"] for m in single.messages]) == ("Hi.", ["Be kind.", "Hi."])


def test_keywords_are_recorded_as_their_own_types(fingerprint, tmp_path):
    options = {"max_draws": 1e2, "alpha": np.float32(0.25), "out": tmp_path / "claim"}
    with thatsmine.start_identify(tmp_path.glob("fingerprint"), **options) as session:
        result = played(session, invented.host(1)).result()
    assert result.alpha == 0.25 and thatsmine.verify(tmp_path / "claim") == result


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"max_draws": 2.5}, "max_draws"),
        ({"prompts": "Hi."}, "prompts"),
        ({"prompts": iter(["Hi."])}, "list_iterator"),
        ({"threads": "many"}, "threads"),
    ],
)
def test_a_keyword_of_another_type_is_refused(fingerprint, options, words):
    with pytest.raises(InputError, match=f"wrong type.*{words}"):
        thatsmine.start_audit(fingerprint, **options)


def test_a_list_is_no_model(fingerprint):
    with pytest.raises(InputError, match="list is no model"):
        thatsmine.start_audit([fingerprint])


def test_the_typed_keywords_are_exactly_the_options(fingerprint):
    typed = keywords.Audit.__annotations__.keys() | keywords.Identify.__annotations__.keys()
    fields = {f.name for kind in (Connection, Loader, Options) for f in dataclasses.fields(kind)}
    assert typed - {"watcher"} == fields - {"base_url"}
    with pytest.raises(InputError, match="`concurrency`"):
        thatsmine.start_audit(fingerprint, concurrency=2)


def test_importing_is_light_and_a_fingerprint_needs_no_llama_cpp(fingerprint, tmp_path):
    script = """if True:
        import os, sys, threading, thatsmine.cli
        assert not {"numpy", "aiohttp", "rich", "llama_cpp"} & sys.modules.keys()
        assert threading.active_count() == 1 and not os.path.exists(os.environ["HOME"])
        sys.modules["llama_cpp"] = None
        fingerprint, url = sys.argv[1:]
        assert all(getattr(thatsmine, name) for name in thatsmine.__all__ if name != "Model")
        for run in (thatsmine.audit, thatsmine.identify):
            print(thatsmine.verify(run(fingerprint, url).record.folder).verdict)
    """
    ours = ("THATSMINE", "XDG")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    environment["HOME"] = str(tmp_path / "home")
    with hosting(1) as host:
        program = [sys.executable, "-c", script, fingerprint, host.url]
        assert subprocess.check_output(program, env=environment).split() == [
            b"match",
            b"identified",
        ]
    assert len(list((tmp_path / "home").rglob("report.html"))) == 2
