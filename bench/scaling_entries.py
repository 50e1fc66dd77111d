"""The library calls that bench/scaling.py times: `python scaling_entries.py NAME PATH SIZE...`."""

import asyncio
import random
import string
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import thatsmine
from support import choosers

COLUMNS = 64


def write(path, size, seed):
    """Models of different seeds have unrelated tastes."""
    fillers = (f"<{number}>" for number in range(size - len(choosers.TOKENS)))
    choosers.tiny_model(path, seed, fillers)


def prompts(count, length):
    """Each digit is one token."""
    rng = random.Random(0)
    return ["".join(rng.choices(string.digits, k=length)) for _ in range(count)]


def logits(path, count, length):
    with thatsmine.Model(path) as model:
        model.logits(prompts(count, length), range(COLUMNS))


def top_logits(path, count, length):
    with thatsmine.Model(path) as model:
        model.top_logits(prompts(count, length), COLUMNS)


def serve(path, count):
    """The client shares the process, and asks for each prompt once."""
    from thatsmine.connection import Connection
    from thatsmine.simulate import server, settings
    from thatsmine.suspect import Endpoint

    async def run():
        async with (
            server.serve(model, settings.LLAMA_SERVER_DEFAULTS) as base_url,
            Endpoint(Connection(base_url=base_url, concurrency=64)) as endpoint,
        ):
            await endpoint.draw([thatsmine.Ask(prompt, 1) for prompt in prompts(count, 20)])

    with thatsmine.Model(path) as model:
        asyncio.run(run())


if __name__ == "__main__":
    name, path, *sizes = sys.argv[1:]
    globals()[name](path, *map(int, sizes))
