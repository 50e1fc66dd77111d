"""Requests a second through the client, beside bare aiohttp and the `openai` SDK.

Run `pytest bench/test_client.py`. The SDK is skipped unless it is installed.
"""

import asyncio
import multiprocessing
import socket

import aiohttp
import pytest
from aiohttp import web

from thatsmine.connection import Connection
from thatsmine.draws import Ask
from thatsmine.suspect import Endpoint

REQUESTS = 2000
IN_FLIGHT = 64
REPLY = b'{"data": [{"id": "m"}], "choices": [{"index": 0, "message": {"content": "a"}}]}'


def serve(listener):
    async def reply(request):
        await request.read()
        return web.Response(body=REPLY, content_type="application/json")

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", reply)
    web.run_app(app, sock=listener, print=None, access_log=None)


@pytest.fixture(scope="module")
def base_url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = multiprocessing.Process(target=serve, args=(listener,))
        server.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        server.terminate()
        server.join()


async def through_endpoint(base_url, prompts):
    connection, exchanges = Connection(base_url=base_url, concurrency=IN_FLIGHT), []
    async with Endpoint(connection, on_exchange=exchanges.append) as suspect:
        answers = await suspect.draw([Ask(prompt, 1) for prompt in prompts])
    return [answer.texts[0] for answer in answers]


async def through_bare_aiohttp(base_url, prompts):
    waiting, texts = iter(prompts), []

    async def work(session):
        for prompt in waiting:
            messages = [{"role": "user", "content": prompt}]
            body = {"model": "m", "messages": messages, "max_tokens": 1}
            async with session.post(f"{base_url}/chat/completions", json=body) as response:
                texts.append((await response.json())["choices"][0]["message"]["content"])

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(work(session) for _ in range(IN_FLIGHT)))
    return texts


async def through_openai_sdk(base_url, prompts):
    waiting, texts = iter(prompts), []

    async def work(client):
        for prompt in waiting:
            messages = [{"role": "user", "content": prompt}]
            reply = await client.chat.completions.create(model="m", messages=messages, max_tokens=1)
            texts.append(reply.choices[0].message.content)

    openai = pytest.importorskip("openai")
    async with openai.AsyncOpenAI(base_url=base_url, api_key="none") as client:
        await asyncio.gather(*(work(client) for _ in range(IN_FLIGHT)))
    return texts


@pytest.mark.benchmark(group=f"{REQUESTS} requests, {IN_FLIGHT} in flight")
@pytest.mark.parametrize("client", [through_endpoint, through_bare_aiohttp, through_openai_sdk])
def test_requests(benchmark, base_url, client):
    prompts = [f"prompt {index}" for index in range(REQUESTS)]
    assert benchmark(lambda: asyncio.run(client(base_url, prompts))) == ["a"] * REQUESTS
