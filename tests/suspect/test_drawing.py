"""Requests, slots, the cap on draws, and `n`."""

import asyncio
import itertools

import pytest

from support.mock_host import WORDS, MockHost, completion, error, prompt_of
from thatsmine.draws import Ask
from thatsmine.errors import EndpointError
from thatsmine.suspect.choices import CREDIT, DRAWS_PER_TRIAL, FIRST_TRIALS


def asks(prompts, count):
    return [Ask(f"prompt {index:03}", count) for index in range(prompts)]


def texts_of(answers):
    return [text for answer in answers for text in answer.texts]


def numbering_host(copies=lambda: False):
    """Every draw is a new number, so that a text seen twice is a copy."""
    numbers = map(str, itertools.count())

    def reply(body):
        n = body.get("n", 1)
        return completion([next(numbers)] * n if copies() else itertools.islice(numbers, n))

    return MockHost(reply)


@pytest.mark.parametrize(("api", "field"), [("chat", "messages"), ("completions", "prompt")])
def test_requests_hold_the_fewest_fields_and_fresh_seeds(api, field):
    host = MockHost()
    totals = []
    suspect, answers = host.draw(asks(20, 1), api=api, on_draw=totals.append)
    assert all(body.keys() == {"model", field, "max_tokens", "seed"} for body in host.bodies)
    assert {(body["model"], body["max_tokens"]) for body in host.bodies} == {("mock", 1)}
    seeds = {body["seed"] for body in host.bodies}
    assert len(seeds) == 20 and all(0 <= seed < 2**31 for seed in seeds)
    assert set(texts_of(answers)) <= set(WORDS)
    assert (suspect.draws, suspect.requests, suspect.findings) == (20, 20, ())
    assert totals == list(range(1, 21))


def test_answers_follow_the_asks_and_not_the_arrivals():
    async def reply(body):
        await asyncio.sleep(host.random.uniform(0, 0.01))
        prompt = prompt_of(body)
        return completion([prompt] * body.get("n", 1), prompt_tokens=len(prompt))

    host = MockHost(reply)
    wanted = [Ask("ccc", 3), Ask("a", 5), Ask("none", 0), Ask("bb", 1), Ask("a", 2)]
    _, answers = host.draw(wanted, [], concurrency=4)
    assert [answer.texts for answer in answers] == [(ask.prompt,) * ask.count for ask in wanted]
    assert [answer.prompt_tokens for answer in answers] == [3, 1, None, 2, 1]
    assert 1 < host.most_in_flight <= 4


def test_a_slow_reply_keeps_its_slot():
    async def reply(body):
        number = len(host.bodies)
        while number == 3 and len(host.bodies) < 6:
            await asyncio.sleep(0.001)
        return completion([str(number)])

    host = MockHost(reply)
    _, answers = host.draw([Ask("p", 2)], [Ask("p", 1)] * 4, concurrency=2)
    assert texts_of(answers).index("3") < texts_of(answers).index("5")


def test_requests_are_sorted_for_the_prompt_cache():
    host = MockHost()
    host.draw([Ask(prompt, 3) for prompt in ("b x", "a y", "b w", "a y", "a x")], concurrency=1)
    sent = [prompt_of(body) for body in host.bodies]
    assert sent == sorted(sent)


def test_an_honoured_n_saves_requests_and_costs_one_draw():
    suspect, answers = numbering_host().draw(asks(10, 16), concurrency=1)
    assert len(set(texts_of(answers))) == 160
    assert (suspect.draws, suspect.requests) == (161, 12)


def test_an_ignored_n_costs_nothing():
    host = MockHost(lambda body: completion(["a"]))
    suspect, answers = host.draw(asks(5, 8))
    assert texts_of(answers) == ["a"] * 40
    assert (suspect.draws, suspect.requests) == (40, 40)
    assert suspect.findings == ("The host ignores `n`, so each draw takes a request.",)


