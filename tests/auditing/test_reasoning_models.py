"""Models that would think first."""

import json

import gguf
import pytest

import thatsmine
from model import tiny
from support.runs import entries, quick_audit, serving, tiny_model
from support.servers import llama_server
from thatsmine.draws import PREFILL
from thatsmine.model import Rendering
from thatsmine.paper import Owner
from thatsmine.probes.renderings import effective

# As in DeepSeek-R1: past thoughts are dropped, and each reply opens a new one.
ALWAYS_THINKS = (
    "{% for m in messages %}[{{ m.role }}]"
    "{% set content = m.content %}"
    "{% if '</think>' in content %}{% set content = content.split('</think>')[-1] %}{% endif %}"
    "{{ content }}{% endfor %}{% if add_generation_prompt %}[assistant]<think>\n{% endif %}"
)
CAN_STOP = "{{ messages[-1].content }}[bot]{% if not enable_thinking %}<think></think>{% endif %}"


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("thinker") / "m.gguf"
    return tiny_model(path, 1, template=ALWAYS_THINKS, window=70)  # past the empty thoughts


@pytest.fixture(scope="module")
def fingerprint(weights):
    return thatsmine.enroll(weights, threads=1, seed=1, **quick_audit())


def test_a_prefilled_copy_runs_our_very_prompt_and_matches(weights, fingerprint):
    with llama_server(weights) as url:
        result = thatsmine.audit(fingerprint, url, measure_draws=0, max_draws=3000)
    assert result.verdict == "match"
    assert "begun with an empty thought" in result.findings[0]
    assert not any("prompts" in finding for finding in result.findings)
    assert thatsmine.verify(result.record.folder).verdict == "match"


def test_a_session_tells_its_transport_of_the_prefill(fingerprint):
    with thatsmine.start_audit(fingerprint, record=False) as session:
        assert (session.prefill, session.thinking_off) == (PREFILL, False)


@pytest.mark.parametrize("template", [CAN_STOP, ALWAYS_THINKS], ids=["switch", "prefill"])
def test_the_papers_methods_and_the_simulator_run_one_prompt(tmp_path, template):
    weights = tiny_model(tmp_path / "m.gguf", 1, template=template)
    with serving(weights) as url:
        thatsmine.audit(weights, url, method="est", max_draws=300, threads=1, out=tmp_path / "r")
    exchange = next(entry for kind, entry in entries(tmp_path / "r") if kind == "exchange")
    context = json.loads(exchange["request"])["messages"][0]["content"]
    with thatsmine.Model(weights, threads=1) as model:
        counted = len(Owner(model).prompt_tokens(context))
        assert exchange["prompt_tokens"] == counted > len(model.prompt(context, "chat"))


@pytest.mark.parametrize(("likeliest", "prefill"), [(-1, PREFILL), (-2, "")])
def test_a_model_that_opens_a_thought_by_itself_is_prefilled(tmp_path, likeliest, prefill):
    def favour(tensors):
        tensors["output.weight"] = 0 * tensors["token_embd.weight"]
        tensors["output.weight"][likeliest, 0] = 1
        tensors["token_embd.weight"][:, 0] = 100

    tokens = [*tiny.TOKENS, ("<think>", gguf.TokenType.USER_DEFINED)]
    weights = tiny.write_model(tmp_path / "m.gguf", tokens=tokens, change_tensors=favour)
    with thatsmine.Model(weights, threads=1) as model:
        assert effective(model, "chat", Rendering()).prefill == prefill
