"""Simulated audits of honest copies on hosts outside the law: how each ends.

    python bench/odd_audits.py FOLDER [--runs 24] [--owner 135m] [--seed 11]

FOLDER keeps the hosts' logits, as for calibration.py. The table is printed as Markdown.
"""

import argparse
import os
import sys
from collections import Counter
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the matrices are small
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import numpy as np

from stage import CASTS, load_stage
from support.odd_hosts import ODD_HOSTS, odd_host
from support.rehearsal import rehearse_audit

NOISE = 0.15


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=24, help="for each row, shared among the files")
    parser.add_argument("--owner", choices=CASTS, default="135m")
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--hosts", nargs="+", choices=ODD_HOSTS, default=ODD_HOSTS)
    parser.add_argument("--max-draws", type=int, default=50_000)
    given = parser.parse_args()
    copies = [label for label, (_, rendering) in CASTS[given.owner][1].items() if not rendering]
    tables, weights = load_stage(given.folder, given.owner, given.seed, only=copies)
    print("| Host | `match` | `inconclusive` | `different` |\n|---|---|---|---|")
    for name in given.hosts:
        verdicts = Counter()
        for number in range(given.runs):
            rng = np.random.default_rng([given.seed, number, 1])
            host = odd_host(name, weights[copies[number % len(copies)]], rng, NOISE)
            ledger = rehearse_audit(tables, host, rng, max_draws=given.max_draws)
            verdicts[ledger.ending.verdict] += 1
        counts = (verdicts[verdict] for verdict in ("match", "inconclusive", "different"))
        print(f"| {name} | {' | '.join(map(str, counts))} |", flush=True)


if __name__ == "__main__":
    main()
