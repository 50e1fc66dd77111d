"""One-token requests through the client of an audit, beside the `openai` SDK and bare aiohttp."""

import asyncio
import random
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec

import aiohttp

from thatsmine.benchmarking.contest import Contest, Contests, Setup, Unmeasurable
from thatsmine.benchmarking.trivial_host import MODEL, trivial_host
from thatsmine.draws import Ask
from thatsmine.library import keywords
from thatsmine.probes.tails import grown
from thatsmine.record.course import Course
from thatsmine.record.recorder import Recorder
from thatsmine.record.transcript import Transcript
from thatsmine.running.by_paper import TranscribedHost
from thatsmine.running.progress import Reporter
from thatsmine.running.setup import new_plan, open_journal

REQUESTS = 2000
IN_FLIGHT = 64

Send = Callable[[str], Awaitable[object]]
Client = Callable[[str], AbstractAsyncContextManager[Send]]


def against_sdk(setup: Setup, rng: random.Random) -> Contests:
    if not find_spec("openai"):
        raise Unmeasurable("the `openai` SDK is not installed; the `bench` extra has it")
    return _against(_sdk, f"openai {version('openai')}", rng)


def against_aiohttp(setup: Setup, rng: random.Random) -> Contests:
    return _against(_bare_aiohttp, f"aiohttp {version('aiohttp')}", rng)


def _against(client: Client, name: str, rng: random.Random) -> Contests:
    def contest(count: int) -> Contest:
        prompts = [grown("", rng, 12) for _ in range(count)]
        return Contest(
            lambda: asyncio.run(_recorded(base_url, prompts, tempfile.mkdtemp(dir=records))),
            lambda: asyncio.run(_fan_out(client, base_url, prompts)),
            f"{count:,} requests, {IN_FLIGHT} in flight, to a trivial local host; {name}",
        )

    with trivial_host() as base_url, tempfile.TemporaryDirectory() as records:
        warm_up = contest(IN_FLIGHT)
        warm_up.ours()
        warm_up.baseline()
        while True:
            yield contest(REQUESTS)


async def _recorded(base_url: str, prompts: list[str], folder: str) -> int:
    """Each prompt is drawn once, so `n` saves nothing."""
    with ExitStack() as stack:
        chosen = {"concurrency": IN_FLIGHT, "out": folder}
        job = keywords.job_of("audit", [MODEL], base_url, chosen, keywords.Audit)
        host = TranscribedHost(job.connection, Reporter())
        async with host.endpoint:
            course = Course(new_plan(job, [MODEL], base_url, MODEL), Transcript())
            host.record_with(Recorder(course, (), open_journal(job, stack)))
            answers = await host.draw([Ask(prompt, 1) for prompt in prompts])
        return sum(bool(answer.texts[0]) for answer in answers)


async def _fan_out(client: Client, base_url: str, prompts: list[str]) -> int:
    waiting = iter(prompts)

    async def work() -> int:
        return sum([bool(await send(prompt)) for prompt in waiting])

    async with client(base_url) as send:
        return sum(await asyncio.gather(*(work() for _ in range(IN_FLIGHT))))


@asynccontextmanager
async def _sdk(base_url: str) -> AsyncIterator[Send]:
    import openai

    async def send(prompt: str) -> object:
        reply = await create(messages=[{"role": "user", "content": prompt}])
        return reply.choices[0].message.content

    direct = openai.DefaultAsyncHttpxClient(trust_env=False)  # no proxy for localhost
    async with openai.AsyncOpenAI(base_url=base_url, api_key="none", http_client=direct) as sdk:
        create = partial(sdk.chat.completions.create, model=MODEL, max_tokens=1)
        yield send


@asynccontextmanager
async def _bare_aiohttp(base_url: str) -> AsyncIterator[Send]:
    async def send(prompt: str) -> object:
        body = {"model": MODEL, "messages": [{"role": "user", "content": prompt}], "max_tokens": 1}
        async with session.post(f"{base_url}/chat/completions", json=body) as response:
            return (await response.json())["choices"][0]["message"]["content"]

    async with aiohttp.ClientSession() as session:
        yield send
