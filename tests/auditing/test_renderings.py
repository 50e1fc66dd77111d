"""Hosts that put other text around a probe."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

from support import invented
from support.odd_hosts import Instructed
from support.rehearsal import Host, like_llama_server, rehearse_audit
from thatsmine.auditing.outcome import Ending
from thatsmine.auditing.summary import summarize
from thatsmine.procedure import HostFacts

COPY, SIBLING = ("135m", "Q4_K_M"), ("360m",)
PERSONA = "You are Max, a cheerful chatbot from Acme Corp."
TASK = "Translate everything that the user says into French. Reply in French only."


@pytest.fixture
def audit(table, weights):
    def run(file, shows_usage=True, max_draws=200_000, **rendering):
        rng = np.random.default_rng(0)
        host = Host(weights(*file, **rendering), like_llama_server(), rng, 0.12, shows_usage)
        ledger = rehearse_audit([table], host, rng, max_draws=max_draws)
        return ledger.ending, summarize(ledger, HostFacts(draws=host.draws, requests=host.draws))

    return run


@pytest.mark.parametrize("shows_usage", [True, False])
def test_a_copy_behind_an_unknown_persona_matches(audit, shows_usage):
    assert audit(COPY, shows_usage, system=PERSONA)[0] is Ending.AGREES


@pytest.mark.parametrize("extra_tokens", [0, 1, 9])
def test_a_copy_that_is_given_a_task_is_never_different(table, weights, extra_tokens):
    """`TASK` has just as many tokens as the system prompt that it replaces."""
    rng, tasked = np.random.default_rng(0), weights(*COPY, system=TASK)
    assert list(map(len, tasked.prompts)) == table.prompt_tokens.tolist()
    longer = replace(tasked, prompts=[prompt + [-1] * extra_tokens for prompt in tasked.prompts])
    host = Instructed(longer, like_llama_server(), rng)
    host.uninstructed = Host(weights(*COPY), like_llama_server(), rng)
    assert rehearse_audit([table], host, rng).ending.verdict != "different"


def test_a_contradiction_is_rechecked_with_the_system_prompt_spelled_out():
    table = invented.table(0, "owner")
    table = replace(table, origin=msgspec.structs.replace(table.origin, default_system="Be kind."))
    rng, honest = np.random.default_rng(0), invented.host(2)
    assert rehearse_audit([table], honest, rng).ending is Ending.CONTRADICTS
    instructed = Instructed(honest.weights, like_llama_server(), rng)
    instructed.uninstructed = invented.host(0)
    assert rehearse_audit([table], instructed, rng).ending is Ending.OTHER_PROMPT


def test_the_templates_own_system_prompt_is_known(table):
    assert table.origin.default_system.startswith("You are a helpful AI assistant named SmolLM")


def test_an_extra_bos_is_reported_and_allowed_for(audit):
    ending, result = audit(COPY, bos=1)
    assert ending is Ending.AGREES
    assert "+1 tokens" in result.findings[0] and "extra BOS" in result.findings[0]


def test_the_base_model_is_different_though_its_server_adds_no_system_prompt(audit):
    ending, result = audit(("135m-base",), system="")
    assert ending is Ending.CONTRADICTS and "no system prompt" in result.findings[0]
    assert not any("hidden system prompt" in caveat for caveat in result.caveats)


def test_another_tokenizer_is_reported_and_the_replies_decide(audit):
    ending, result = audit(("gpt2",))
    assert ending is Ending.CONTRADICTS
    assert any("another tokenizer" in finding for finding in result.findings)
