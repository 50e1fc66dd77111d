"""A host that speaks every API around any sampling function, for faults that real servers lack."""

import asyncio
import inspect
import json
import math
import random
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from support import mock_wire
from support.mock_wire import Drawn, Usage, prompt_of
from thatsmine.connection import Connection
from thatsmine.suspect import Endpoint
from thatsmine.suspect.checking import mismatch

WORDS = ("red", " blue", "green", "7")
LONE_BYTE = "\ufffd"  # what a sampling function gives for a token that is part of a character
UNLIMITED = 40  # tokens in a reply whose limit is ignored


@dataclass(frozen=True, kw_only=True)
class Quirks:
    """How a host departs from its API. Each share is of requests."""

    copied_share: float = 0.0  # in which one draw fills all `n` choices
    ignores_n: bool = False
    most_n: int = 128  # more is refused
    ignores_seed: bool = False
    restarts_every: int = 0  # requests, the generator that serves those with no seed
    cache: str = ""  # replies are replayed for the same "body", or the same "prompt"
    lone_byte: str = "replace"  # or "error", "empty" or "null"
    strips: bool = False
    least_limit: int = 1
    ignored_limits: tuple = ()  # fields, such as "max_tokens"
    continuations: tuple = (" and", "s", ".", "ish")  # one follows the first token at random
    refused_fields: tuple = ()
    hides_usage: bool = False
    reasoning: str = ""  # shown in "reasoning_content" or "reasoning", or "hidden"
    stopped_by: tuple = ()  # what stops it: "prefill", or fields such as "chat_template_kwargs"
    backends: dict = field(default_factory=dict)  # the share of each; see `Asked.backend`
    names_backend: bool = True
    backend_field: str = "provider"  # or "model"
    failing_share: float = 0.0
    failures: tuple = (429, 500, 502, 503, "error in a 200", "not JSON", "hang-up")


def completion(texts, **usage):
    """A reply that reads the same on the chat and completions routes."""
    choices = [
        {"index": index, "text": text, "message": {"content": text}}
        for index, text in enumerate(texts)
    ]
    return {"choices": choices, "usage": usage}


def error(status, message="no", headers=None):
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)


def failure(kind, request):
    """One of `Quirks.failures`, or any status."""
    if kind == "hang-up":
        request.transport.abort()
        return web.Response()
    if kind == "error in a 200":
        return web.json_response({"error": {"code": 502, "message": "upstream"}})
    return web.Response(text="<html>") if kind == "not JSON" else error(kind)


def fair_words(asked):
    return random.Random(asked.seed).choices(WORDS, k=asked.n), len(asked.prompt)


def fair_logprobs(asked):
    return dict.fromkeys(WORDS, -math.log(len(WORDS)))


