"""Audits of real servers under default options, for each file and hidden setting.

    python bench/real_servers.py [--rival] [--runs N] [CASE ...]

A case is SERVER/API/FILE/SETTINGS, such as llama-server/chat/Q4_K_M/typical. The owner is
SmolLM2-135M-Instruct F16. Settings are hidden by a proxy that adds request fields. `ollama` must
be on PATH for its cases; conda-forge has it.
"""

import argparse
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import numpy as np

import thatsmine
from stage import PERSONA, UNHURRIED
from support import models, servers

SEED = 11
SERVERS = {
    "llama-server": servers.llama_server,
    "python": servers.llama_cpp_python_server,
    "ollama": servers.ollama,
}
SETTINGS = ("T0.4", "T1.6", "dense-bias", "banned")
CASES = [
    *(f"llama-server/chat/{file}/defaults" for file in ("Q8_0", "Q4_K_M", "Q2_K")),
    *(f"llama-server/{api}/Q4_K_M/defaults" for api in ("anthropic", "responses")),
    "llama-server/chat/Q8_0/typical",
    *(f"python/chat/{file}/defaults" for file in ("F16", "Q5_K_M", "Q4_0", "Q3_K_M")),
    *(f"python/chat/Q4_K_M/{name}" for name in (*SETTINGS, "persona")),
    "ollama/ollama/Q8_0/defaults",
    "python/chat/360m/defaults",
    "llama-server/chat/135m-base/defaults",
]


def hidden_fields(commonest_first):
    ids, system = list(commonest_first), {"role": "system", "content": PERSONA}
    bias = np.random.default_rng(SEED).normal(0, 1, len(ids)).round(2).tolist()
    return {
        "T0.4": {"temperature": 0.4},
        "T1.6": {"temperature": 1.6},
        "typical": {"typical_p": 0.7},  # llama-cpp-python's server ignores this field
        "dense-bias": {"logit_bias": dict(zip(ids, bias, strict=True))},
        "banned": {"logit_bias": dict.fromkeys(ids[:5], -100)},
        "persona": lambda body: {"messages": [system, *(body.get("messages") or [])]},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--rival", action="store_true", help="name the 360M sibling as one")
    given = parser.parse_args()
    owner, rivals = models.path("135m"), [models.path("360m")] * given.rival
    probes = {"seed": SEED, "search_seconds": UNHURRIED, "rivals": rivals}
    fields = hidden_fields(thatsmine.enroll(owner, **probes).tables[0].token_ids)
    print("| Server | API | File | Settings | Verdicts | Median draws | Seconds each |")
    print("|---|---|---|---|---|---|---|")
    for case in given.cases:
        server, api, file, settings = case.split("/")
        path = models.path(file) if file in models.SOURCES else models.path("135m", file)
        with SERVERS[server](path) as direct:
            hidden = fields.get(settings)
            with servers.proxy(direct, hidden) if hidden else nullcontext(direct) as url:
                began = time.monotonic()
                results = [
                    thatsmine.audit(owner, url, api=api, threads=1, record=False, **probes)
                    for _ in range(given.runs)
                ]
                seconds = (time.monotonic() - began) / given.runs
        verdicts = ", ".join(f"`{result.verdict}`" for result in results)
        draws = median(result.draws for result in results)
        row = server, api, file, settings, verdicts, f"{draws:,.0f}", f"{seconds:.0f}"
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
