"""A whole search for probes, beside the same engine on prompts that share only their template."""

import random
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

from thatsmine.arrays import Floats, Ints
from thatsmine.benchmarking.contest import Contest, Contests, Setup
from thatsmine.enrolling.preparing import friends_of
from thatsmine.model import Model
from thatsmine.model.source import Progress
from thatsmine.probes.search import Search
from thatsmine.probes.voice import Voice

SAMPLE = 256  # unrelated prompts; their rate does not depend on how many there are


@dataclass(frozen=True)
class _NotingVoice(Voice):
    asked: list[str] = field(default_factory=list)

    def logits(
        self, texts: Sequence[str], columns: Ints, progress: Progress | None = None
    ) -> Floats:
        self.asked.extend(texts)
        return super().logits(texts, columns, progress)


def search(setup: Setup, rng: random.Random) -> Contests:
    """The search of an audit: growing, rendering, judging and a coarse copy's second opinion."""
    with setup.voice("chat") as (model, voice), ExitStack() as stack:
        friends = friends_of(voice, stack)

        def ours(noting: _NotingVoice) -> int:
            Search(noting, rng, friends).run(lambda share: None)
            return len(noting.asked)

        def baseline(noting: _NotingVoice) -> int:
            texts = rng.choices(noting.asked, k=SAMPLE)
            return len(model.logits_of_tokens([unrelated(model, voice, t, rng) for t in texts]))

        while True:
            noting = _NotingVoice(model, voice.api, voice.rendering)
            note = f"one default search; baseline on a sample of {SAMPLE}"
            yield Contest(partial(ours, noting), partial(baseline, noting), note)


def unrelated(model: Model, voice: Voice, text: str, rng: random.Random) -> list[int]:
    """The prompt for `text`, with random tokens in place of all that follows the template's."""
    prompt, other = voice.prompts([text, "0"])
    opening = next(at for at, (a, b) in enumerate(zip(prompt, other, strict=False)) if a != b)
    return prompt[:opening] + rng.choices(range(len(model.vocabulary)), k=len(prompt) - opening)
