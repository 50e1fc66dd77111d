"""Generates replies from real logits, one batch for all the requests that are waiting."""

import asyncio
import math
from collections import OrderedDict
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thatsmine.errors import InputError
from thatsmine.model import Model
from thatsmine.simulate import formats
from thatsmine.simulate.sampling import Sampler
from thatsmine.simulate.settings import Settings

BATCH_ROWS = 128
CACHE_BYTES = 256 << 20


class Draft(NamedTuple):
    """A prompt and the reply to it so far."""

    prompt: tuple[int, ...]
    reply: tuple[int, ...] = ()
    surprise: float = 0.0


class NextToken(NamedTuple):
    """A distribution, in the form that is quickest to draw from."""

    ids: NDArray[np.int32]
    cumulative: NDArray[np.float64]

    def extend(self, draft: Draft, uniform: float) -> Draft:
        index = self.cumulative.searchsorted(uniform * self.cumulative[-1], side="right")
        probability = self.cumulative[index] - (self.cumulative[index - 1] if index else 0)
        reply = (*draft.reply, int(self.ids[index]))
        return Draft(draft.prompt, reply, draft.surprise - math.log2(probability))


class Host:
    """One model behind one set of settings. `run` must be running for replies to come."""

    def __init__(self, model: Model, settings: Settings, seed: int | None) -> None:
        self._model = model
        self._pieces = model.vocabulary.pieces
        self._sampler = Sampler(settings, self._pieces)
        self._generator = np.random.default_rng(seed)
        self._waiting: dict[Draft, asyncio.Future[NextToken | Exception]] = {}
        self._has_work = asyncio.Event()
        self._cache: OrderedDict[Draft, NextToken] = OrderedDict()
        self._cached_bytes = 0

    async def generate(
        self, prompt: list[int], count: int, limit: int, seed: int | None
    ) -> list[tuple[int, ...]]:
        """`count` independent replies of at most `limit` tokens."""
        generator = self._generator if seed is None else np.random.default_rng(seed % 2**64)
        drafts = [Draft(tuple(prompt))] * count
        for uniforms in generator.random((limit, count)).tolist():
            unfinished = {draft for draft in drafts if not self.has_ended(draft.reply)}
            next_tokens = await self._next_tokens(unfinished)
            drafts = [
                next_tokens[draft].extend(draft, uniform) if draft in unfinished else draft
                for draft, uniform in zip(drafts, uniforms, strict=True)
            ]
        return [draft.reply for draft in drafts]

    def has_ended(self, reply: tuple[int, ...]) -> bool:
        """A reply ends at any control token or, in JSON mode, where its object closes."""
        pieces = [self._pieces[token] for token in reply]
        if self._sampler.settings.json_mode:
            return formats.JSON_OBJECT.fullmatch(b"".join(pieces)) is not None
        return pieces[-1:] == [b""]

    async def run(self) -> None:
        """Compute the waiting distributions, batch after batch, until cancelled."""
        while await self._has_work.wait():
            batch = list(islice(self._waiting, BATCH_ROWS))
            outcomes = await asyncio.to_thread(self._compute, batch)
            for draft, outcome in zip(batch, outcomes, strict=True):
                self._waiting.pop(draft).set_result(outcome)
                if isinstance(outcome, NextToken):
                    self._remember(draft, outcome)
            if not self._waiting:
                self._has_work.clear()

    async def _next_tokens(self, drafts: set[Draft]) -> dict[Draft, NextToken]:
        found, pending = {}, {}
        for draft in drafts:
            if draft in self._cache:
                self._cache.move_to_end(draft)
                found[draft] = self._cache[draft]
            else:
                pending[draft] = self._waiting.setdefault(draft, asyncio.Future())
                self._has_work.set()
        for draft, future in pending.items():
            # Other requests may wait for the same future, so one that hangs up must not cancel it.
            outcome = await asyncio.shield(future)
            if isinstance(outcome, Exception):
                raise outcome
            found[draft] = outcome
        return found

    def _compute(self, batch: list[Draft]) -> list[NextToken | Exception]:
        try:
            rows = self._model.logits_of_tokens([draft.prompt + draft.reply for draft in batch])
            distributions = map(self._sampler.distribution, rows, *zip(*batch, strict=True))
            return [NextToken(ids.astype(np.int32), p.cumsum()) for ids, p in distributions]
        except Exception as error:
            if isinstance(error, InputError) and len(batch) > 1:
                # One bad prompt must not fail the requests that were batched with it.
                return [outcome for draft in batch for outcome in self._compute([draft])]
            return [error] * len(batch)

    def _remember(self, draft: Draft, next_token: NextToken) -> None:
        self._cache[draft] = next_token
        self._cached_bytes += _approximate_bytes(draft, next_token)
        while self._cached_bytes > CACHE_BYTES:
            self._cached_bytes -= _approximate_bytes(*self._cache.popitem(last=False))


def _approximate_bytes(draft: Draft, next_token: NextToken) -> int:
    python_objects = 1000 + 40 * len(draft.prompt)
    return python_objects + next_token.ids.nbytes + next_token.cumulative.nbytes
