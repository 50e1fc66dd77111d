"""The demo's cast: an owner, and two hosts with secret settings."""

import random
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from thatsmine.auditing.result import AuditResult
from thatsmine.library.functions import audit_async
from thatsmine.model import Model
from thatsmine.running.progress import Watcher
from thatsmine.simulate.server import serve
from thatsmine.simulate.settings import LLAMA_SERVER_DEFAULTS, Settings

OWNER = "HuggingFaceTB/SmolLM2-135M-Instruct"
SIBLING = "HuggingFaceTB/SmolLM2-360M-Instruct"
QUANTIZATION = "Q4_K_M"
BANNABLE = ("I", "The", "As")


@dataclass(frozen=True, slots=True)
class Revealed:
    result: AuditResult
    settings: Settings
    banned: str


async def audit_secret_host(
    owner: Path, served: Path, watcher: Watcher | None = None, **options: Any
) -> Revealed:
    """Serve `served` on localhost with settings drawn at random, and audit it over HTTP."""
    banned = random.choice(BANNABLE)
    if watcher:  # notices advise on options, and the demo has none
        options["watcher"] = lambda progress: watcher(replace(progress, notice=None))
    with Model(served) as model:
        settings = msgspec.structs.replace(
            LLAMA_SERVER_DEFAULTS,
            temperature=round(random.uniform(0.5, 1.0), 2),
            top_k=random.choice((20, 40, 100)),
            top_p=random.choice((0.9, 0.95, 0.98)),
            repetition_penalty=random.choice((1.0, 1.1)),
            logit_bias=dict.fromkeys(model.vocabulary.ids_showing(banned), -float("inf")),
        )
        async with serve(model, settings, name="mystery-model") as base_url:
            return Revealed(await audit_async(owner, base_url, **options), settings, banned)
