"""The exact distribution of the next token under a host's settings."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thatsmine.errors import InputError
from thatsmine.simulate import formats, truncation
from thatsmine.simulate.settings import Settings
from thatsmine.simulate.truncation import Logits, Positions

Rule = tuple[Callable[[Logits, Any], Positions], float]  # a truncation and its parameter


class Sampler:
    """Applies, in order: bias, penalties, masks, truncation and temperature, Mirostat.

    `pieces` holds each token's bytes. It may be part of a vocabulary: token ids then index that
    part, and a negative id in a prompt stands for a token outside it.
    """

    def __init__(self, settings: Settings, pieces: Sequence[bytes]) -> None:
        self.settings = settings
        self._pieces = pieces
        self.bias = _constant_bias(settings, pieces)
        self._penalizes = settings.repetition_penalty != 1 or bool(
            settings.frequency_penalty or settings.presence_penalty
        )
        self._rules = _truncation_rules(settings)
        self._opens_json = formats.continues_json(b"", pieces) if settings.json_mode else None

    def distribution(
        self,
        logits: NDArray[np.floating[Any]],
        prompt_tokens: Sequence[int] = (),
        reply: Sequence[int] = (),
        surprise: float = 0.0,
    ) -> tuple[Positions, NDArray[np.float64]]:
        """The ids of the tokens that can come next, in no set order, and their probabilities.

        After the first token, pass the `reply` so far and its `surprise`: minus the sum of the
        base-2 logarithms of the probabilities with which its tokens were drawn.
        """
        settings = self.settings
        scores = logits + self.bias
        if self._penalizes:
            self._penalize(scores, [*prompt_tokens, *reply])
        if settings.no_repeat_ngram:
            scores[_ngram_repeaters([*prompt_tokens, *reply], settings.no_repeat_ngram)] = -np.inf
        if self._opens_json is not None:
            written = b"".join(self._pieces[token] for token in reply)
            allowed = formats.continues_json(written, self._pieces) if reply else self._opens_json
            scores[~allowed] = -np.inf

        ids = (scores > -np.inf).nonzero()[0]
        if len(ids) == 0:
            raise InputError("These settings rule out every token; ban fewer or drop a mask.")
        if len(ids) < len(scores):
            scores = scores[ids]

        if settings.truncate_first:
            ids, scores = _truncate(ids, scores, self._rules)
        # Below this temperature the division could overflow, and only the top token is left anyway.
        if settings.temperature < 1e-30:
            return ids[[scores.argmax()]], np.ones(1)
        scores /= settings.temperature
        if not settings.truncate_first:
            ids, scores = _truncate(ids, scores, self._rules)
        if settings.mirostat:
            ids, scores = _truncate(ids, scores, [self._mirostat(len(reply), surprise)])
        return ids, truncation.softmax(scores)

    def _penalize(self, scores: Logits, context: list[int]) -> None:
        settings = self.settings
        window = context[max(len(context) - settings.penalty_window, 0) :]
        counts = Counter(token for token in window if token >= 0)
        seen = np.fromiter(counts, np.intp)
        before = scores[seen]
        scores[seen] = (
            before * settings.repetition_penalty ** np.where(before > 0, -1.0, 1.0)
            - np.fromiter(counts.values(), float) * settings.frequency_penalty
            - settings.presence_penalty
        )

    def _mirostat(self, length: int, surprise: float) -> Rule:
        """Mirostat's limit starts at twice its target, then moves against the error so far."""
        target, rate = self.settings.mirostat_tau, self.settings.mirostat_rate
        limit = 2 * target - rate * (surprise - length * target)
        if self.settings.mirostat == 2:
            return truncation.mirostat_2, limit
        return partial(truncation.mirostat_1, vocabulary_size=len(self._pieces)), limit


def _constant_bias(settings: Settings, pieces: Sequence[bytes]) -> Logits:
    """All that is added to each token's logit whatever the prompt."""
    generator = np.random.default_rng(settings.random_bias_seed)
    bias = generator.normal(0, settings.random_bias_sd, len(pieces))
    for token, amount in settings.logit_bias.items():
        if not 0 <= token < len(pieces):
            raise InputError(f"There is no token {token}; ids run from 0 to {len(pieces) - 1}.")
        bias[token] += amount
    if settings.tool_penalty:
        bias[formats.opens_tool_call(pieces)] -= settings.tool_penalty
    return bias


def _truncation_rules(settings: Settings) -> list[Rule]:
    """The rules that are switched on, in the order of the server that the settings imitate."""
    # Each rule, with its value and the value that switches it off.
    min_p = [(truncation.min_p, settings.min_p, 0)]
    table: list[tuple[Callable[[Logits, Any], Positions], float, float]] = [
        *([] if settings.truncate_first else min_p),
        (truncation.top_k, settings.top_k, 0),
        (truncation.tail_free, settings.tail_free_z, 1),
        (truncation.typical, settings.typical_p, 1),
        (truncation.top_p, settings.top_p, 1),
        *(min_p if settings.truncate_first else []),
        (truncation.top_a, settings.top_a, 0),
        (truncation.top_power, settings.top_power, math.inf),
        (truncation.eta, settings.eta_cutoff, 0),
    ]
    return [(rule, value) for rule, value, off in table if value != off]


def _truncate(ids: Positions, scores: Logits, rules: list[Rule]) -> tuple[Positions, Logits]:
    for rule, value in rules:
        kept = rule(scores, value)
        ids, scores = ids[kept], scores[kept]
    return ids, scores


def _ngram_repeaters(context: list[int], size: int) -> list[int]:
    """The tokens that would complete an n-gram that the context already holds."""
    lead = size - 1
    ending = context[len(context) - lead :]
    return [
        token
        for start, token in enumerate(context[lead:])
        if token >= 0 and context[start : start + lead] == ending
    ]
