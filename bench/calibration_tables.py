"""The tables of docs/calibration.md, from the audits that bench/calibration.py has kept.

PYTHONPATH=tests python bench/calibration_tables.py FOLDER
"""

import json
import statistics
import sys
from collections import Counter, defaultdict

from calibration import is_copy
from stage import Stage
from support import pools

UNRELATED = ("135m", "135m-v1", "360m", "1.7b", "olmo", "distilgpt2")
COARSE = ("Q2_K", "Q3_K")


def role_of(stage, host):
    """Fine-tunes, merges and mixtures are neither copies nor other models."""
    served, _, disguise = host.partition("@")
    if not is_copy(stage, host):
        return "other" if served.partition(":")[0] in UNRELATED else "relative"
    return "disturbed" if disguise or any(kind in served for kind in COARSE) else "copy"


def is_wrong(audit):
    wrong = {"other": ("match", "related"), "relative": ()}.get(audit["role"])
    return audit["verdict"] in (("different", "related") if wrong is None else wrong)


def label_of(host):
    served, _, disguise = host.partition("@")
    return f"{served}, system prompts" if disguise.isdigit() else host.replace("@", ", ")


def cell(audits):
    """The median draws if most runs gave one verdict, and the share that gave it."""
    if not audits:
        return "-"
    verdict, count = Counter(audit["verdict"] for audit in audits).most_common(1)[0]
    draws = statistics.median(audit["draws"] for audit in audits)
    return f"{verdict} {count / len(audits):.0%}, {draws:,.0f}"


def grouped(audits, *keys):
    groups = defaultdict(list)
    for audit in audits:
        groups[tuple(audit[key] for key in keys)].append(audit)
    return groups


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    print("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), end="\n\n")


def by_host(audits, rates):
    for (owner, label), own in grouped(audits, "owner", "label").items():
        by_settings = grouped(own, "settings")
        kept = [probes / twins for probes, twins, _ in rates[owner, label]]
        shares = f"{min(kept):.2f} to {max(kept):.2f}" if len(kept) > 1 else ""
        shares = shares or "".join(f"{share:.2f}" for share in kept)
        cells = (cell(by_settings[name,]) for name in ("defaults", "greedy", "--logprobs"))
        yield owner, label.removeprefix(f"{owner}:"), len(grouped(own, "seed")), shares, *cells


def by_settings(audits, owners):
    """For each owner, the percentages of copies that match and of others that are different."""

    def share(found, verdict):
        return f"{100 * statistics.fmean(audit['verdict'] == verdict for audit in found):.0f}"

    for (name,), own in grouped(audits, "settings").items():
        roles = grouped(own, "owner", "role")
        cells = (
            f"{share(roles[owner, 'copy'], 'match')} / {share(roles[owner, 'other'], 'different')}"
            for owner in owners
        )
        yield name, *cells, f"{sum(map(is_wrong, own))} of {len(own):,}"


if __name__ == "__main__":
    audits, rates = [], defaultdict(list)
    for stage in Stage.all_in(sys.argv[1]):
        for path in sorted(stage.folder.glob("*.json")):
            host, label = path.stem, label_of(path.stem)
            about = {"owner": stage.owner, "seed": stage.seed, "host": host, "label": label}
            about["role"] = role_of(stage, host)
            audits += [audit | about for audit in json.loads(path.read_text())]
            if host in stage.hosts:
                served = pools.usual_host(stage.weights(host))
                rates[stage.owner, label].append(pools.rates(stage.pool, served))
    header = ("Owner", "Host", "Seeds", "Share kept", "Defaults", "Greedy", "--logprobs")
    table(header, sorted(by_host(audits, rates)))
    sampled = [a for a in audits if a["settings"] != "--logprobs" and a["role"] != "relative"]
    owners = [owner for (owner,) in grouped(sampled, "owner")]
    table(("Settings", *owners, "Wrong"), by_settings(sampled, owners))
    cells = grouped([a for a in audits if is_wrong(a)], "owner", "seed", "host", "settings")
    print(f"{len(sampled):,} audits of copies and other models, by sampled tokens. Wrong verdicts:")
    print("\n".join(f"{key}: {len(wrong)}" for key, wrong in cells.items()) or "none")
    prompted = [
        a for a in sampled if a["label"].endswith("prompts") and a["settings"] == "defaults"
    ]
    for (owner,), own in grouped(prompted, "owner").items():
        cells = {key[0].partition("@")[2]: cell(a) for key, a in grouped(own, "host").items()}
        print(f"Owner {owner}, by system prompt: {cells}")