@pytest.mark.parametrize(("slots", "found"), [(1, 1), (3, 2), (4, 4), (10, 8)])
def test_a_refused_n_is_narrowed_to_what_fits(slots, found):
    host = MockHost(lambda body: error(400) if body.get("n", 1) > slots else None)
    suspect, answers = host.draw(asks(6, 16), concurrency=1)
    sizes = [body.get("n", 1) for body in host.bodies]
    assert sum(n > slots for n in sizes) <= 3
    assert max(n for n in sizes if n <= slots) == found
    assert len(texts_of(answers)) == 96 and None not in texts_of(answers)
    assert suspect.draws == host.served and "refuses" in suspect.findings[0]


def test_fewer_choices_than_asked_are_made_up():
    host = MockHost(lambda body: completion(host.sample(body)[:3]))
    suspect, answers = host.draw(asks(6, 16), concurrency=1)
    assert [len(answer.texts) for answer in answers] == [16] * 6
    assert "at most 3" in suspect.findings[0]


@pytest.mark.parametrize("concurrency", [1, 8])
def test_copied_choices_count_once_and_cost_little(concurrency):
    host = numbering_host(copies=lambda: True)
    suspect, answers = host.draw(*[asks(8, 5)] * 5, concurrency=concurrency)
    assert len(set(texts_of(answers))) == 200
    assert 200 < suspect.draws == host.served <= 200 + FIRST_TRIALS + 200 // DRAWS_PER_TRIAL
    assert "copies" in suspect.findings[0]


@pytest.mark.parametrize("concurrency", [1, 8])
def test_a_host_that_starts_copying_is_soon_distrusted(concurrency):
    host = numbering_host(copies=lambda: host.served > 100)
    _, answers = host.draw(*[asks(8, 16)] * 4, concurrency=concurrency)
    assert 0 < 512 - len(set(texts_of(answers))) <= CREDIT


def test_a_reply_never_decides_its_own_use():
    script = iter([["a"], ["b", "wasted"], ["c", "c", "c"]])
    _, answers = MockHost(lambda body: completion(next(script))).draw([Ask("p", 5)], concurrency=1)
    assert answers[0].texts == ("a", "b", "c", "c", "c")


@pytest.mark.parametrize("cap", [0, 1, 7, 40, 41, 79])
@pytest.mark.parametrize("copies", [False, True])
def test_the_cap_is_never_passed(cap, copies):
    host = numbering_host(lambda: copies)
    suspect, answers = host.draw(asks(5, 8), asks(5, 8), max_draws=cap)
    assert suspect.draws == host.served == cap
    assert [len(a.texts) for a in answers[:5]] == [min(8, max(cap - 8 * i, 0)) for i in range(5)]


def test_choices_that_nobody_asked_for_count_against_the_cap():
    host = MockHost(lambda body: completion(["a", "b"]))
    suspect, answers = host.draw(asks(10, 1), max_draws=10, concurrency=1)
    assert suspect.draws == 10 and texts_of(answers) == ["a"] * 5


@pytest.mark.parametrize("refused", [["seed"], ["max_tokens"], ["seed", "max_tokens"]])
def test_refused_fields_are_changed_once(refused):
    complaints = {"seed": "bad request", "max_tokens": "Use 'max_completion_tokens' instead."}
    host = MockHost(
        lambda body: next((error(400, complaints[f]) for f in refused if f in body), None)
    )
    suspect, answers = host.draw(asks(10, 1))
    assert None not in texts_of(answers)
    assert suspect.requests == 10 + len(refused) == 10 + len(suspect.findings)
    last = host.bodies[-1]
    assert ("seed" in last) != ("seed" in refused)
    assert last["max_completion_tokens" if "max_tokens" in refused else "max_tokens"] == 1


def test_a_refused_one_token_limit_is_an_error():
    host = MockHost(lambda body: error(400, "max_output_tokens must be at least 16"))
    with pytest.raises(EndpointError, match=r"at least 16.*refuses a limit of one token"):
        host.draw(asks(10, 4))
    assert len(host.bodies) <= 3  # with a seed, without, and one that was next in line


def test_a_long_prompt_is_not_blamed_on_the_token_limit():
    host = MockHost(lambda body: error(400, "prompt plus max_tokens exceeds the context"))
    with pytest.raises(EndpointError, match="exceeds the context") as raised:
        host.draw(asks(1, 1))
    assert "one token" not in str(raised.value)
