"""How many copied choices the client counts before it stops: `python bench/copied_choices.py`."""

import random
from statistics import fmean

from thatsmine.suspect.choices import ChoicePolicy

LAW = (0.5, 0.25, 0.15, 0.1)
RUNS = 200


def run(prompts: int, count: int, copied_share: float, seed: int) -> tuple[int, int, int]:
    """The copies that were counted, the draws spent on trials, and the requests."""
    generator, policy = random.Random(seed), ChoicePolicy(takes_n=True)
    copies = draws = requests = 0
    for prompt in map(str, range(prompts)):
        wanted = count
        while wanted:
            plan = policy.plan(prompt, wanted, draws, can_waste=True)
            tokens = generator.choices(range(len(LAW)), LAW, k=plan.n)
            if generator.random() < copied_share:
                tokens = tokens[:1] * plan.n
                copies += plan.used - 1
            policy.settle(prompt, plan, tokens)
            draws, wanted, requests = draws + plan.n, wanted - plan.used, requests + 1
    return copies, draws - prompts * count, requests


if __name__ == "__main__":
    print("| Prompts × draws | Replies that copy | Copies counted (most) | Trials | Requests |")
    print("|---|---|---|---|---|")
    for prompts, count in ((25, 8), (12, 16), (50, 100)):
        for share in (0, 0.3, 1):
            runs = [run(prompts, count, share, seed) for seed in range(RUNS)]
            copies, trials, requests = zip(*runs, strict=True)
            print(
                f"| {prompts} × {count} | {share:.0%} | {fmean(copies):.1f} ({max(copies)}) "
                f"| {fmean(trials):.1f} | {fmean(requests):.0f} |"
            )
