"""The search for probes, beside the same engine on prompts that share only their template."""

import random
from functools import partial

from thatsmine.benchmarking.contest import Contest, Contests, Setup
from thatsmine.probes.conversations import Conversation
from thatsmine.probes.effort import USUAL
from thatsmine.probes.pool import WORDS
from thatsmine.probes.scoring import Scorer
from thatsmine.probes.search import Panel, Search, lists_tried
from thatsmine.probes.voice import Voice
from thatsmine.probes.words import Deck

CONVERSATIONS = 2
SAMPLE = 16  # unrelated prompts; their rate does not depend on how many there are


def search(setup: Setup, rng: random.Random) -> Contests:
    """The one file stands for all three models of a search, so that both sides run it alone."""
    with (
        setup.voice("chat") as (model, voice),
        setup.voice("chat") as (_, copy),
        setup.voice("chat") as (_, control),
    ):
        panel = Panel(Scorer.of(voice), Scorer.of(copy), [Scorer.of(control)])
        deck = Deck(voice, rng)

        def ours() -> int:
            for _ in range(CONVERSATIONS):
                conversation = Conversation.drawn(voice.api, deck, rng)
                Search(panel, conversation, deck, rng, USUAL.breadth).run(USUAL.steps)
            return CONVERSATIONS * len(panel.scorers) * lists_tried(USUAL.breadth, USUAL.steps)

        def baseline(prompts: list[list[int]]) -> int:
            return len(model.logits_of_tokens(prompts))

        while True:
            prompts = [unrelated(voice, deck, rng) for _ in range(SAMPLE)]
            note = f"{CONVERSATIONS} conversations; baseline on a sample of {SAMPLE}"
            yield Contest(ours, partial(baseline, prompts), note)


def unrelated(voice: Voice, deck: Deck, rng: random.Random) -> list[int]:
    """A probe in a conversation of its own."""
    prompt = Conversation.drawn(voice.api, deck, rng).asking(deck.deal(WORDS))
    return voice.model.prompt(prompt, voice.api, voice.rendering)
