"""Designs of probe, side by side on real logits: hit rates, and evidence for the tokens computed.

    PYTHONPATH=tests python bench/probe_designs.py [--owner 135m] [--conversations 4] [DESIGN ...]

Each design is searched with the same models, and then put to copies and to another model.
"""

import argparse
import random
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
from scipy.special import rel_entr, softmax

from stage import THREADS, rendering_of
from support import models, pools
from thatsmine.auditing.rules import COPIES_KEEP, OTHERS_KEEP
from thatsmine.model import Model, Rendering
from thatsmine.probes import conversations
from thatsmine.probes.effort import USUAL, Effort
from thatsmine.probes.pool import CHANCE, PROBES, ROUND, TWINS, WORDS, Choice, margins
from thatsmine.probes.scoring import Scorer
from thatsmine.probes.voice import Voice
from thatsmine.probes.words import Deck

ANSWERS = ("stone", "wind", "bird", "salt", "fire", "tree", "moon", "gold", "rain", "king")
LOOKUP_WORDS = 100  # tried in each conversation, which costs about what the usual search does


def choices(preparation, panel, count, rng, breadth=USUAL.breadth, steps=USUAL.steps, **weights):
    return preparation.search(replace(panel, **weights), Effort(count, breadth, steps), rng)


def without_closing(*arguments):
    with patch.object(conversations, "CLOSINGS", ("",)):
        return choices(*arguments)


def lookups(preparation, panel, count, rng):
    """Eight turns teach four answers. A probe is an untaught word, and a twin a taught one."""
    deck, found = Deck(panel.owner.voice, rng), []
    for _ in range(count):
        answers, keys = tuple(rng.sample(ANSWERS, WORDS)), deck.deal(WORDS)
        lessons = [at for _ in range(2) for at in rng.sample(range(WORDS), WORDS)]
        turns = [text for at in lessons for text in (keys[at], answers[at])]
        turns[0] = f"Answer each message with one of these: {', '.join(answers)}.\n\n{turns[0]}"
        prompts = [(*turns, *deck.deal(1)) for _ in range(LOOKUP_WORDS)]
        logprobs = np.array(
            [one.logprobs(prompts, [answers] * len(prompts)) for one in panel.scorers]
        )
        made = partial(Choice, words=answers, prompt_tokens=0, logprobs=())
        for aim, key in enumerate(keys):
            best = np.argsort(-panel.merits(margins(logprobs, [aim] * len(prompts))))
            found += [
                made(prompt=prompts[at], aim=aim, twin=False) for at in best[: PROBES // WORDS]
            ]
            found.append(made(prompt=(*turns, key), aim=aim, twin=True))
    return found


DESIGNS = {
    "choices": choices,
    "lookups": lookups,
    "no control": partial(choices, control_weight=0),
    "no copy": partial(choices, copy_weight=0),
    "no closing words": without_closing,
    "no steps": partial(choices, steps=0),
    "twice the search": partial(choices, breadth=2, steps=3),
}


def hit_rates(found, scorer):
    """Of probes and of twins at a temperature of 0.8, among replies that choose a word."""
    logprobs = scorer.logprobs([one.prompt for one in found], [one.words for one in found])
    hits = softmax(logprobs / 0.8, axis=1)[range(len(found)), [one.aim for one in found]]
    twins, chosen = np.array([one.twin for one in found]), np.exp(logprobs).sum(axis=1)
    return [np.average(hits[kind], weights=chosen[kind]) for kind in (~twins, twins)]


def evidence_a_draw(probes, twins, bound):
    """In nats: the divergence from the nearest pair of rates whose share kept is `bound`."""

    def divergence(rate, other):
        return rel_entr(rate, other) + rel_entr(1 - rate, 1 - other)

    edge = np.linspace(CHANCE, 0.999, 200)
    nats = PROBES * divergence(probes, CHANCE + bound * (edge - CHANCE))
    return (nats + TWINS * divergence(twins, edge)).min() / ROUND


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=list(DESIGNS))
    parser.add_argument("--owner", default="135m")
    parser.add_argument("--other", default="360m")
    parser.add_argument("--conversations", type=int, default=4)
    given = parser.parse_args()

    def served(name, quant=None, disguise=""):
        model = Model(models.path(name, quant), threads=THREADS)
        return Scorer.of(Voice(model, "chat", Rendering(**rendering_of(disguise))))

    hosts = served(given.owner, "Q4_K_M"), served(given.owner, "Q4_K_M", "Llama 2")
    hosts += (served(given.other),)
    preparation = pools.preparation(Model(models.path(given.owner), threads=THREADS), THREADS)
    print("| Design | Tokens | Q4_K_M | Foreign template | Other model | `match` | `different` |")
    print("|---|--:|---|---|---|---|---|")
    with preparation.panel(random.Random(0)) as (panel, _):
        for name in given.designs:
            before = panel.owner.voice.model.tokens_computed
            found = DESIGNS[name](preparation, panel, given.conversations, random.Random(1))
            tokens = (
                (panel.owner.voice.model.tokens_computed - before) / len(found) * ROUND / PROBES
            )
            rates = [hit_rates(found, host) for host in hosts]
            cells = [" / ".join(f"{(r - CHANCE) / (1 - CHANCE):.2f}" for r in own) for own in rates]
            for own, bound in (rates[0], OTHERS_KEEP), (rates[2], COPIES_KEEP):
                nats = evidence_a_draw(*own, bound)
                cells.append(f"{nats:.3f}; {1000 * nats * ROUND / PROBES / tokens:.1f}")
            print(f"| {name} | {tokens:.0f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
