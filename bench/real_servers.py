"""Audits of real servers under default options, for each file and hidden setting.

    PYTHONPATH=tests python bench/real_servers.py FOLDER [--runs N] [CASE ...]

A case is SERVER/API/FILE/SETTINGS, such as llama-server/chat/Q4_K_M/typical. The owner is
SmolLM2-135M-Instruct F16, with the probes that bench/stage.py keeps in FOLDER. Settings are hidden
by a proxy that adds request fields. `ollama` must be on PATH for its cases; conda-forge has it.
"""

import argparse
import time
from contextlib import nullcontext
from statistics import median

import thatsmine
from stage import Stage
from support import models, servers
from support.disguises import TRANSLATOR

SEED = 2
SERVERS = {
    "llama-server": servers.llama_server,
    "python": servers.llama_cpp_python_server,
    "ollama": servers.ollama,
}
SYSTEM = {"role": "system", "content": TRANSLATOR}
HIDDEN = {
    "T1.6": {"temperature": 1.6},
    "penalty": {"repeat_penalty": 1.4},
    "XTC": {"xtc_probability": 0.5},  # only llama-server takes this
    "translator": lambda body: {"messages": [SYSTEM, *(body.get("messages") or [])]},
}
CASES = [
    *(f"llama-server/{api}/Q4_K_M/defaults" for api in ("chat", "anthropic", "responses")),
    "llama-server/chat/Q4_K_M/XTC",
    *(f"python/chat/Q4_K_M/{name}" for name in ("defaults", "T1.6", "penalty", "translator")),
    *(f"ollama/{api}/Q8_0/defaults" for api in ("ollama", "chat")),
    *(f"{server}/chat/360m/defaults" for server in SERVERS),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--runs", type=int, default=1)
    given = parser.parse_args()
    fingerprint = Stage(given.folder, "135m", SEED).folder / "owner.fingerprint"
    print("| Server | API | File | Settings | Verdicts | Share kept | Draws | Seconds |")
    print("|---|---|---|---|---|---|---|---|")
    for case in given.cases:
        server, api, file, settings = case.split("/")
        path = models.path(file) if file in models.SOURCES else models.path("135m", file)
        with SERVERS[server](path) as direct:
            hidden = HIDDEN.get(settings)
            with servers.proxy(direct, hidden) if hidden else nullcontext(direct) as url:
                began = time.monotonic()
                results = [
                    thatsmine.audit(fingerprint, url, api=api, measure_draws=0, record=False)
                    for _ in range(given.runs)
                ]
                seconds = (time.monotonic() - began) / given.runs
        verdicts = ", ".join(f"`{result.verdict}`" for result in results)
        kept = ", ".join(f"{result.kept.estimate:.2f}" for result in results if result.kept)
        draws = median(result.draws for result in results)
        row = server, api, file, settings, verdicts, kept, f"{draws:,.0f}", f"{seconds:.0f}"
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
