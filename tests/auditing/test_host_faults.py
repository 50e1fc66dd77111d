"""Whole audits through the real client, of a copy and of a sibling behind each fault of a host."""

import numpy as np
import pytest

import thatsmine
from support import invented
from support.mock_host import LONE_BYTE, MockHost
from support.servers import in_thread
from thatsmine.fingerprint.sealing import Fingerprint
from thatsmine.methods import PROMPT_KINDS
from thatsmine.suspect import failures

COPY, SIBLING = invented.host(1), invented.host(2)


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(failures, "FIRST_WAIT", 0.0002)


def audit(choose, options=None, lone_bytes=0.0, **quirks):
    """`choose` is a host, or one for each back end. The record must bear the result out."""

    def serving(asked):
        return choose[asked.backend] if isinstance(choose, dict) else choose

    def sample(asked):
        rng = np.random.default_rng(asked.seed)
        answer = serving(asked).answer(asked.prompt, asked.n, rng)
        texts = [LONE_BYTE if rng.random() < lone_bytes else t or "" for t in answer.texts]
        return texts, answer.prompt_tokens

    mock = MockHost(sample=sample, top=lambda a: serving(a).logprobs(a.prompt), **quirks)
    fingerprint = Fingerprint.of("audit", invented.audit_tables(1, "mine"))
    with in_thread(mock.running()) as url:
        root = url.removesuffix("/v1") if options and "api" in options else url
        result = thatsmine.audit(fingerprint, root, **options or {})
    assert result.draws == mock.served
    assert thatsmine.verify(result.record.folder) == result
    return result


def says(result, words):
    return any(words in text for text in (result.reason, *result.findings, *result.caveats))


HARMLESS = {
    "copied choices": {"copied_share": 1.0},
    "n ignored": {"ignores_n": True},
    "n refused": {"most_n": 1},
    "a generator that restarts, and seeds honoured": {"restarts_every": 1},
    "a cache on the whole body": {"cache": "body"},
    "a lone byte that gives HTTP 500": {"lone_bytes": 0.1, "lone_byte": "error"},
    "a lone byte that shows as U+FFFD": {"lone_bytes": 0.1},
    "stripped spaces": {"strips": True},
    "at least 16 tokens": {"least_limit": 16},
    "a limit that is ignored": {
        "ignored_limits": ("max_tokens", "max_completion_tokens"),
    },
    "unknown fields refused": {"refused_fields": ("seed", "n")},
    "thinking that can be switched off": {
        "reasoning": "reasoning_content",
        "stopped_by": ("chat_template_kwargs",),
    },
    "30% of requests failing": {"failing_share": 0.3},
    "usage hidden": {"hides_usage": True},
    "a generator that restarts": {"restarts_every": 200, "ignores_seed": True},
    "a cache on the prompt": {"cache": "prompt"},
}


@pytest.mark.parametrize("fault", HARMLESS)
def test_a_fault_that_can_be_worked_around_changes_no_verdict(fault):
    assert audit(COPY, **HARMLESS[fault]).verdict == "match"
    assert audit(SIBLING, **HARMLESS[fault]).verdict == "different"


@pytest.mark.parametrize("api", [api for api, kind in PROMPT_KINDS.items() if kind == "chat"])
def test_every_chat_api_carries_the_whole_conversation(api):
    """The hosts know only whole conversations, and the mock checks their roles."""
    assert audit(COPY, {"api": api}).verdict == "match"


@pytest.mark.parametrize("shown_in", ["reasoning_content", "reasoning", "hidden"])
def test_reasoning_that_cannot_be_stopped_ends_the_audit_at_once(shown_in):
    result = audit(COPY, reasoning=shown_in)
    assert result.verdict == "inconclusive" and result.draws <= 64
    assert "reasoning" in result.next_step


@pytest.mark.parametrize("field", ["model", "provider"])
def test_traffic_that_is_split_by_name_gets_a_result_for_each(field):
    result = audit({"A": COPY, "B": SIBLING}, backends={"A": 0.5, "B": 0.5}, backend_field=field)
    assert {name: own.verdict for name, own in result.backends.items()} == {
        "A": "match",
        "B": "different",
    }
    assert result.verdict == "related" and not result.biases
    assert "B: different" in str(result)


def test_back_ends_that_agree_get_their_common_verdict():
    shares = {"A": 0.7, "B": 0.3}
    assert audit(COPY, backends=shares).verdict == "match"
    assert audit(SIBLING, backends=shares).verdict == "different"
    pinned = audit({"A": COPY, "B": SIBLING}, {"provider": "B"}, backends=shares)
    assert pinned.verdict == "different"


@pytest.mark.parametrize(("host", "verdict"), [(COPY, "match"), (SIBLING, "different")])
def test_logprobs_decide_in_ten_requests_and_say_so(host, verdict):
    result = audit(host, {"logprobs": True})
    assert (result.verdict, result.error_rate) == (verdict, None)
    assert result.requests <= 10 and says(result, "could forge")
