"""Simulated identifications on real logits: how often they are wrong, and what they cost.

    python bench/identification.py FOLDER [--runs 40] [--seeds 1 2] [--studies usual settings]

Hosts sample from logits that llama-server computed, so their arithmetic is another build's.
FOLDER keeps those logits. The tables are printed as Markdown.
"""

import argparse
import os
import pickle
import sys
from collections import Counter
from functools import partial
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the matrices are small
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import numpy as np

from support import models, servers
from support.odd_hosts import ODD_HOSTS, Mixture, odd_host
from support.rehearsal import SETTINGS, Host, Weights, like_llama_server, rehearse
from thatsmine.enrolling.lineup import prepare_lineup
from thatsmine.enrolling.recipe import Recipe
from thatsmine.identifying.ledger import LineupLedger
from thatsmine.identifying.planning import plan
from thatsmine.identifying.summary import summarize
from thatsmine.model import Loader, Model
from thatsmine.probes.columns import filled
from thatsmine.procedure import HostFacts

FIVE = ("F16", "Q5_K_M", "Q4_K_M", "Q4_0", "Q2_K")
SIBLING = "360m"
HOST_TOKENS = 400
MIXTURES = {"half from another file": 0.5, "30% from another file": 0.3}


def cases(study):
    """Each is the files searched, those listed, the served files, settings and added noise."""
    match study:
        case "usual":
            return [(FIVE, FIVE, [served], "default", 0) for served in (*FIVE, SIBLING)]
        case "settings":
            hosts = FIVE, [SIBLING]
            return [(FIVE, FIVE, served, name, 0) for name in SETTINGS for served in hosts]
        case "odd":
            return [(FIVE, FIVE, FIVE, name, 0) for name in ODD_HOSTS | MIXTURES]
        case "noise":
            return [(FIVE, FIVE, FIVE, "ordinary", noise) for noise in (0.1, 0.15, 0.2)]
        case "unlisted":
            return [
                (FIVE, tuple(kind for kind in FIVE if kind != served), [served], "ordinary", 0)
                for served in ("Q4_1", "Q3_K_M", "Q4_0", "Q4_K_M", "Q5_K_M")
            ]
        case "lone":
            hosts = "F16", "Q4_K_M", "Q4_0"
            return [(("F16",), ("F16",), [served], "ordinary", 0) for served in hosts]
        case "twins":
            three = "F16", "Q8_0", "Q4_K_M"
            return [(three, three, [served], "ordinary", 0) for served in three]


def path_of(kind):
    return models.path(SIBLING) if kind == SIBLING else models.path("135m", kind)


def tables_of(kinds, seed):
    """With time to spare, the search runs in full and does not depend on the machine's speed."""
    files = [partial(Model, path_of(kind)) for kind in kinds]
    return prepare_lineup(files, Recipe(seed=seed, seconds=3600)).tables


def served_weights(folder, label, table, kind):
    path = folder / f"{label}-{kind}.pickle"
    if path.exists() and (weights := pickle.loads(path.read_bytes())).texts == table.texts:
        return weights
    with (
        servers.llama_server(path_of(kind)) as url,
        Loader(logits_url=url, logits_top=HOST_TOKENS).open(path_of(kind)) as model,
    ):
        prompts = [model.prompt(text, "chat") for text in table.texts]
        logits = model.logits_of_tokens(prompts)
        columns = np.flatnonzero(~np.isnan(logits).all(axis=0))
        logits = np.where(np.isnan(logits), -30, filled(logits))[:, columns]
        order = np.argsort(-np.exp(logits).sum(axis=0))  # bans fall on the first columns
        pieces = [model.vocabulary.pieces[token] for token in columns[order]]
    place = {token: column for column, token in enumerate(columns[order].tolist())}
    prompts = [[place.get(token, -1) for token in prompt] for prompt in prompts]
    weights = Weights(table.texts, pieces, logits[:, order], prompts)
    path.write_bytes(pickle.dumps(weights))
    return weights


def host_of(weights, served, settings, noise, rng):
    """The host, and all the files that it serves."""
    if settings in ODD_HOSTS:
        return odd_host(settings, weights[served], rng, noise), {served}
    if settings in MIXTURES:
        second = str(rng.choice([kind for kind in weights if kind != served]))
        own, other = ((weights[kind], like_llama_server(), rng) for kind in (served, second))
        return Mixture(*own, other=Host(*other), share=MIXTURES[settings]), {served, second}
    chosen = like_llama_server() if settings == "default" else SETTINGS[settings](rng)
    return Host(weights[served], chosen, rng, noise), {served}


def outcome(result, served):
    kept = {file.file_type for file in result.files if file.kept}
    listed = {file.file_type for file in result.files}
    if served & (listed - kept):
        return "ONE OF THE TWO RULED OUT" if served & kept else "SERVED FILE RULED OUT"
    if not result.settled:
        return result.ending.value
    if kept and not served <= kept:
        return "UNLISTED FILE PASSED"
    return "right" if len(kept) < 2 else " and ".join(sorted(kept))


def runs(given, searched, listed, hosts, settings, noise):
    for seed in given.seeds:
        tables = [t for t in tables_of(searched, seed) if t.origin.file_type in listed]
        label = f"{len(searched)}-{seed}"
        weights = {kind: served_weights(given.folder, label, tables[0], kind) for kind in hosts}
        for number in range(given.runs):
            rng, served = np.random.default_rng([seed, number]), hosts[number % len(hosts)]
            host, served = host_of(weights, served, settings, noise, rng)
            ledger = LineupLedger(tables, given.alpha)
            rehearse(ledger, plan(ledger, rng), host, given.max_draws)
            result = summarize(ledger, HostFacts(draws=host.draws, requests=host.draws))
            yield outcome(result, served), host.draws


def main():
    studies = ["usual", "settings", "odd", "noise", "unlisted", "lone", "twins"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=40, help="for each row and seed")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--studies", nargs="+", choices=studies, default=studies)
    parser.add_argument("--alpha", type=float, default=0.001)
    parser.add_argument("--max-draws", type=int, default=50_000)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    for study in given.studies:
        print(f"\n{study}\n\n| Listed | Served | Settings | Outcomes | Median draws | 90% |")
        print("|---" * 6 + "|")
        for case in cases(study):
            _, listed, hosts, settings, noise = case
            outcomes, draws = zip(*runs(given, *case), strict=True)
            row = (
                "all five" if listed == FIVE else ", ".join(listed),
                "each" if hosts == FIVE else hosts[0],
                f"{settings}, noise {noise}" if noise else settings,
                ", ".join(f"{count} {name}" for name, count in Counter(outcomes).most_common()),
                *(f"{value:,.0f}" for value in np.quantile(draws, [0.5, 0.9])),
            )
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
