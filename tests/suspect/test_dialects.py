"""Every API against the mock, streamed and not."""

import math

import pytest

from support.mock_host import WORDS, MockHost, completion, error, fair_logprobs
from thatsmine.draws import Ask
from thatsmine.errors import EndpointError, InputError
from thatsmine.methods import PROMPT_KINDS
from thatsmine.suspect.dialects import DIALECTS

every_api = pytest.mark.parametrize("api", DIALECTS)
both_ways = pytest.mark.parametrize("way", ["limit", "stream"])
ONE = [Ask("p", 1)]
FULL_ROUTES = {
    "chat": ("/v1", "/chat/completions"),
    "completions": ("/v1", "/completions"),
    "responses": ("/v1", "/responses"),
    "anthropic": ("/v1", "/messages"),
    "gemini": ("/v1beta", "/models/mock:generateContent"),
    "llama-server": ("", "/completion"),
    "ollama": ("/api", "/chat"),
    "ollama-raw": ("/api", "/generate"),
}


def test_the_light_table_lists_every_dialect():
    assert PROMPT_KINDS.keys() == DIALECTS.keys()


@every_api
@both_ways
def test_draws_and_usage_come_through(api, way):
    def sample(asked):
        assert (asked.kind, asked.stream) == (PROMPT_KINDS[api], way == "stream")
        assert list(asked.limits.values()) == [1]
        return [f" é{asked.number}{index}" for index in range(asked.n)], len(asked.prompt)

    host = MockHost(sample=sample)
    suspect, answers = host.draw(
        [Ask("four", 12), Ask("seven..", 1)], api=api, first_token=way, concurrency=1
    )
    assert len(set(answers[0].texts)) == 12 and answers[0].texts[0] == " é00"
    assert [(a.prompt_tokens, a.longer) for a in answers] == [(4, False), (7, False)]
    assert suspect.findings == () and suspect.learned.usage
    assert suspect.draws == host.served == sum(exchange.served for exchange in host.exchanges)
    assert suspect.requests == len(host.bodies) == len(host.exchanges)
    assert (suspect.requests < 13) == (DIALECTS[api].takes_n and way == "limit")


@every_api
def test_base_urls_as_people_type_them(api):
    root, route = FULL_ROUTES[api]
    for path in {"", "/", "/v1/", root, root + route}:
        host = MockHost()
        suspect, _ = host.draw(ONE, url="{origin}" + path, api=api)
        assert (suspect.url, suspect.model, suspect.draws) == (host.origin + root, "mock", 1)


@every_api
def test_another_route_says_which_api_to_pass(api):
    other = "chat" if api != "chat" else "completions"
    with pytest.raises(InputError, match=f"pass --api {api}\\.$"):
        MockHost().draw(url="{origin}" + "".join(FULL_ROUTES[api]), api=other)


def test_a_host_that_lists_no_models_still_gets_its_root():
    host = MockHost(models=None)
    suspect, _ = host.draw(ONE, url="{origin}", api="anthropic", served_name="m")
    assert suspect.url == f"{host.origin}/v1"


def test_ollamas_completions_route_is_refused_since_it_is_not_raw():
    host = MockHost(lambda body: completion(["a"]) | {"system_fingerprint": "fp_ollama"})
    assert host.draw(ONE)[0].draws == 1
    with pytest.raises(EndpointError, match="--api ollama-raw"):
        host.draw(ONE, api="completions")


def test_gemini_takes_the_model_from_the_url_and_keeps_the_query():
    host = MockHost(models=["a", "b"])
    url = "{origin}/v1beta/models/c:streamGenerateContent?alt=sse&key=12345678"
    suspect, _ = host.draw(ONE, url=url, api="gemini", first_token="stream")
    assert suspect.model == "c" and host.requests[-1].query_string == "alt=sse&key=12345678"


@every_api
def test_no_two_requests_are_alike_so_a_cache_of_bodies_is_defeated(api):
    host = MockHost(cache="body")
    _, [answer] = host.draw([Ask("p", 40)], api=api)
    assert len(set(answer.texts)) > 1
    assert len({exchange.request for exchange in host.exchanges}) == len(host.exchanges)


@every_api
@both_ways
def test_a_minimum_limit_is_met_at_no_cost_in_draws(api, way):
    host = MockHost(least_limit=16)
    suspect, answers = host.draw([Ask(p, 1) for p in "abc"], api=api, first_token=way)
    assert (suspect.draws, suspect.requests, suspect.learned.token_limit) == (3, 4, 16)
    assert all(a.longer and a.texts[0].startswith(WORDS) for a in answers)
    assert all((a.texts[0] in WORDS) == (way == "stream") for a in answers)
    assert "up to 16" in suspect.findings[0]


@pytest.mark.parametrize("api", [api for api in DIALECTS if api != "anthropic"])
@both_ways
def test_logprobs(api, way):
    top = {"a": -0.5, " b": -1.5, "": -2.0, "\ufffd": -3.0, "c": -9999.0, "d": None}
    options = {"api": api, "first_token": way, "logprobs": True}
    _, [answer] = MockHost(top=lambda asked: top).draw(ONE, **options)
    assert answer.logprobs == {"a": -0.5, " b": -1.5}
    host = MockHost()
    with pytest.raises(
        EndpointError, match=r"without its log-probabilities\. Leave out --logprobs"
    ):
        host.draw([Ask(p, 1) for p in "abc"], **options)
    assert host.served == 1


def test_logprobs_fall_back_to_five():
    refusal = "`top_logprobs` must be <= 5"
    host = MockHost(
        lambda b: error(422, refusal) if b["top_logprobs"] > 5 else None, top=fair_logprobs
    )
    suspect, [answer] = host.draw(ONE, logprobs=True)
    assert math.fsum(map(math.exp, answer.logprobs.values())) == pytest.approx(1)
    assert suspect.requests == 2 and "the 5 likeliest" in suspect.findings[0]
    with pytest.raises(EndpointError, match="without --logprobs"):
        MockHost(refused_fields=("logprobs",)).draw(ONE, logprobs=True)


def test_the_provider_is_named_and_can_be_pinned():
    backends = {"Fast": 0.5, "Cheap": 0.5}

    def sample(asked):
        return [asked.backend] * asked.n, 1

    _, [answer] = MockHost(sample=sample, backends=backends).draw([Ask("p", 30)])
    assert answer.backends == answer.texts and set(answer.backends) == backends.keys()
    host = MockHost(sample=sample, backends=backends)
    _, [answer] = host.draw([Ask("p", 9)], provider="Cheap", body={"provider": {"zdr": True}})
    assert set(answer.backends) == {"Cheap"}
    assert host.bodies[0]["provider"] == {"only": ["Cheap"], "allow_fallbacks": False, "zdr": True}


def test_added_fields_and_headers_join_the_clients_own():
    host = MockHost()
    host.draw(ONE, api="ollama", body={"options": {"num_ctx": 512}}, headers={"X-Team": "a"})
    assert host.bodies[0]["options"].keys() == {"num_predict", "seed", "num_ctx"}
    assert {request.headers["X-Team"] for request in host.requests} == {"a"}
