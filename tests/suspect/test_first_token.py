"""First tokens seen as the first chunk of a stream, or as the beginning of a longer reply."""

import asyncio
import json
from itertools import pairwise

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from support import mock_wire
from support.mock_host import MockHost, completion, error
from support.mock_wire import Drawn, Usage
from thatsmine.connection import Connection
from thatsmine.draws import Ask
from thatsmine.errors import EndpointError
from thatsmine.suspect.dialects import DIALECTS
from thatsmine.suspect.failures import Failure, Faulted, Garbled
from thatsmine.suspect.reading import Reader, Unusable
from thatsmine.suspect.streams import FirstChunk

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)
cuts = st.lists(st.integers(0, 600), max_size=30)
FAULT = b'data: {"error": "oops"}\n\n'


def event(index=0, finish_reason=None, **delta):
    choice = {"index": index, "delta": delta, "finish_reason": finish_reason}
    return b"data: %s\n\n" % json.dumps({"choices": [choice]}, ensure_ascii=False).encode()


def stream_of(api, chunks):
    asked = mock_wire.read(api, "", {"prompt": "p"})
    return mock_wire.streamed(asked, Drawn(chunks), Usage(5, len(chunks)), "reasoning")


def read(stream, cuts=(), api="chat"):
    """The reply in a stream that arrives in pieces, or the kind of its failure.

    As in the client, the pieces decide where to hang up, and what has come by then is read.
    """
    chunks, end = FirstChunk(DIALECTS[api]), 0
    for start, end in pairwise([0, *sorted(cuts), None]):
        if chunks.feed(stream[start:end]):
            break
    reader = Reader(Connection(base_url="", api=api, first_token="stream"))
    try:
        return reader.read(stream[:end].decode(errors="replace"), longer=False)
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
        (event(content="", finish_reason="stop") + event(content="a"), [Unusable.ENDED]),
        (event(role="assistant") + b"data: [DONE]\n\n", [Unusable.MISSING]),
        (event(content="\ufffd") + event(content="a"), [Unusable.BROKEN]),
        (event(reasoning_content="Hm") + event(content="a"), [Unusable.REASONING]),
        (event(role="assistant") + FAULT, Faulted),
        (event(content="a")[:-1], Garbled),
        (json.dumps(completion(["a"])).encode(), Garbled),
    ],
)
def test_what_counts_as_the_first_chunk(stream, expected):
    reply = read(stream)
    assert getattr(reply, "outcomes", reply) == expected


texts = st.text(st.characters(codec="utf-8", exclude_characters="\ufffd"), min_size=1, max_size=3)


@seeded
@given(
    st.sampled_from(list(DIALECTS)),
    st.lists(texts.map("{}.".format), min_size=1, max_size=3),
    st.sampled_from([b"\n", b"\r\n", b"\r"]),
    cuts,
)
def test_any_split_gives_the_first_chunk(api, chunks, newline, cuts):
    stream = stream_of(api, chunks).replace(b"\n", newline)
    reply = read(stream, cuts, api)
    assert reply.outcomes == chunks[:1]
    assert reply.longer if len(chunks) > 1 else reply.prompt_tokens == 5
    assert read(stream, range(len(stream)), api) == reply


PARTS = [b"data:", b"\r", b"\n", b"[DONE]", b"[" * 2000, FAULT, b'{"error": 1}\n']


@seeded
@given(st.sampled_from(list(DIALECTS)), st.data(), cuts)
def test_any_bytes_give_the_same_reply_or_failure_in_any_split(api, data, cuts):
    parts = PARTS + [line + b"\n\n" for line in stream_of(api, ["é", "b"]).splitlines() if line]
    stream = b"".join(data.draw(st.lists(st.binary(max_size=8) | st.sampled_from(parts))))
    assert read(stream, cuts, api) == read(stream, (), api)


def test_the_last_count_of_a_prompt_is_the_one_believed():
    final = b'data: {"delta": {}, "usage": {"input_tokens": 9, "output_tokens": 1}}\n\n'
    assert read(stream_of("anthropic", ["a"]) + final, api="anthropic").prompt_tokens == 9


def test_the_client_hangs_up_on_a_stream_that_never_ends():
    async def endless(request):
        if request.method == "POST" and (await request.json()).get("stream"):
            response = web.StreamResponse()
            await response.prepare(request)
            await response.write(event(content="a") + event(content="b"))
            await asyncio.Event().wait()

    _, answers = MockHost(intercept=endless).draw([Ask("p", 1)], first_token="stream", timeout=5)
    assert answers[0].texts == ("a",) and answers[0].longer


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
