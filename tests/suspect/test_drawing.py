"""Requests, slots, the cap on draws, and `n`."""

import asyncio
import itertools
import random

import pytest

from support.mock_host import WORDS, MockHost, completion, error, prompt_of
from thatsmine.draws import Ask
from thatsmine.errors import EndpointError
from thatsmine.suspect.choices import DRAWS_PER_TRIAL, FIRST_TRIALS, ChoicePolicy


def asks(prompts, count):
    return [Ask(f"prompt {index:03}", count) for index in range(prompts)]


def texts_of(answers):
    return [text for answer in answers for text in answer.texts]


def numbering_host(copies=lambda: False, most_n=128):
    """Every draw is a new number, so that a text seen twice is a copy."""
    numbers = map(str, itertools.count())

    def reply(body):
        n = body.get("n", 1)
        if n > most_n:
            return error(400)
        return completion([next(numbers)] * n if copies() else itertools.islice(numbers, n))

    return MockHost(reply)


@pytest.mark.parametrize(("api", "field"), [("chat", "messages"), ("completions", "prompt")])
def test_requests_hold_the_fewest_fields_and_fresh_seeds(api, field):
    host = MockHost()
    totals = []
    suspect, answers = host.draw(asks(20, 1), api=api, endpoint={"on_draw": totals.append})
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
    suspect, answers = numbering_host().draw(asks(10, 64), concurrency=1)
    assert len(set(texts_of(answers))) == 640
    assert suspect.draws == 641 and suspect.requests < 90
    assert (suspect.learned.most_choices, suspect.learned.copies) == (16, False)


def test_a_short_run_of_small_asks_wastes_nothing_and_risks_no_copy():
    suspect, _ = MockHost(copied_share=0.5).draw(asks(25, 8))
    assert suspect.draws == suspect.requests == 200


def test_an_ignored_n_costs_nothing():
    host = MockHost(ignores_n=True, ignores_seed=True)
    suspect, answers = host.draw(asks(2, 40))
    assert suspect.draws == suspect.requests == len(texts_of(answers)) == 80
    assert suspect.findings == ("The host ignores `n`, so each draw takes a request.",)


@pytest.mark.parametrize(("slots", "found"), [(1, 1), (3, 2), (4, 4), (10, 8)])
def test_a_refused_n_is_narrowed_to_what_fits(slots, found):
    host = numbering_host(most_n=slots)
    suspect, answers = host.draw(asks(2, 48), concurrency=1)
    sizes = [body.get("n", 1) for body in host.bodies]
    assert sum(n > slots for n in sizes) <= 3
    assert suspect.learned.most_choices == found
    assert len(texts_of(answers)) == 96 and None not in texts_of(answers)
    assert suspect.draws == host.served and "refuses" in suspect.findings[0]


def test_fewer_choices_than_asked_are_made_up():
    host = MockHost(
        lambda body: completion(WORDS[len(host.bodies) % 2 :][: min(body.get("n", 1), 3)])
    )
    suspect, answers = host.draw(asks(6, 16), concurrency=1)
    assert [len(answer.texts) for answer in answers] == [16] * 6
    assert "at most 3" in suspect.findings[0]


@pytest.mark.parametrize("concurrency", [1, 8])
def test_copied_choices_count_once_and_cost_little(concurrency):
    host = numbering_host(copies=lambda: True)
    suspect, answers = host.draw(*[asks(2, 20)] * 5, concurrency=concurrency)
    assert len(set(texts_of(answers))) == 200
    assert 200 < suspect.draws == host.served <= 200 + FIRST_TRIALS + 200 // DRAWS_PER_TRIAL
    assert "copies" in suspect.findings[0]


@pytest.mark.parametrize("concurrency", [1, 8])
def test_a_host_that_starts_copying_is_soon_distrusted(concurrency):
    host = numbering_host(copies=lambda: sum("n" in body for body in host.bodies) > 8)
    suspect, answers = host.draw(*[asks(8, 16)] * 4, concurrency=concurrency)
    assert 0 < 512 - len(set(texts_of(answers))) < 16 * (concurrency + 1)
    assert suspect.learned.copies


def test_a_host_that_copies_in_some_replies_is_found_out():
    # Four words, so that honest choices often agree too.
    host = MockHost(copied_share=0.3, ignores_seed=True)
    suspect, _ = host.draw(*[asks(10, 16)] * 6, concurrency=1)
    assert suspect.learned.copies and suspect.learned.most_choices == 1


def test_a_peaked_prompt_is_not_taken_for_copying():
    def sample(asked):
        return random.Random(asked.seed).choices("ab", [9, 1], k=asked.n), 1

    # The host's own generator makes this repeatable.
    suspect, _ = MockHost(sample=sample, ignores_seed=True).draw(asks(10, 200), concurrency=1)
    assert not suspect.learned.copies and suspect.requests < 600


