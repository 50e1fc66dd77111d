"""The tables of a line-up: one for each file, whose `rounding` is only its arithmetic noise."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import softmax

from thatsmine.arrays import Floats
from thatsmine.enrolling import store
from thatsmine.enrolling.recipe import OpenModel, Recipe, Report, served_voice
from thatsmine.errors import InputError
from thatsmine.fingerprint.sealing import Fingerprint
from thatsmine.offsets import on_cycles, roughly_without_offsets
from thatsmine.probes.columns import filled
from thatsmine.probes.lineup_search import search_lineup
from thatsmine.probes.renderings import SAMPLE, another_day
from thatsmine.probes.table import ProbeTable, Rounding
from thatsmine.probes.tabulating import UNMEASURED_NOISE, table_of
from thatsmine.probes.tails import TailedRequest
from thatsmine.probes.voice import OpenVoice, Voice

MOST_FILES = 16
LEAST_NOISE = 0.1  # in nats. Our own F16 arithmetic is nearly exact, but a host's may be bf16.
HEADROOM = 1.1  # over the noise that is measured here
LIKELY = 0.04  # noise is measured on the tokens that have at least this probability


def prepare_lineup(
    models: Sequence[OpenModel], recipe: Recipe, report: Report = lambda doing, share: None
) -> Fingerprint:
    """Search and tabulate, or reuse the tables of an earlier run."""
    if not 1 <= len(models) <= MOST_FILES:
        raise InputError(f"The line-up has {len(models)} files; name 1 to {MOST_FILES}.")
    voices: list[OpenVoice] = [
        partial(served_voice, model, recipe.api, recipe.rendering) for model in models
    ]
    choices = ["line-up", recipe.api, list(recipe.requests), recipe.seed, recipe.seconds]
    path = store.cache_path(_identities(voices), choices)
    if not recipe.fresh and (stored := store.load(path)):
        return stored
    rng = recipe.generator()
    searching = partial(report, "Searching for probes")
    searching(0)
    probes, pieces = search_lineup(voices, rng, searching, recipe.seconds, recipe.requests)
    tables: list[ProbeTable] = []
    for open_voice in voices:
        report("Measuring arithmetic noise", len(tables) / len(voices))
        with open_voice() as voice:
            tables.append(_tabulated(voice, probes, pieces))
    fingerprint = Fingerprint.of("identify", tables)
    if recipe.cached:
        store.save(path, fingerprint)
    return fingerprint


def as_candidate(table: ProbeTable) -> ProbeTable:
    """An audit's table of the owner's model, for a line-up: only that very file is within it."""
    exact = re.fullmatch(r"B?F(16|32)", table.origin.file_type)
    # A template that prints the date moves the logits too, on any day but that of the search.
    noise = LEAST_NOISE if exact and not table.origin.rendering.date else UNMEASURED_NOISE
    return replace(table, rounding=Rounding(noise))


def _identities(voices: Sequence[OpenVoice]) -> list[object]:
    names: dict[str, str] = {}
    identities: list[object] = []
    for open_voice in voices:
        with open_voice() as voice:
            model = voice.model
            if model.sha256 in names:
                raise InputError(
                    f"{names[model.sha256]} and {model.name} are the same file; leave one out."
                )
            if model.name in names.values():
                raise InputError(f"Two of the files are named {model.name}; rename one.")
            names[model.sha256] = model.name
            identities.append([model.name, model.sha256, voice.rendering, voice.prompts([SAMPLE])])
    return identities


def _tabulated(
    voice: Voice, probes: Sequence[TailedRequest], pieces: Sequence[bytes]
) -> ProbeTable:
    """The probes are run afresh, since the search favoured its own rounding errors.

    They run once together and once one at a time. llama.cpp takes other kernels for the two, and
    they differ about as much as two builds do.
    """
    model, texts = voice.model, [probe.text for probe in probes]
    ids = voice.ids_of(pieces)
    ids = ids[ids >= 0]
    together = filled(voice.logits(texts, ids))
    # A host's date is seldom ours, and no token count would show it.
    later = replace(
        voice, rendering=another_day(model, voice.api, voice.rendering) or voice.rendering
    )
    apart = filled(np.concatenate([later.logits([text], ids) for text in texts]))
    noise = max(HEADROOM * _noise_between(together, apart), LEAST_NOISE)

    return table_of(voice, probes, ids, (together + apart) / 2, noise)


def _noise_between(one: Floats, other: Floats) -> float:
    """The RMS difference in one likely token's logit that no bias explains."""
    probes, columns = np.nonzero(softmax((one + other) / 2, axis=1) > LIKELY)
    kept = on_cycles(probes, columns)
    probes, columns = probes[kept], columns[kept]
    freedom = len(probes) - len(set(probes)) - len(set(columns)) + 1
    if freedom < 10:
        return UNMEASURED_NOISE
    left = roughly_without_offsets(probes, columns, (one - other)[probes, columns].astype(float))
    return float(np.sqrt(left @ left / freedom))
