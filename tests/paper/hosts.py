"""Simulated hosts on real logits, quick enough to audit hundreds of times."""

import numpy as np

from thatsmine.draws import Answer
from thatsmine.model import Model
from thatsmine.paper import Owner
from thatsmine.simulate.sampling import Sampler


class RememberingModel(Model):
    """Computes each prompt once, so that hosts and owners also agree to the last bit."""

    def __init__(self, path):
        super().__init__(path, threads=1)
        self.rows = {}

    def logits_of_tokens(self, token_lists):
        keys = [tuple(tokens) for tokens in token_lists]
        if missing := [key for key in keys if key not in self.rows]:
            self.rows.update(zip(missing, super().logits_of_tokens(missing), strict=True))
        return np.array([self.rows[key] for key in keys])


class SimulatedHost:
    """A `Suspect` that draws from a model's exact first-token law. `tail` follows each token."""

    def __init__(self, model, settings, seed=0, *, api="chat", tail="", unseen_tokens=0):
        self.draws = self.requests = 0
        self.rng = np.random.default_rng(seed)
        self._owner, self._tail = Owner(model, api), tail
        self._sampler = Sampler(settings, model.vocabulary.pieces)
        self._laws, self._unseen_tokens = {}, unseen_tokens

    async def draw(self, asks):
        self._owner.load(ask.prompt for ask in asks)
        return [self._answer(ask) for ask in asks]

    def _answer(self, ask):
        if ask.prompt not in self._laws:
            tokens = self._owner.prompt_tokens(ask.prompt)
            ids, p = self._sampler.distribution(self._owner.logits(ask.prompt), tokens)
            self._laws[ask.prompt] = ids, p, len(tokens)
        ids, p, prompt_tokens = self._laws[ask.prompt]
        self.draws += ask.count
        self.requests += 1
        pieces = self._owner.model.vocabulary.pieces
        drawn = self.rng.choice(ids, ask.count, p=p).tolist()
        texts = (pieces[token].decode(errors="replace") + self._tail for token in drawn)
        return Answer(tuple(texts), prompt_tokens + self._unseen_tokens)


class LawHost:
    """A `Suspect` that draws given strings with given probabilities, and nothing otherwise."""

    def __init__(self, law, rng):
        self.draws = self.requests = 0
        self._law, self._rng = law, rng

    async def draw(self, asks):
        self.draws += sum(ask.count for ask in asks)
        return [Answer(self._texts(self._law[ask.prompt], ask.count)) for ask in asks]

    def _texts(self, p, count):
        counts = self._rng.multinomial(count, [*p.values(), 0])  # the last takes what is left
        return tuple(np.repeat(np.array([*p, None]), counts))
