"""The calibration study's results, as Markdown tables."""

import math
from collections import Counter
from statistics import median

import numpy as np


def print_tables(audits, long_audits, readings, copies, others, settings, alphas):
    strict = str(alphas[-1])
    of_copies = [audit for audit in audits if audit["host"] in copies]
    of_others = [audit for audit in audits if audit["host"] in others]

    def count(chosen, verdict, alpha=strict):
        return sum(audit[str(alpha)]["verdict"] == verdict for audit in chosen)

    def undecided(chosen, alpha=strict):
        return f"{count(chosen, 'inconclusive', alpha) / len(chosen):.1%}" if chosen else "-"

    def cost(chosen):
        return f"{median(audit['draws'] for audit in chosen):,.0f}" if chosen else "-"

    def coverage(chosen):
        matched = [audit for audit in chosen if "interval" in audit]
        bounded = [audit for audit in matched if audit["interval"]]
        if not bounded:
            return "-", "-"
        inside = [a["interval"][1] <= a["temperature"] <= a["interval"][2] for a in bounded]
        return f"{len(bounded) / len(matched):.0%}", f"{np.mean(inside):.1%}"

    def where(chosen, **wanted):
        return [audit for audit in chosen if wanted.items() <= audit.items()]

    ordinary = where(audits, settings="ordinary")
    _table(
        ["α", "Copies called `different`", "Others called `match`", "Inconclusive, ordinary"],
        [
            [
                alpha,
                f"{count(of_copies, 'different', alpha)} of {len(of_copies):,}",
                f"{count(of_others, 'match', alpha)} of {len(of_others):,}",
                undecided(ordinary, alpha),
            ]
            for alpha in alphas
        ],
    )
    intervals = ["T bounded", "T covered"]
    defaults = where(audits, settings="defaults")
    _table(
        [
            "Host",
            "Draws, defaults",
            "Draws, ordinary",
            "Inconclusive",
            "Agreement",
            *intervals,
        ],
        [
            [
                host,
                cost(where(defaults, host=host)),
                cost(chosen),
                undecided(chosen),
                f"{median(audit['agreement'] for audit in chosen):.2f}",
                *coverage(chosen),
            ]
            for host in (*copies, *others)
            if (chosen := where(ordinary, host=host))
        ],
    )
    fine = [audit for audit in of_copies if audit["host"] in ("F16", "Q8_0", "Q4_K_M")]
    groups = {"F16, Q8_0, Q4_K_M": fine} | {name: where(audits, host=name) for name in others}
    _table(
        ["Settings", *groups, *intervals],
        [
            [
                name,
                *(
                    f"{cost(chosen)} ({undecided(chosen)})"
                    for chosen in (where(group, settings=name) for group in groups.values())
                ),
                *coverage(where(of_copies, settings=name)),
            ]
            for name in settings
        ],
    )
    _table(
        ["Host, by logprobs", "Correlation", "Verdicts"],
        [
            [
                host,
                f"{min(r['fit'] for r in chosen):.2f} to {max(r['fit'] for r in chosen):.2f}",
                ", ".join(sorted({f"`{reading['verdict']}`" for reading in chosen})),
            ]
            for host in (*copies, *others)
            if (chosen := where(readings, host=host))
        ],
    )
    print(f"Median draws on defaults: {cost(defaults)}; for copies", end=" ")
    print(f"{cost(where(defaults, is_copy=True))}. Over all audits: {cost(audits)}.")
    sharp = [a["agreement"] for a in of_others if a["settings"] != "near-uniform"]
    print(f"Highest agreement of another model, near-uniform hosts aside: {max(sharp):.2f}.")
    print("Endings of other models:", dict(Counter(a[strict]["why"] for a in of_others)))
    full = [audit for audit in long_audits if audit["draws"] >= 1_000_000]
    for alpha in alphas:
        crossed = sum(audit["highest"] >= -math.log(alpha) for audit in full)
        print(f"Copies rejected within a million draws at α = {alpha}: {crossed} of {len(full)}.")


def _table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()
