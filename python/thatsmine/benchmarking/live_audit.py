"""A whole audit of llama-server, beside the same draws sent one by one in random order."""

import asyncio
import os
import random
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import msgspec

from thatsmine.auditing.ledger import AuditLedger
from thatsmine.benchmarking.contest import Contest, Contests, Setup, Unmeasurable
from thatsmine.benchmarking.serving import LOCALHOST, NotServing, free_port, serving
from thatsmine.connection import Connection
from thatsmine.draws import Ask
from thatsmine.fingerprint.sealing import Fingerprint
from thatsmine.library.functions import audit, enroll
from thatsmine.options import Options
from thatsmine.record.chain import read_lines
from thatsmine.record.journal import RECORD
from thatsmine.suspect import Endpoint
from thatsmine.text import printable
from thatsmine.turns import Prompt

PROBES_SEED = 0  # so that the probes are cached, and are none that a real audit would use


def on_llama_server(setup: Setup, rng: random.Random) -> Contests:
    """Each side gets a new server, so that neither finds the other's prompts cached."""
    program = shutil.which(setup.llama_server or "llama-server")
    if not program:
        raise Unmeasurable("llama-server is not on PATH; name it with --llama-server")
    with _server(program, setup) as base_url:  # known to start before the long search
        api = _api_for(setup)
    fingerprint = enroll(setup.model, seed=PROBES_SEED, api=api, threads=setup.threads)

    def ours(base_url: str, folder: str) -> int:
        return audit(fingerprint, base_url, api=api, out=folder).draws

    def baseline(base_url: str, folder: str) -> int:
        prompts = prompts_drawn(fingerprint, Path(folder))
        rng.shuffle(prompts)
        return asyncio.run(_one_by_one(Connection(base_url=base_url, api=api), prompts))

    while True:
        with (
            tempfile.TemporaryDirectory() as folder,
            _server(program, setup) as base_url,
            _server(program, setup) as other_url,
        ):
            yield Contest(
                partial(ours, base_url, folder),
                partial(baseline, other_url, folder),
                "the server's default slots and prompt cache; ours also plans, records and reports",
            )


def prompts_drawn(fingerprint: Fingerprint, folder: Path) -> list[Prompt]:
    """The prompt of every draw that the record in `folder` asked for."""
    ledger = AuditLedger(fingerprint.tables, Options.alpha)
    lines = (line for line in read_lines(folder / RECORD) if line.kind == "step")
    steps = [msgspec.json.decode(line.content, type=AuditLedger.step_types) for line in lines]
    return [ask.content for step in steps for ask in ledger.asks(step) for _ in range(ask.count)]


async def _one_by_one(connection: Connection, prompts: list[Prompt]) -> int:
    async with Endpoint(connection) as endpoint:
        for prompt in prompts:
            await endpoint.draw([Ask(prompt, 1)])
        return endpoint.draws


def _api_for(setup: Setup) -> str:
    with setup.voice("chat") as (model, _):
        return "chat" if model.has_chat_template else "completions"


@contextmanager
def _server(program: str, setup: Setup) -> Iterator[str]:
    port = free_port()
    command = [program, "--model", setup.model, "--threads", setup.threads, "--ctx-size", 4096]
    # These variables would change its settings, or make it ask for a key.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("LLAMA_")}
    try:
        with serving([*command, "--host", LOCALHOST, "--port", port], port, environment) as url:
            yield url
    except NotServing as error:
        last_words = error.output.strip().rpartition("\n")[2]
        raise Unmeasurable(printable(f"{error}: {last_words}", 400)) from None
