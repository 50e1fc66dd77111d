"""First tokens seen as the first chunk of a stream, or as the beginning of a longer reply."""

import asyncio
import json
from itertools import pairwise

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from support.mock_host import MockHost, completion, error
from thatsmine.draws import Ask
from thatsmine.errors import EndpointError, InputError
from thatsmine.suspect import Endpoint
from thatsmine.suspect.dialects import DIALECTS, Unusable
from thatsmine.suspect.failures import Failure, Faulted, Garbled
from thatsmine.suspect.streams import FirstChunks

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
cuts = st.lists(st.integers(0, 600), max_size=30)
FAULT = b'data: {"error": "oops"}\n\n'


def event(index=0, finish_reason=None, **delta):
    choice = {"index": index, "delta": delta, "finish_reason": finish_reason}
    return b"data: %s\n\n" % json.dumps({"choices": [choice]}, ensure_ascii=False).encode()


def read(stream, choices=1, cuts=()):
    """The outcomes of a stream that arrives in pieces, or the kind of its failure."""
    chunks = FirstChunks(DIALECTS["chat"], choices)
    try:
        any(chunks.feed(stream[start:end]) for start, end in pairwise([0, *sorted(cuts), None]))
        return list(chunks.reply().outcomes)
    except Failure as failure:
        return type(failure)


@pytest.mark.parametrize(
    ("stream", "expected"),
    [
        (event(role="assistant", content="") + event(content=" a") + event(content="b"), [" a"]),
        (b": keep-alive\n\ndata:\n\nevent: chunk\n" + event(content="a"), ["a"]),
        (b"\xef\xbb\xbf" + event(content="a") + event(content="b"), ["a"]),
        (b'data: {"choices":\ndata:[{"delta": {"content": "a"}}]}\n\n', ["a"]),
        (event(content="a") + FAULT, ["a"]),
        (event(content="", finish_reason="stop") + event(content="a"), [Unusable.EMPTY]),
        (event(role="assistant") + b"data: [DONE]\n\n", [Unusable.EMPTY]),
        (event(content="\ufffd") + event(content="a"), [Unusable.BROKEN]),
        (event(reasoning_content="Hm") + event(content="a"), [Unusable.REASONING]),
        (event(role="assistant") + FAULT, Faulted),
        (event(content="a")[:-1], Garbled),
        (json.dumps(completion(["a"])).encode(), Garbled),
    ],
)
def test_what_counts_as_the_first_chunk(stream, expected):
    assert read(stream) == expected


texts = st.text(st.characters(codec="utf-8", exclude_characters="\ufffd"), min_size=1, max_size=3)


@seeded
@given(
    st.lists(st.tuples(st.integers(0, 2), texts), min_size=1, max_size=8),
    st.sampled_from([b"\n", b"\r\n", b"\r"]),
    cuts,
)
def test_any_split_gives_the_first_chunk_of_each_choice(deltas, newline, cuts):
    stream = b"".join(event(index, content=text) for index, text in deltas)
    stream = stream.replace(b'{"choices":', b'{\ndata: "choices":').replace(b"\n", newline)
    firsts = [text for _, text in sorted(dict(reversed(deltas)).items())]
    assert read(stream, 3, cuts) == firsts
    assert read(stream, 3, range(len(stream))) == firsts


PARTS = [b"data:", b"\r", b"\n", b"[DONE]", b"[" * 2000, FAULT, event(), event(1, content="é")]


@seeded
@given(st.lists(st.binary(max_size=8) | st.sampled_from(PARTS)).map(b"".join), cuts)
def test_any_bytes_give_the_same_reply_or_failure_in_any_split(stream, cuts):
    assert read(stream, 2, cuts) == read(stream, 2)


def test_the_client_hangs_up_on_a_stream_that_never_ends():
    async def endless(request):
        if request.method == "POST" and (await request.json()).get("stream"):
            response = web.StreamResponse()
            await response.prepare(request)
            await response.write(event(content="a"))
            await asyncio.Event().wait()

    _, answers = MockHost(intercept=endless).draw([Ask("p", 1)], first_token="stream", timeout=5)
    assert answers[0].texts == ("a",)


def test_an_http_error_is_not_read_as_a_stream():
    host = MockHost(lambda body: error(402, "no credit"))
    with pytest.raises(EndpointError, match="no credit"):
        host.draw([Ask("p", 1)], first_token="stream")


def test_a_longer_reply_is_kept_up_to_its_first_broken_character():
    replies = iter(["Yes, it is", "No \ufffd way", "\ufffd no"])
    host = MockHost(lambda body: completion([next(replies)], completion_tokens=16))
    _, answers = host.draw(*[[Ask("p", 1)]] * 3, first_token="atomic")
    assert [answer.texts[0] for answer in answers] == ["Yes, it is", "No ", None]
    assert {body["max_tokens"] for body in host.bodies} == {16}


def test_an_unknown_way_is_refused():
    with pytest.raises(InputError, match="limit or stream or atomic"):
        Endpoint("http://localhost/v1", first_token="guess")
