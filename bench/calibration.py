"""The audit's verdicts and costs on real logits, for every stage that bench/stage.py has filled.

    PYTHONPATH=tests python bench/calibration.py FOLDER [--runs N] [--owners NAME ...]

Each audit has the default options and a fingerprint alone, so none searches for more probes. Token
counts are hidden. The audits are kept in FOLDER, and bench/calibration_tables.py prints them.
"""

import argparse
import json
import zlib
from functools import cache, partial

import numpy as np

from stage import Stage
from support import pools
from support.odd_hosts import ODD_HOSTS, Mixture
from support.rehearsal import AUDITED_SETTINGS, Host, like_llama_server

ARITHMETIC = 0.1  # nats by which a host's machine computes a logit otherwise
ODD = ("XTC", "adaptive-p 0.4", "dynamic temperature", "pool of 1", "pool of 20")
ODD += ("fixed seed", "watermark")
READS_OUR_CODE = "reads our code"
TRIES = 60  # settings among which that host chooses
TRIED_KINDS = ("anything", "adversarial", "typical", "very hot (T 2 to 5)", "greedy")
USUAL = ("defaults", "greedy")


def is_copy(stage, host):
    return host.partition("@")[0].partition(":")[0] == stage.owner


@cache
def worst_settings(folder, owner, host):
    """It knows the search, so it tunes its settings on one of its own: that of the first seed."""
    stage = next(s for s in Stage.all_in(folder) if s.owner == owner and host in s.hosts)
    rng, weights = np.random.default_rng(0), stage.weights(host)

    def promise(settings):
        probes, twins, chosen = pools.rates(stage.pool, Host(weights, settings, rng))
        toward = 0.6 * twins - probes if is_copy(stage, host) else probes - max(0.35 * twins, 0.25)
        return toward if chosen > 0.1 else -1

    return max((AUDITED_SETTINGS[kind](rng) for kind in TRIED_KINDS * (TRIES // 5)), key=promise)


def hosts_of(stage, host):
    """For each kind of settings, what makes a host from a generator."""
    weights = stage.weights(host)

    def made(kind, settings, rng):
        return kind(weights, settings(rng), rng, ARITHMETIC, False)

    kinds = {name: partial(made, Host, settings) for name, settings in AUDITED_SETTINGS.items()}
    if host.partition("@")[2].isdigit() and not host.endswith("@0"):
        return {name: kinds[name] for name in USUAL}
    for name in ODD:
        kind, settings = ODD_HOSTS[name]
        kinds[name] = lambda rng, kind=kind, own=settings: kind(weights, own, rng, ARITHMETIC)
    worst = worst_settings(stage.root, stage.owner, host)
    return kinds | {READS_OUR_CODE: partial(made, Host, lambda rng: worst)}


def mixture(stage, rng):
    own, other = (stage.weights(host) for host in (f"{stage.owner}:Q4_K_M", "360m"))
    return Mixture(own, like_llama_server(), rng, other=pools.usual_host(other, rng.integers(999)))


def audits(stage, host, runs):
    kinds = {"defaults": partial(mixture, stage)} if host == "mixture" else hosts_of(stage, host)
    for name, make in kinds.items():
        for run in range(runs * (3 if name in USUAL else 1)):
            rng = np.random.default_rng(
                zlib.crc32(f"{stage.folder.name}{host}{name}{run}".encode())
            )
            ledger = pools.audited(stage.tables, served := make(rng))
            yield {
                "settings": name,
                "verdict": pools.verdict_of(ledger),
                "ending": ledger.ending.value if ledger.ending else "out of probes",
                "draws": served.draws,
            }
    if host != "mixture":
        ledger = pools.read_logprobs(stage.tables, kinds["defaults"](rng))
        yield {"settings": "--logprobs", "verdict": pools.verdict_of(ledger), "draws": 9}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--runs", type=int, default=5, help="For each seed, host and settings.")
    parser.add_argument("--owners", nargs="*")
    arguments = parser.parse_args()
    for stage in Stage.all_in(arguments.folder):
        mixes = stage.owner != "360m" and {f"{stage.owner}:Q4_K_M", "360m"} <= set(stage.hosts)
        for host in stage.hosts + ["mixture"] * mixes:
            path = stage.folder / f"{host}.json"
            if stage.owner in (arguments.owners or [stage.owner]) and not path.exists():
                path.write_text(json.dumps(list(audits(stage, host, arguments.runs))))
