"""Reading replies, and showing a host's text."""

import json
import math
from contextlib import suppress

import pytest
from aiohttp import web
from hypothesis import example, given, settings
from hypothesis import strategies as st

from support import mock_wire
from support.mock_host import MockHost, completion
from support.mock_wire import Drawn, Usage
from thatsmine.connection import Connection
from thatsmine.draws import Ask
from thatsmine.suspect.dialects import DIALECTS
from thatsmine.suspect.failures import Denied, Failure, Faulted, Garbled, RateLimited
from thatsmine.suspect.reading import Reader, Unusable
from thatsmine.text import printable

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


def read(body, api="chat"):
    return Reader(Connection(base_url="", api=api)).read(body, longer=False)


def outcomes(reply, api="chat"):
    return read(json.dumps(reply), api).outcomes


def chat(**message):
    return {"choices": [{"message": message}]}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (completion([" a", "\n", "é"], completion_tokens=3), [" a", "\n", "é"]),
        (completion([None, "", "a\ufffd"]), [Unusable.MISSING, Unusable.EMPTY, Unusable.BROKEN]),
        (chat(), [Unusable.MISSING]),
        (chat(content="a", reasoning_content=""), ["a"]),
        (chat(content=None, reasoning_content="Okay"), [Unusable.REASONING]),
        (chat(content="a", reasoning="Okay"), [Unusable.REASONING]),
        (completion([""], completion_tokens_details={"reasoning_tokens": 1}), [Unusable.REASONING]),
        (completion(["€"], completion_tokens=3), [Unusable.BROKEN]),
        (chat(content="<think>"), [Unusable.REASONING]),
        ({"choices": [{"message": {"content": ""}, "finish_reason": "stop"}]}, [Unusable.ENDED]),
        ({"choices": [{"message": {}, "finish_reason": "stop"}]}, [Unusable.MISSING]),
        ({"choices": completion(["a", "b"])["choices"][::-1]}, ["a", "b"]),
    ],
)
def test_what_counts_as_a_token(reply, expected):
    assert outcomes(reply) == expected


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ({"error": "oops"}, Faulted),
        ({"error": {"code": 429}}, RateLimited),
        ({"error": {"type": "rate_limit_error", "code": None}}, RateLimited),
        ({"choices": [{"message": {"content": "a"}, "error": {"code": 401}}]}, Denied),
    ],
)
def test_errors_inside_a_success(reply, kind):
    with pytest.raises(kind):
        outcomes(reply)


@pytest.mark.parametrize("api", DIALECTS)
def test_every_api_reports_errors_and_knows_anothers_reply(api):
    with pytest.raises(RateLimited):
        outcomes({"error": {"code": 429}}, api)
    with pytest.raises(Garbled):
        outcomes({"status": "ok"}, api)


def test_tokens_that_show_alike_add_up():
    listed = [{"token": "a", "logprob": math.log(share)} for share in (0.5, 0.25)]
    choice = {"message": {"content": "a"}, "logprobs": {"content": [{"top_logprobs": listed}]}}
    assert read(json.dumps({"choices": [choice]})).logprobs == {"a": pytest.approx(math.log(0.75))}


def test_a_raw_lone_byte_is_one_unusable_draw():
    host = MockHost(lambda body: web.Response(body=b'{"choices": [{"text": "\xe2"}]}'))
    suspect, answers = host.draw([Ask("p", 1)], api="completions")
    assert answers[0].texts == (None,)
    assert (suspect.draws, suspect.unusable) == (1, {Unusable.BROKEN.value: 1})


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("error"), inner),
    max_leaves=3,
)


def good_reply(api):
    asked = mock_wire.read(api, "", {"prompt": "p"})
    return mock_wire.whole(asked, [Drawn(["a"], top={"a": -1.0})], Usage(5, 1), "reasoning")


def with_one_value_changed(value, data):
    if not (value and isinstance(value, dict | list)) or data.draw(st.integers(0, 5)) == 5:
        return data.draw(values)
    key = data.draw(st.sampled_from(list(value if isinstance(value, dict) else range(len(value)))))
    value[key] = with_one_value_changed(value[key], data)
    return value


def assert_reply_or_failure(body):
    text = body.decode(errors="replace")
    for api, dialect in DIALECTS.items():
        with suppress(Failure):
            assert all(isinstance(name, str) for name in dialect.parse_models(text))
        with suppress(Failure):
            reply = read(text, api)
            assert reply.outcomes and all(
                o and isinstance(o, str | Unusable) for o in reply.outcomes
            )
            assert all(map(math.isfinite, (reply.logprobs or {}).values()))


@seeded
@given(st.sampled_from(list(DIALECTS)), st.data())
def test_any_value_anywhere_gives_a_reply_or_a_failure(api, data):
    assert_reply_or_failure(json.dumps(with_one_value_changed(good_reply(api), data)).encode())


@seeded
@given(st.sampled_from(list(DIALECTS)), st.integers(0, 300), st.binary(), st.integers(0, 300))
@example("chat", 0, b'{"error":' + b"[" * 100_000, 300)
@example("chat", 0, b'{"choices": [{"text": "\\udce2", "index": 1' + b"0" * 5000 + b"}]}", 300)
def test_any_bytes_give_a_reply_or_a_failure(api, at, patch, cut):
    good = json.dumps(good_reply(api)).encode()
    assert_reply_or_failure(good[:at] + patch + good[at + cut :])


@seeded
@given(st.text(st.characters()), st.integers(1, 30))
def test_printable_text_is_short_and_inert(text, limit):
    shown = printable(text, limit)
    assert shown.isprintable() and len(shown) <= limit


def test_printable_keeps_what_it_can():
    assert printable("naïve \x1b[2J\n\u202e") == "naïve \\x1b[2J\\n\\u202e"
    assert (printable("abcd", 4), printable("abcde", 4)) == ("abcd", "abc…")
