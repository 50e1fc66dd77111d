"""Models that would think first, on a real llama-server."""

import pytest

import thatsmine
from support.runs import QUICK, tiny_model
from support.servers import llama_server
from thatsmine.draws import PREFILL

# As in DeepSeek-R1: past thoughts are dropped, and each reply opens a new one.
ALWAYS_THINKS = (
    "{% for m in messages %}[{{ m.role }}]"
    "{% set content = m.content %}"
    "{% if '</think>' in content %}{% set content = content.split('</think>')[-1] %}{% endif %}"
    "{{ content }}{% endfor %}{% if add_generation_prompt %}[assistant]<think>\n{% endif %}"
)


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("thinker") / "m.gguf", 1, template=ALWAYS_THINKS)


@pytest.fixture(scope="module")
def fingerprint(weights):
    return thatsmine.enroll(weights, threads=1, seed=1, **QUICK)


def test_a_prefilled_copy_runs_our_very_prompt_and_matches(weights, fingerprint):
    with llama_server(weights) as url:
        result = thatsmine.audit(fingerprint, url, measure_draws=0, max_draws=3000)
    assert result.verdict == "match"
    assert "begun with an empty thought" in result.findings[0]
    assert not any("prompts" in finding for finding in result.findings)
    assert thatsmine.verify(result.record.folder).verdict == "match"


def test_a_server_that_adds_no_thought_of_its_own_is_known_by_its_count(fingerprint):
    gaps = fingerprint.tables[0].variant_tokens
    assert gaps["no thought before the prefill"] == -len("<think></think>")


def test_a_session_tells_its_transport_of_the_prefill(fingerprint):
    with thatsmine.start_audit(fingerprint, record=False) as session:
        assert (session.prefill, session.thinking_off) == (PREFILL, False)
