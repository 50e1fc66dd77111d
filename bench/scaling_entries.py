"""The library calls that bench/scaling.py times: `python scaling_entries.py NAME PATH SIZE...`."""

import asyncio
import itertools
import random
import string
import sys
from pathlib import Path

import gguf
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import thatsmine
from model import tiny

COLUMNS = 64


def write(path, size, seed):
    """Models of different seeds have unrelated output layers."""
    letters = (itertools.product(string.ascii_lowercase, repeat=n) for n in itertools.count(1))
    words = ("".join(word) for word in itertools.chain.from_iterable(letters))
    known = {text for text, _ in tiny.TOKENS}
    added = ((word, gguf.TokenType.NORMAL) for word in words if word not in known)
    tokens = list(itertools.islice(itertools.chain(tiny.TOKENS, added), size))

    def own_output(tensors):
        output = np.random.default_rng(seed).normal(0, 0.4, (size, tiny.WIDTH))
        output[: len(tiny.TOKENS)] = 0  # so that replies are seldom stray bytes
        tensors["output.weight"] = output

    tiny.write_model(path, tokens=tokens, change_tensors=own_output)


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


def undecided_session(path, draws):
    """A host that ignores its prompt can be neither matched nor refuted, so every draw is spent."""
    from thatsmine.fingerprint.file import load

    rng, fingerprint = random.Random(0), load(Path(path))
    texts = [text for text in fingerprint.tables[0].shown if text][:COLUMNS]
    with thatsmine.start_audit(fingerprint, max_draws=draws) as session:
        while asks := session.next_round():
            session.feed([thatsmine.Answer(tuple(rng.choices(texts, k=a.count))) for a in asks])
        result = session.result()
    assert result.draws == draws, result.reason


if __name__ == "__main__":
    name, path, *sizes = sys.argv[1:]
    globals()[name](path, *map(int, sizes))
