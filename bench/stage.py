"""Probes for an owner and the logits of every host on them, kept in a folder between studies."""

import pickle
from functools import partial

from support import models
from support.rehearsal import Host, weights_on
from thatsmine.enrolling.preparing import Preparation
from thatsmine.enrolling.recipe import Recipe
from thatsmine.model import Model

PERSONA = "You are Max, a cheerful chatbot from Acme Corp."
UNHURRIED = 3600.0  # seconds, so that the probes do not depend on the machine's speed


def _files(owner, *kinds):
    return {kind: ((owner, kind), {}) for kind in kinds}


# For each owner: its API, the copies that hosts serve, and the other models that they serve.
CASTS = {
    "135m": (
        "chat",
        _files("135m", "F16", "Q8_0", "Q5_K_M", "Q4_K_M", "Q4_1", "Q4_0", "Q3_K_M", "Q2_K")
        | {"Q4_K_M with a persona": (("135m", "Q4_K_M"), {"system": PERSONA})},
        {
            "360m": (("360m",), {}),
            "135m-base": (("135m-base",), {"system": ""}),  # as llama-server prompts it
            "gpt2": (("gpt2",), {}),
            "1.7b": (("1.7b",), {}),
            "135m-v1": (("135m-v1",), {}),
        },
    ),
    "360m": (
        "chat",
        _files("360m", "F16", "Q8_0", "Q4_K_M", "Q2_K"),
        {"135m": (("135m",), {}), "1.7b": (("1.7b",), {})},
    ),
    "1.7b": (
        "chat",
        _files("1.7b", "F16", "Q4_K_M", "Q3_K_M", "Q3_K_S", "Q2_K", "Q2_K-from-Q8_0"),
        {name: ((name,), {}) for name in ("360m", "135m", "135m-v1", "gpt2")},
    ),
    "gpt2": (
        "completions",
        _files("gpt2", "F16", "Q8_0", "Q4_K_M", "Q2_K"),
        {"distilgpt2": (("distilgpt2",), {})},
    ),
}


def load_stage(folder, owner_name, seed, *, rival=False, only=None):
    """The tables, and each host's weights by label. With `rival`, the first other model is one."""
    api, copies, others = CASTS[owner_name]
    rivals = [partial(Model, models.path(next(iter(others))))] if rival else []
    folder.mkdir(parents=True, exist_ok=True)
    with Model(models.path(owner_name)) as owner:
        tables = Preparation(owner, Recipe(api, seed=seed, seconds=UNHURRIED), rivals).tables()
        texts, hosts = [text for table in tables for text in table.texts], {}
        for label in only or copies | others:
            file, rendering = (copies | others)[label]
            path = folder / f"{owner_name}-{seed}-{len(tables)}-{label}.pickle"
            hosts[label] = pickle.loads(path.read_bytes()) if path.exists() else None
            if not hosts[label] or hosts[label].texts != texts:
                hosts[label] = weights_on(tables, owner, *file, **rendering)
                path.write_bytes(pickle.dumps(hosts[label]))
    return tables, hosts


def noisy_host(label, weights, settings, rng):
    """With the most arithmetic noise that has been measured between two machines."""
    return Host(weights, settings, rng, 0.03 if label == "F16" else 0.15)
