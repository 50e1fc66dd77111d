"""Simulated audits on real logits: how often verdicts are wrong, and what they cost.

    python bench/calibration.py FOLDER [--audits 6000] [--owner 135m] [--seeds 1 2] [--rival]

FOLDER keeps the hosts' logits and one JSON line for each audit. The tables are printed as Markdown.
"""

import argparse
import json
import math
import multiprocessing
import os
import sys
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the audits run in parallel instead
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import numpy as np
from msgspec.structs import replace
from scipy.special import softmax

from calibration_tables import print_tables
from stage import CASTS, load_stage, noisy_host
from support.rehearsal import SETTINGS, like_llama_server, rehearse
from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.planning import AuditPlanner
from thatsmine.auditing.summary import summarize
from thatsmine.model.cores import usable_cores
from thatsmine.options import Options
from thatsmine.procedure import HostFacts

ALPHAS = (0.05, 0.001)
INFORMED = "reads our code"
SHARES = {"defaults": 4, "ordinary": 4} | dict.fromkeys([*list(SETTINGS)[1:], INFORMED], 1)
MILLION = 1_000_000
STAGES = {}  # by probe seed: the tables, and each host's weights. Forked workers inherit it.


def informed_settings(table, weights, is_copy, rng):
    """A host that knows which tokens our search leans on, even for this very seed.

    A copy pushes them down and may drop its top token. Another model pushes them up, and runs cold.
    """
    gains = np.maximum(softmax(table.owner, axis=1) - softmax(table.plain, axis=1), 0)
    leaned_on = np.argsort(-(gains[table.searched] ** 2).sum(axis=0))[: rng.integers(5, 40)]
    pieces = [table.shown[column].encode() for column in leaned_on]
    tokens = [weights.pieces.index(piece) for piece in pieces if piece in weights.pieces]
    if is_copy:
        bias = dict.fromkeys(tokens, float(rng.choice([-2, -4, -math.inf])))
        hidden = {"temperature": rng.uniform(0.3, 1.5), "typical_p": float(rng.choice([0.3, 1]))}
    else:
        bias = dict.fromkeys(tokens[rng.integers(4) :], rng.uniform(0.5, 3))
        hidden = {"temperature": rng.uniform(0.1, 0.8)}
    return like_llama_server(logit_bias=bias, **hidden)


def set_up(job, alpha):
    rng = np.random.default_rng([job["number"], job["seed"]])
    tables, hosts = STAGES[job["seed"]]
    weights = hosts[job["host"]]
    if job["settings"] == INFORMED:
        settings = informed_settings(tables[0], weights, job["is_copy"], rng)
    else:
        settings = SETTINGS.get(job["settings"], lambda _: like_llama_server())(rng)
    ledger = AuditLedger(tables, alpha)
    return (
        ledger,
        AuditPlanner(ledger, rng),
        noisy_host(job["host"], weights, settings, rng),
        settings,
    )


def one_audit(job):
    """An audit that would stop at the first α goes on to the second, so both see the same draws."""
    ledger, planner, host, settings = set_up(job, ALPHAS[0])
    record = {}
    for ledger.alpha in ALPHAS:
        # An ending that came short of the looser threshold did not depend on α.
        reached = -math.log(ALPHAS[0]) <= max(ledger.log_evidence().values()) < ledger.log_threshold
        if reached and not ledger.cut_short:
            ledger.ending, ledger.tally.second_looks = None, 0
        rehearse(ledger, planner.decide(), host)
        ending = ledger.ending
        record[str(ledger.alpha)] = {"verdict": ending.verdict, "why": ending.value}
    rehearse(ledger, planner.measure(Options.measure_draws), host)
    record |= {"agreement": ledger.tally.agreement.estimate, "temperature": settings.temperature}
    if ending.verdict == "match":
        found = summarize(ledger, HostFacts(draws=host.draws, requests=0)).temperature
        record["interval"] = found and [found.estimate, found.low, found.high]
    return job | record | {"draws": host.draws, "measuring": ledger.measured}


def one_long_audit(job):
    """Only bets on `different`, with no stop for a match, so the copy gets no help from one."""
    ledger, planner, host, _ = set_up(job, 1e-300)
    highest = 0.0
    for _ in range(40):  # a host with one reply to each prompt never gets near a million
        for step in planner.bet_on_difference():
            rehearse(ledger, [step], host, 10 * MILLION)
            highest = max(highest, ledger.tally.log_contradiction)
            ledger.ending = None
        if host.draws >= MILLION:
            break
    return job | {"draws": host.draws, "highest": highest}


def one_reading(job):
    """An audit by logprobs, which no setting changes."""
    ledger, planner, host, _ = set_up(job, ALPHAS[-1])
    (step,) = planner.read_logprobs()
    answers = [
        replace(host.answer(ask.prompt, 1), logprobs=host.logprobs(ask.prompt))
        for ask in ledger.asks(step)
    ]
    ledger.settle(step, answers)
    return job | {"verdict": ledger.ending.verdict, "fit": ledger.tally.logprobs.correlation}


def jobs(count, seeds, hosts, copies, shares):
    rng, chances = np.random.default_rng(0), np.array(list(shares.values()))
    for number in range(count):
        yield {
            "number": number,
            "seed": int(rng.choice(seeds)),
            "host": (host := hosts[number % len(hosts)]),
            "is_copy": host in copies,
            "settings": str(rng.choice(list(shares), p=chances / chances.sum())),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--audits", type=int, default=6000)
    parser.add_argument("--long-audits", type=int, default=0)
    parser.add_argument("--owner", choices=CASTS, default="135m")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rival", action="store_true", help="name the first other model as one")
    parser.add_argument("--hosts", nargs="+", help="by default, all")
    given = parser.parse_args()
    for seed in given.seeds:
        STAGES[seed] = load_stage(
            given.folder, given.owner, seed, rival=given.rival, only=given.hosts
        )

    copies, others = ([h for h in cast if h in STAGES[seed][1]] for cast in CASTS[given.owner][1:])
    # The sibling is the hardest model to tell apart, so it is audited twice as often.
    everyone, seeds = [*copies, *others, others[0]], given.seeds
    varied = {name: 1 for name in SHARES if name != "greedy"}
    unprompted = [copy for copy in copies if " " not in copy]
    studies = {
        one_audit: jobs(given.audits, seeds, everyone, copies, SHARES),
        one_long_audit: jobs(given.long_audits, seeds, unprompted, copies, varied),
        one_reading: jobs(10 * len(everyone), seeds, everyone, copies, {"defaults": 1}),
    }
    name = given.owner + "-rival" * given.rival
    with (
        multiprocessing.get_context("fork").Pool(usable_cores()) as pool,
        (given.folder / f"{name}.jsonl").open("w", buffering=1) as log,
    ):
        results = {study: [] for study in studies}
        for study, work in studies.items():
            for record in pool.imap_unordered(study, work, 4):
                results[study].append(record)
                print(json.dumps(record), file=log)
    print_tables(*results.values(), copies, others, list(SHARES), ALPHAS)


if __name__ == "__main__":
    main()
