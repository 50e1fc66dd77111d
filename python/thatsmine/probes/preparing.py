"""The owner's computing before an audit: search, tabulate, and keep the result for next time."""

import random
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from thatsmine.errors import InputError
from thatsmine.model import Model
from thatsmine.probes import store
from thatsmine.probes.search import search
from thatsmine.probes.table import ProbeTable
from thatsmine.probes.tabulating import Tabulator

Report = Callable[[str, float], object]
"""Told what is being done, and the share of it that is done."""


@dataclass(frozen=True)
class Recipe:
    """What decides the probes. Without a seed, a secret one is drawn and its probes are reused."""

    api: str = "chat"
    rivals: Sequence[Path] = ()
    requests: Sequence[str] = ()
    seed: int | None = None
    seconds: float | None = None
    fresh: bool = False


def prepare(
    model: Model,
    recipe: Recipe,
    report: Report = lambda doing, share: None,
    open_model: Callable[[Path], Model] = Model,
) -> tuple[ProbeTable, Tabulator]:
    """The table for `model`, and the means to add tokens to it."""
    # A template that prints the date gives other prompts tomorrow.
    sample = model.render("Hello.", recipe.api)
    inputs = model.sha256, recipe.api, sample, list(recipe.requests), recipe.seed, recipe.seconds
    rival_hashes = [_rival_hash(model, path, open_model) for path in recipe.rivals]
    path = store.cache_path(*inputs, rival_hashes)
    stored = None if recipe.fresh else store.load(path)
    if stored:
        probes = stored[0]
    else:
        rng = random.Random(secrets.randbits(128) if recipe.seed is None else recipe.seed)
        searching = partial(report, "Searching for probes")
        probes = search(model, recipe.api, rng, searching, recipe.seconds, recipe.requests)
    measuring = partial(report, "Measuring quantized copies")
    tabulator = Tabulator(model, recipe.api, probes, recipe.rivals, open_model, measuring)
    if stored:
        return stored[1], tabulator
    table = tabulator.table()
    store.save(path, probes, table)
    return table, tabulator


def _rival_hash(model: Model, path: Path, open_model: Callable[[Path], Model]) -> str:
    with open_model(path) as rival:
        if rival.sha256 == model.sha256:
            raise InputError(f"The rival {rival.name} is the audited model itself; leave it out.")
        return rival.sha256
