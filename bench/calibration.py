"""Simulated audits on real logits: how often verdicts are wrong, and what they cost.

    python bench/calibration.py FOLDER [--audits 10000] [--owner 135m] [--seeds 1 2]

FOLDER keeps the hosts' logits and one JSON line for each audit. The tables are printed as Markdown.
"""

import argparse
import json
import math
import multiprocessing
import os
import pickle
import sys
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the audits run in parallel instead
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import numpy as np

from calibration_tables import print_tables
from support import models
from support.rehearsal import SETTINGS, Host, rehearse, weights_on
from thatsmine.auditing.inquiry import Inquiry
from thatsmine.model import Model
from thatsmine.probes.preparing import Recipe, prepare

# For each owner: its API, the copies that hosts serve, and the other models that they serve.
CASTS = {
    "135m": (
        "chat",
        ["F16", "Q8_0", "Q5_K_M", "Q4_K_M", "Q4_1", "Q4_0", "Q3_K_M", "Q2_K"],
        ["360m", "135m-base", "gpt2"],
    ),
    "360m": ("chat", ["F16", "Q8_0", "Q4_K_M", "Q2_K"], ["135m"]),
    "gpt2": ("completions", ["F16", "Q8_0", "Q4_K_M", "Q2_K"], ["distilgpt2"]),
}
ALPHAS = (0.05, 0.001)
ORDINARY_SHARE = 0.4
MILLION = 1_000_000
STAGES = {}  # by probe seed: the table, and each host's weights. Forked workers inherit it.


def load_stage(folder, owner_name, seed, seconds=None):
    api, copies, others = CASTS[owner_name]
    files = {kind: (owner_name, kind) for kind in copies} | {name: (name,) for name in others}
    with Model(models.path(owner_name)) as owner:
        table = prepare(owner, Recipe(api, seed=seed, seconds=seconds))[0]
        hosts = {}
        for label, file in files.items():
            path = folder / f"{owner_name}-{seed}-{label}.pickle"
            texts, hosts[label] = pickle.loads(path.read_bytes()) if path.exists() else ((), None)
            if texts != table.texts:
                hosts[label] = weights_on(table, owner, *file)
                path.write_bytes(pickle.dumps((table.texts, hosts[label])))
    return table, hosts


def set_up(job):
    rng = np.random.default_rng([job["number"], job["seed"]])
    table, hosts = STAGES[job["seed"]]
    settings = SETTINGS[job["settings"]](rng)
    noise = 0.03 if job["host"] == "F16" else 0.15  # the most measured between two machines
    host = Host(table, hosts[job["host"]], settings, rng, noise)
    return Inquiry(table, ALPHAS[0], rng), host, settings


def one_audit(job):
    """An audit that would stop at the first α goes on to the second, so both see the same draws."""
    inquiry, host, settings = set_up(job)
    ending, record = None, {}
    for alpha in ALPHAS:
        inquiry.log_threshold = -math.log(alpha)
        evidence = max(inquiry.agreement.log_evidence, inquiry.log_contradiction)
        # An ending that came short of the looser threshold did not depend on α.
        if ending is None or -math.log(ALPHAS[0]) <= evidence < inquiry.log_threshold:
            ending = rehearse(inquiry.decide(), host)
        record[str(alpha)] = {"verdict": ending.verdict, "why": ending.value, "draws": host.draws}
    record |= {"agreement": inquiry.agreement.estimate, "temperature": settings.temperature}
    if ending.verdict == "match":
        found = rehearse(inquiry.measure(draw_more=True), host).temperature
        record["interval"] = found and [found.estimate, found.low, found.high]
    return job | record | {"draws": host.draws}


def one_long_audit(job):
    """Only bets on `different`, with no stop for a match, so the copy gets no help from one."""
    inquiry, host, _ = set_up(job)
    highest = 0.0
    for _ in range(40):  # a host with one reply to each prompt never gets near a million
        rehearse(inquiry.bet_on_difference(), host, 10 * MILLION)
        highest = max(highest, inquiry.log_contradiction)
        if host.draws >= MILLION:
            break
    return job | {"draws": host.draws, "highest": highest}


def jobs(count, seeds, hosts, settings, weights):
    rng = np.random.default_rng(0)
    for number in range(count):
        yield {
            "number": number,
            "seed": int(rng.choice(seeds)),
            "host": hosts[number % len(hosts)],
            "settings": str(rng.choice(settings, p=np.array(weights) / sum(weights))),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--audits", type=int, default=10_000)
    parser.add_argument("--long-audits", type=int, default=120)
    parser.add_argument("--owner", choices=CASTS, default="135m")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--search-seconds", type=float)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    for seed in given.seeds:
        STAGES[seed] = load_stage(given.folder, given.owner, seed, given.search_seconds)

    _, copies, others = CASTS[given.owner]
    odds = ORDINARY_SHARE / (1 - ORDINARY_SHARE) * (len(SETTINGS) - 1)
    weights = [odds if name == "ordinary" else 1 for name in SETTINGS]
    # The sibling is the hardest model to tell apart, so it is audited twice as often.
    usual = jobs(given.audits, given.seeds, [*copies, *others, others[0]], list(SETTINGS), weights)
    varied = [name for name in SETTINGS if name != "greedy"]
    long = jobs(given.long_audits, given.seeds, copies, varied, [1] * len(varied))
    with (
        multiprocessing.get_context("fork").Pool() as pool,
        (given.folder / f"{given.owner}.jsonl").open("w", buffering=1) as log,
    ):
        results = [], []
        for kept, audit, work in zip(
            results, (one_audit, one_long_audit), (usual, long), strict=True
        ):
            for record in pool.imap_unordered(audit, work, 4):
                kept.append(record)
                print(json.dumps(record), file=log)
    print_tables(*results, copies, others, list(SETTINGS), ALPHAS)


if __name__ == "__main__":
    main()
