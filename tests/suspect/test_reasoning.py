"""Models that think before they answer."""

import pytest

from support.mock_host import WORDS, MockHost, completion
from thatsmine.draws import PREFILL, Ask
from thatsmine.suspect.reading import Unusable
from thatsmine.suspect.thinking import LASTING_REASONING

ROUND = [Ask(f"prompt {index:02}", 1) for index in range(60)]
CHAT_APIS = ["chat", "responses", "anthropic", "gemini", "ollama"]


def texts_of(answers):
    return [text for answer in answers for text in answer.texts]


@pytest.mark.parametrize("way", ["limit", "stream"])
@pytest.mark.parametrize(
    ("api", "switch", "wasted"),
    [
        ("chat", "chat_template_kwargs", 1),
        ("chat", "reasoning_effort", 2),
        ("chat", "reasoning", 3),
        ("chat", "prefill", 4),
        ("responses", "reasoning", 2),
        ("anthropic", "thinking", 2),
        ("anthropic", "prefill", 3),
        ("gemini", "thinkingConfig", 1),
        ("ollama", "think", 1),
    ],
)
def test_thinking_is_switched_off_or_prefilled(api, switch, wasted, way):
    host = MockHost(reasoning="reasoning_content", stopped_by=(switch,))
    suspect, answers = host.draw(ROUND[:5], api=api, first_token=way)
    assert len(texts_of(answers)) == 5 and set(texts_of(answers)) <= set(WORDS)
    assert (suspect.draws, suspect.stopped, len(suspect.findings)) == (5 + wasted, None, 1)
    assert suspect.learned.thinking == ("prefilled" if switch == "prefill" else "off")
    if switch == "prefill":
        assert host.bodies[-1]["messages"][-1] == {"role": "assistant", "content": PREFILL}


def test_thinking_off_from_the_start_wastes_nothing():
    host = MockHost(
        reasoning="reasoning",
        stopped_by=("reasoning_effort",),
        refused_fields=("chat_template_kwargs",),
    )
    suspect, _ = host.draw(ROUND[:5], endpoint={"thinking": "off"})
    assert (suspect.draws, suspect.requests, suspect.learned.seeded) == (5, 6, True)


def test_a_host_that_takes_no_switch_and_needs_none():
    host = MockHost(refused_fields=("chat_template_kwargs", "reasoning_effort", "reasoning"))
    suspect, _ = host.draw(ROUND[:5], endpoint={"thinking": "off"})
    assert (suspect.draws, suspect.learned.thinking, suspect.findings) == (5, "default", ())


@pytest.mark.parametrize("api", CHAT_APIS)
def test_reasoning_that_cannot_be_stopped_ends_the_round_at_once(api):
    suspect, answers = MockHost(reasoning="reasoning").draw(ROUND, ROUND, api=api)
    assert (suspect.stopped, suspect.learned.reasons) == ("reasoning", True)
    assert suspect.draws <= 6 and texts_of(answers) == [None]


def test_hidden_reasoning_is_found_and_null_is_never_an_ending():
    suspect, answers = MockHost(reasoning="hidden").draw(ROUND, concurrency=1)
    assert suspect.stopped == "reasoning" and suspect.draws < 25
    assert suspect.unusable == {Unusable.MISSING.value: len(texts_of(answers))}
    suspect, answers = MockHost(reasoning="hidden", stopped_by=("reasoning",)).draw(ROUND)
    assert suspect.learned.thinking == "off" and len(texts_of(answers)) == len(ROUND)
    assert answers[-1].texts[0] in WORDS


def test_one_prompt_with_no_text_is_not_reasoning():
    host = MockHost(sample=lambda asked: (["" if asked.prompt == "a" else "b"] * asked.n, 1))
    suspect, _ = host.draw([Ask("a", 40), *ROUND], concurrency=1)
    assert (suspect.stopped, suspect.learned.thinking) == (None, "default")


def test_the_prompt_never_changes_once_a_text_is_seen():
    host = MockHost(lambda body: completion(["a" if len(host.bodies) == 1 else "<think>"]))
    suspect, answers = host.draw(ROUND, concurrency=1)
    assert texts_of(answers) == ["a"] + [None] * LASTING_REASONING
    assert (suspect.stopped, suspect.learned.thinking) == ("reasoning", "default")


def test_draws_spent_on_reasoning_count_against_the_cap():
    host = MockHost(reasoning="reasoning", stopped_by=("prefill",))
    suspect, answers = host.draw(ROUND, max_draws=20)
    assert (host.served, len(texts_of(answers)), suspect.stopped) == (20, 16, "draws")


def test_a_prefill_from_the_start_wastes_nothing():
    host = MockHost(reasoning="reasoning", stopped_by=("prefill",))
    suspect, _ = host.draw(ROUND[:5], endpoint={"thinking": "prefilled"})
    assert (suspect.draws, suspect.learned.thinking) == (5, "prefilled")


@pytest.mark.parametrize(
    ("shown", "text"),
    [
        (PREFILL + " Hi", " Hi"),
        ("<think></think>" + PREFILL + "\n", "\n"),
        (PREFILL, None),
        (PREFILL + "<think>", None),
        ("<think>Hm</think>Hi", None),
    ],
)
def test_only_empty_thoughts_are_dropped_from_a_text(shown, text):
    _, answers = MockHost(lambda body: completion([shown])).draw(ROUND[:1])
    assert texts_of(answers) == [text]