class MockHost:
    """Any other keyword is one of `Quirks`.

    Args:
        reply: Given a request's body, may return a response or OpenAI's JSON in the host's stead.
        intercept: Sees every request first, and may return a response too.
        sample: Given an `Asked`, returns `asked.n` first tokens and the count of prompt tokens.
            It must draw its randomness from `asked.seed`.
        top: Given an `Asked`, returns log-probabilities by text, the likeliest first.

    All but `top` may be coroutine functions.
    """

    def __init__(
        self, reply=None, *, intercept=None, models=("mock",), sample=fair_words, top=None, **quirks
    ):
        self.reply, self.intercept, self.models = reply, intercept, models
        self.sample, self.top, self.quirks = sample, top, Quirks(**quirks)
        self.random = random.Random(0)
        self.requests = []  # all of them
        self.bodies = []  # of those that had a prompt
        self.exchanges = []  # as the client gave them in `draw`
        self.served = 0
        self.in_flight = self.most_in_flight = 0
        self._cache = {}

    @asynccontextmanager
    async def running(self, ssl=None):
        server = RawTestServer(self._handle)
        await server.start_server(ssl=ssl)
        try:
            self.origin = f"{server.scheme}://127.0.0.1:{server.port}"
            yield f"{self.origin}/v1"
        finally:
            await server.close()

    def draw(self, *rounds, url="{origin}/v1", endpoint=None, **options):
        """Run some rounds of asks, check every exchange, and return the endpoint and its answers.

        `options` are those of `Connection`, and `endpoint` holds those of `Endpoint`.
        """

        async def run():
            async with self.running():
                host = self.origin.removeprefix("http://")
                typed = url.format(origin=self.origin, host=host)
                connection = Connection(base_url=typed, **options)
                keywords = {"on_exchange": self.exchanges.append} | (endpoint or {})
                async with Endpoint(connection, **keywords) as suspect:
                    answers = []
                    for asks in rounds:
                        earlier = len(self.exchanges)
                        answers += await suspect.draw(asks)
                        for new in self.exchanges[earlier:]:
                            assert mismatch(connection.public(), asks[new.ask], new) is None
                    return suspect, answers

        return asyncio.run(run())

    async def _handle(self, request):
        self.requests.append(request)
        if (response := await _call(self.intercept, request)) is not None:
            return response
        if self.models is not None and (listed := mock_wire.listing(request.path, self.models)):
            return web.json_response(listed)
        if not (api := mock_wire.api_of(request.path)):
            return error(404, "Not Found")
        body = await request.json()
        if not prompt_of(body):
            return error(400, "a prompt is required")

        asked = replace(mock_wire.read(api, request.path, body), number=len(self.bodies))
        self.bodies.append(body)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            reply = await _call(self.reply, body)
            if reply is None:
                refusal = self._refusal(request, body, asked)
                return await self._generate(body, asked) if refusal is None else refusal
        finally:
            self.in_flight -= 1
        if isinstance(reply, web.StreamResponse):
            return reply
        self.served += len(reply.get("choices", ()))
        return web.json_response(reply)

    def _refusal(self, request, body, asked):
        quirks = self.quirks
        if self.random.random() < quirks.failing_share:
            return failure(self.random.choice(quirks.failures), request)
        for name in quirks.refused_fields:
            if f'"{name}":' in json.dumps(body):
                return error(400, "Extra inputs are not permitted")
        for name, limit in asked.limits.items():
            if limit < quirks.least_limit:
                return error(400, f"Invalid '{name}': expected a value >= {quirks.least_limit}")
        return error(400, "too many choices") if asked.n > quirks.most_n else None

    async def _generate(self, body, asked):
        quirks = self.quirks
        key = {"body": json.dumps(body), "prompt": asked.prompt}.get(quirks.cache, object())
        asked = self._as_served(body, asked)
        choices, usage = self._cache.get(key) or await self._choices(asked)
        if quirks.cache:
            self._cache[key] = choices, usage
        if quirks.lone_byte == "error" and any(LONE_BYTE in (c.text or "") for c in choices):
            return error(500, "invalid UTF-8")
        self.served += len(choices)
        asked = asked if quirks.names_backend else replace(asked, backend="")
        shown_in = quirks.reasoning or "reasoning"
        if asked.stream:
            return web.Response(body=mock_wire.streamed(asked, choices[0], usage, shown_in))
        return web.json_response(mock_wire.whole(asked, choices, usage, shown_in))

    def _as_served(self, body, asked):
        quirks, seed, backend = self.quirks, asked.seed, ""
        if seed is None or quirks.ignores_seed:
            period = quirks.restarts_every
            seed = asked.number % period if period else self.random.getrandbits(31)
        if quirks.backends:
            pinned = body.get("provider", {}).get("only")
            backend, *_ = pinned or self.random.choices(
                [*quirks.backends], quirks.backends.values()
            )
        n = 1 if quirks.ignores_n else asked.n
        return replace(asked, seed=seed, backend=backend, backend_field=quirks.backend_field, n=n)

    async def _choices(self, asked):
        quirks = self.quirks
        texts, prompt_tokens = await _call(self.sample, asked)
        if self.random.random() < quirks.copied_share:
            texts = [texts[0]] * len(texts)
        heeded = [v for name, v in asked.limits.items() if name not in quirks.ignored_limits]
        length = min(heeded, default=UNLIMITED)
        usage = Usage(None, None) if quirks.hides_usage else Usage(prompt_tokens, length * asked.n)
        stoppers = asked.switches | ({"prefill"} if asked.prefill else set())
        if quirks.reasoning and not stoppers & set(quirks.stopped_by):
            return [Drawn(None, "" if quirks.reasoning == "hidden" else "Okay")] * asked.n, usage
        top = None
        if asked.logprobs and self.top:
            top = dict(list(self.top(asked).items())[: asked.logprobs])
        return [Drawn(self._chunks(text, length), top=top) for text in texts], usage

    def _chunks(self, text, length):
        if text == LONE_BYTE:
            text = {"empty": "", "null": None}.get(self.quirks.lone_byte, text)
        if text is None:
            return None
        later = [self.random.choice(self.quirks.continuations), *[" so"] * length]
        chunks = [text, *later][:length]
        return ["".join(chunks).strip()] if self.quirks.strips else chunks


async def _call(hook, argument):
    result = hook and hook(argument)
    return await result if inspect.isawaitable(result) else result
