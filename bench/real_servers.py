"""Audits of real servers under default options, for each file and hidden setting.

    python bench/real_servers.py [CASE ...]

A case is SERVER/FILE/SETTINGS, such as llama-server/Q4_K_M/typical. The owner is
SmolLM2-135M-Instruct F16. Settings are hidden by a proxy that adds request fields.
"""

import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import numpy as np

import thatsmine
from support import models, servers
from thatsmine.probes.preparing import Recipe, prepare

SEED = 1
SERVERS = {"llama-server": servers.llama_server, "python": servers.llama_cpp_python_server}
SETTINGS = ("defaults", "T0.4", "T1.6", "dense-bias", "banned")
CASES = [
    *(f"python/{file}/defaults" for file in ("F16", "Q8_0", "Q4_0", "Q2_K")),
    *(f"python/{file}/{name}" for file in ("Q4_K_M", "360m") for name in SETTINGS),
    *(f"llama-server/{file}/typical" for file in ("Q8_0", "360m", "gpt2")),
    "python/135m-base/defaults",
]


def hidden_fields(commonest_first):
    ids = commonest_first.tolist()
    bias = np.random.default_rng(SEED).normal(0, 1, len(ids)).round(2).tolist()
    return {
        "defaults": {},
        "T0.4": {"temperature": 0.4},
        "T1.6": {"temperature": 1.6},
        "typical": {"typical_p": 0.7},  # llama-cpp-python's server ignores this field
        "dense-bias": {"logit_bias": dict(zip(ids, bias, strict=True))},
        "banned": {"logit_bias": dict.fromkeys(ids[:5], -100)},
    }


def main():
    owner = models.path("135m")
    with thatsmine.Model(owner) as model:
        fields = hidden_fields(prepare(model, Recipe(seed=SEED))[0].token_ids)
    print("| Server | File | Settings | Verdict | Draws | Temperature | Seconds |")
    print("|---|---|---|---|---|---|---|")
    for case in sys.argv[1:] or CASES:
        server, file, settings = case.split("/")
        path = models.path(file) if file in models.SOURCES else models.path("135m", file)
        with SERVERS[server](path) as direct, servers.proxy(direct, fields[settings]) as url:
            began = time.monotonic()
            result = thatsmine.audit(owner, url, seed=SEED, threads=1)
            seconds = f"{time.monotonic() - began:.0f}"
        found = result.temperature
        heat = f"{found.estimate:.2f} ({found.low:.2f} to {found.high:.2f})" if found else "-"
        row = server, file, settings, f"`{result.verdict}`", f"{result.draws:,}", heat, seconds
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