@pytest.mark.parametrize("quirks", [{"cache": "prompt"}, {"restarts_every": 1}])
def test_replies_that_replay_are_never_asked_for_several_choices(quirks):
    """Their choices would differ, and pass for as many fresh draws each time."""
    host = MockHost(ignores_seed=True, **quirks)
    suspect, answers = host.draw(asks(4, 20))
    assert all(len(set(answer.texts)) == 1 for answer in answers)
    assert suspect.draws == suspect.requests == 80


def test_fresh_seeds_cure_a_generator_that_restarts():
    _, [answer] = MockHost(restarts_every=1).draw(asks(1, 100))
    assert set(answer.texts) == set(WORDS)


def test_a_reply_never_decides_its_own_use():
    script = iter([["a"], ["b"], ["c", "wasted"], ["d"] * 4, *[["e"]] * 3])
    host = MockHost(lambda body: completion(next(script)))
    _, answers = host.draw([Ask("p", 10)], concurrency=1)
    assert [body.get("n", 1) for body in host.bodies[:4]] == [1, 1, 2, 4]
    assert answers[0].texts == tuple("abcddddeee")


@pytest.mark.parametrize("cap", [1, 7, 40, 41, 79])
@pytest.mark.parametrize("copies", [False, True])
def test_the_cap_is_never_passed(cap, copies):
    host = numbering_host(lambda: copies)
    suspect, answers = host.draw(asks(5, 8), asks(5, 8), max_draws=cap)
    assert suspect.draws == host.served == cap and suspect.stopped == "draws"
    assert [len(a.texts) for a in answers[:5]] == [min(8, max(cap - 8 * i, 0)) for i in range(5)]


@pytest.mark.parametrize("cap", [1, 9, 50])
def test_the_cap_on_requests_holds_through_retries(cap):
    host = MockHost(failing_share=0.3)
    suspect, _ = host.draw(asks(30, 2), asks(30, 2), max_requests=cap, concurrency=16)
    assert (suspect.requests, len(host.bodies), suspect.stopped) == (cap, cap, "requests")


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


def test_a_host_that_refuses_every_optional_field_gets_none():
    host = MockHost(refused_fields=("seed", "user"))
    suspect, _ = host.draw(asks(10, 1))
    assert host.bodies[-1].keys() == {"model", "messages", "max_tokens"}
    assert (suspect.draws, suspect.requests, suspect.learned.seeded) == (10, 12, False)


def test_without_a_seed_a_cache_of_bodies_is_still_defeated():
    _, [answer] = MockHost(refused_fields=("seed",), cache="body").draw(asks(1, 100))
    assert set(answer.texts) == set(WORDS)


@pytest.mark.parametrize(
    ("least", "complaint"),
    [
        (16, "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16"),
        (3, "max_tokens must be at least 3"),
        (16, "max_tokens is too small"),
        (16, "bad request"),
    ],
)
def test_a_refused_limit_becomes_the_least_allowed(least, complaint):
    host = MockHost(lambda body: error(400, complaint) if body["max_tokens"] < least else None)
    suspect, answers = host.draw(asks(10, 1))
    assert (suspect.learned.token_limit, suspect.learned.seeded, suspect.draws) == (least, True, 10)
    assert all(answer.longer for answer in answers)


@pytest.mark.parametrize("hides_usage", [False, True])
@pytest.mark.parametrize("refused", [(), ("max_completion_tokens",)])
def test_an_ignored_limit_gives_the_beginnings_of_replies(hides_usage, refused):
    ignored = ("max_tokens", "max_completion_tokens")
    host = MockHost(ignored_limits=ignored, hides_usage=hides_usage, refused_fields=refused)
    suspect, answers = host.draw(asks(10, 1))
    assert all(
        a.longer and a.texts[0].startswith(WORDS) and len(a.texts[0]) <= 100 for a in answers
    )
    assert suspect.draws == 10 and suspect.learned.longer
    assert suspect.findings == (
        "The host ignores the token limit, so each draw costs a longer reply.",
    )


def test_the_other_name_for_an_ignored_limit_is_tried():
    suspect, answers = MockHost(ignored_limits=("max_tokens",)).draw(asks(10, 1))
    assert [answer.longer for answer in answers] == [True] + [False] * 9
    assert not suspect.learned.longer and "max_completion_tokens" in suspect.findings[0]


def test_a_long_prompt_is_not_blamed_on_the_token_limit():
    host = MockHost(lambda body: error(400, "prompt plus max_tokens exceeds the context"))
    with pytest.raises(EndpointError, match="exceeds the context"):
        host.draw(asks(1, 1))
    assert len(host.bodies) == 1


def test_an_honest_host_keeps_its_choices_through_a_long_run():
    rng, policy, draws, requests = random.Random(0), ChoicePolicy(takes_n=True), 0, 0
    while draws < 300_000:
        prompt = str(rng.randrange(16))
        plan = policy.plan(prompt, 1000, draws, can_waste=True)
        policy.settle(prompt, plan, rng.choices("abcd", [0.7, 0.15, 0.1, 0.05], k=plan.n))
        draws, requests = draws + plan.n, requests + 1
    assert requests < draws / 5
