"""Making a table of a model's logits."""

import random
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from thatsmine.arrays import Floats, Ints
from thatsmine.model.source import Progress
from thatsmine.probes.columns import filled, likeliest_tokens, shown_text
from thatsmine.probes.renderings import default_system
from thatsmine.probes.table import Origin, ProbeTable, Rounding, rounded
from thatsmine.probes.tails import TailedRequest, choose_requests, grown
from thatsmine.probes.voice import Voice, framed

UNMEASURED_NOISE = 0.2  # in nats, of a file whose arithmetic has not been tried in two ways
TAIL_PIECES = (1, 2, 3)
COLUMNS = 512


def origin_of(voice: Voice) -> Origin:
    model = voice.model
    return Origin(
        name=model.name,
        sha256=model.sha256,
        shards=dict(model.shard_hashes),
        file_type=model.file_type,
        rendering=voice.rendering,
        computation=model.computation,
        default_system=default_system(model, voice.api, voice.rendering),
    )


def table_of(
    voice: Voice, probes: Sequence[TailedRequest], ids: Ints, logits: Floats, noise: float
) -> ProbeTable:
    """From `logits` on the tokens `ids`, with NaN for any that the source did not know."""
    order = np.argsort(-softmax(filled(logits), axis=1).sum(axis=0), kind="stable")
    ids, logits = ids[order], logits[:, order]
    prompts = voice.prompts([probe.text for probe in probes])
    return ProbeTable(
        origin=origin_of(voice),
        api=voice.api,
        rounding=Rounding(noise),
        shown=tuple(shown_text(voice.model, token) for token in ids),
        token_ids=tuple(ids.tolist()),
        texts=tuple(framed(probe.text, voice.api) for probe in probes),
        families=np.array([probe.family for probe in probes]),
        prompt_tokens=np.array([len(tokens) for tokens in prompts]),
        in_prompt=np.isnan(logits) | [np.isin(ids, tokens) for tokens in prompts],
        owner=rounded(filled(logits)),
    )


def settings_table(
    voice: Voice, rng: random.Random, own_requests: Sequence[str], progress: Progress
) -> ProbeTable:
    """Everyday requests share their first tokens, so a temperature can be told from a bias."""
    requests = choose_requests(rng, own_requests)
    probes = [
        TailedRequest(family, request, grown("", rng, pieces))
        for family, request in enumerate(requests)
        for pieces in TAIL_PIECES
    ]
    ids = likeliest_tokens(voice.model, voice.prompts(requests), COLUMNS)
    logits = voice.logits([probe.text for probe in probes], ids, progress)
    return table_of(voice, probes, ids, logits, UNMEASURED_NOISE)
