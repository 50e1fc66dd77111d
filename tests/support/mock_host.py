"""An OpenAI-compatible host with no model behind it, for faults that real servers lack."""

import asyncio
import inspect
import random
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from thatsmine.suspect import Endpoint

WORDS = ("red", " blue", "green", "7")


def completion(texts, **usage):
    """A reply that reads the same on the chat and completions routes."""
    choices = [
        {"index": index, "text": text, "message": {"content": text}}
        for index, text in enumerate(texts)
    ]
    return {"choices": choices, "usage": usage}


def error(status, message="no", headers=None):
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)


class MockHost:
    """Serves /v1. `reply(body)` may return a response, a JSON value, or None for fair draws.

    `intercept(request)` sees every request first, and may return a response too. Either may be
    a coroutine function.
    """

    def __init__(self, reply=None, *, intercept=None, models=("mock",)):
        self.reply, self.intercept, self.models = reply, intercept, models
        self.random = random.Random(0)
        self.requests = []  # all of them
        self.bodies = []  # of those that had a prompt
        self.served = 0
        self.in_flight = self.most_in_flight = 0

    def sample(self, body):
        return self.random.choices(WORDS, k=body.get("n", 1))

    @asynccontextmanager
    async def running(self):
        async with RawTestServer(self._handle) as server:
            self.origin = f"http://127.0.0.1:{server.port}"
            yield f"{self.origin}/v1"

    def draw(self, *rounds, url="{origin}/v1", **options):
        """Run some rounds of asks, and return the endpoint and all its answers."""

        async def run():
            async with self.running(), Endpoint(self._fill(url), **options) as suspect:
                return suspect, [answer for asks in rounds for answer in await suspect.draw(asks)]

        return asyncio.run(run())

    def _fill(self, url):
        return url.format(origin=self.origin, host=self.origin.removeprefix("http://"))

    async def _handle(self, request):
        self.requests.append(request)
        if (response := await _call(self.intercept, request)) is not None:
            return response
        if request.path == "/v1/models" and self.models is not None:
            return web.json_response({"data": [{"id": name} for name in self.models]})
        if request.path not in ("/v1/chat/completions", "/v1/completions"):
            return error(404, "Not Found")
        body = await request.json()
        if not (body.get("messages") or body.get("prompt")):
            return error(400, "a prompt is required")

        self.bodies.append(body)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            reply = await _call(self.reply, body)
        finally:
            self.in_flight -= 1
        if isinstance(reply, web.StreamResponse):
            return reply
        reply = completion(self.sample(body)) if reply is None else reply
        self.served += len(reply.get("choices", ()))
        return web.json_response(reply)


async def _call(hook, argument):
    result = hook and hook(argument)
    return await result if inspect.isawaitable(result) else result


def prompt_of(body):
    return body.get("prompt") or body["messages"][0]["content"]
