"""Reading replies, and showing a host's text."""

import json

import pytest
from aiohttp import web
from hypothesis import example, given, settings
from hypothesis import strategies as st

from support.mock_host import MockHost, completion
from thatsmine.draws import Ask
from thatsmine.suspect.dialects import DIALECTS, Unusable
from thatsmine.suspect.failures import Denied, Failure, Faulted, RateLimited
from thatsmine.text import printable

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


def outcomes(reply):
    return list(DIALECTS["chat"].parse_reply(json.dumps(reply)).outcomes)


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
        (completion(["a", "b c"], completion_tokens=3), [Unusable.TOO_LONG] * 2),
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
        ({"choices": [{"message": {"content": "a"}, "error": {"code": 401}}]}, Denied),
    ],
)
def test_errors_inside_a_success(reply, kind):
    with pytest.raises(kind):
        outcomes(reply)


def test_a_raw_lone_byte_is_one_unusable_draw():
    host = MockHost(lambda body: web.Response(body=b'{"choices": [{"text": "\xe2"}]}'))
    suspect, answers = host.draw([Ask("p", 1)], api="completions")
    assert answers[0].texts == (None,)
    assert (suspect.draws, suspect.unusable) == (1, {Unusable.BROKEN.value: 1})


FIELDS = ["choices", "message", "content", "text", "index", "usage", "error", "code", "data", "id"]
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS), inner),
    max_leaves=8,
)
GOOD = json.dumps(completion(["a", "b"], prompt_tokens=5, completion_tokens=2)).encode()
damaged = st.builds(
    lambda at, patch, cut: GOOD[:at] + patch + GOOD[at + cut :],
    st.integers(0, len(GOOD)),
    st.binary(max_size=3),
    st.integers(0, 3),
)


@seeded
@given(st.binary() | damaged | values.map(lambda value: json.dumps(value).encode()))
@example(b'{"error":' + b"[" * 100_000)
@example(b'{"choices": [{"text": "\\udce2", "index": 1' + b"0" * 5000 + b"}]}")
def test_any_bytes_give_a_reply_or_a_failure(body):
    for dialect in DIALECTS.values():
        for parse in (lambda text, d=dialect: d.parse_reply(text).outcomes, dialect.parse_models):
            try:
                parsed = parse(body.decode(errors="replace"))
            except Failure:
                continue
            assert all(isinstance(item, str | Unusable) for item in parsed)


@seeded
@given(st.text(st.characters()), st.integers(1, 30))
def test_printable_text_is_short_and_inert(text, limit):
    shown = printable(text, limit)
    assert shown.isprintable() and len(shown) <= limit


def test_printable_keeps_what_it_can():
    assert printable("naïve \x1b[2J\n\u202e") == "naïve \\x1b[2J\\n\\u202e"
    assert (printable("abcd", 4), printable("abcde", 4)) == ("abcd", "abc…")
