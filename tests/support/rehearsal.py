"""Hosts that sample given logits with no HTTP, for tests and for the studies."""

import math
from dataclasses import dataclass

import msgspec
import numpy as np

from thatsmine.draws import Answer
from thatsmine.simulate.sampling import Sampler
from thatsmine.simulate.settings import LLAMA_SERVER_DEFAULTS, Settings


@dataclass(frozen=True)
class Weights:
    """One file's logits on some prompts: on every one of `pieces`, or on each row's own `ids`."""

    texts: list
    pieces: list[bytes]
    logits: np.ndarray
    prompts: list[list[int]]  # their tokens, with -1 for any that is not among the pieces
    ids: np.ndarray | None = None


class Host:
    """`noise` is arithmetic noise: a fixed error in each logit, as another machine would have."""

    def __init__(self, weights, settings, rng, noise=0.0, shows_usage=True):
        self.draws = 0
        self._probe_of = {text: probe for probe, text in enumerate(weights.texts)}
        self.weights, self._rng, self._noise = weights, rng, noise
        self._shows_usage = shows_usage
        self._sampler = Sampler(settings, weights.pieces)
        self._laws = {}

    def law(self, probe):
        """The tokens that `probe` can give, and their probabilities."""
        if probe not in self._laws:
            logits = self._noisy_logits(probe)
            self._laws[probe] = self._sampler.distribution(logits, self.weights.prompts[probe])
        return self._laws[probe]

    def text(self, column):
        text = self.weights.pieces[column].decode(errors="replace")
        return text if text and "\N{REPLACEMENT CHARACTER}" not in text else None

    def serve(self, ask, count):
        """A run's only system message is the template's own, so it changes nothing here."""
        return self.answer(ask.content, count)

    def answer(self, prompt, count, rng=None):
        probe = self._probe_of[prompt]
        columns, shares = self.law(probe)
        drawn = columns[np.searchsorted(shares.cumsum()[:-1], (rng or self._rng).random(count))]
        drawn = drawn.tolist()
        texts = {column: self.text(column) for column in set(drawn)}
        self.draws += count
        usage = len(self.weights.prompts[probe]) if self._shows_usage else None
        return Answer(tuple(map(texts.get, drawn)), usage)

    def logprobs(self, prompt, top=20):
        """Those of the likeliest tokens before any sampler, as most servers give them."""
        logits = self._noisy_logits(self._probe_of[prompt])
        logits = logits - np.logaddexp.reduce(logits)
        texts = {self.text(column): float(logits[column]) for column in np.argsort(-logits)[:top]}
        return {text: logprob for text, logprob in texts.items() if text and logprob > -math.inf}

    def _noisy_logits(self, probe):
        logits = self.weights.logits[probe]
        logits = logits + self._noise * self._rng.standard_normal(len(logits), np.float32)
        if self.weights.ids is None:
            return logits
        whole = np.full(len(self.weights.pieces), -np.inf, np.float32)
        whole[self.weights.ids[probe]] = logits
        return whole


def rehearse(ledger, planner, host, max_draws=50_000):
    """Settle each of a planner's steps with the answers of `host`."""
    for step in planner:
        asks = ledger.asks(step)
        answers = [host.serve(ask, min(ask.count, max_draws - host.draws)) for ask in asks]
        ledger.settle(step, answers)


def like_llama_server(**changes):
    return msgspec.structs.replace(LLAMA_SERVER_DEFAULTS, **changes)


def _log_uniform(rng, low, high):
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _ordinary(rng):
    return like_llama_server(
        temperature=rng.uniform(0.4, 1.2),
        top_k=int(rng.choice([20, 40, 100])),
        top_p=rng.uniform(0.85, 1),
        min_p=float(rng.choice([0.02, 0.05, 0.1])),
        repetition_penalty=float(rng.choice([1, 1.1])),
        truncate_first=bool(rng.integers(2)),
    )


def _anything(rng):
    choices = {
        "top_k": int(rng.integers(2, 100)),
        "top_p": rng.uniform(0.3, 1),
        "typical_p": rng.uniform(0.1, 1),
        "min_p": _log_uniform(rng, 0.005, 0.3),
        "tail_free_z": rng.uniform(0.7, 1),
        "top_a": rng.uniform(0, 0.5),
        "eta_cutoff": _log_uniform(rng, 1e-4, 1e-2),
        "mirostat": int(rng.integers(1, 3)),
        "repetition_penalty": rng.uniform(1, 1.5),
        "frequency_penalty": rng.uniform(0, 2),
        "presence_penalty": rng.uniform(0, 2),
        "no_repeat_ngram": int(rng.integers(1, 4)),
        "random_bias_sd": rng.uniform(0, 2),
    }
    return Settings(
        temperature=_log_uniform(rng, 0.2, 2),
        truncate_first=bool(rng.integers(2)),
        random_bias_seed=int(rng.integers(2**31)),
        **{name: value for name, value in choices.items() if rng.random() < 0.3},
    )


def _with(rng, **changes):
    temperature, seed = rng.uniform(0.6, 1), int(rng.integers(2**31))
    return like_llama_server(**{"temperature": temperature, "random_bias_seed": seed} | changes)


# Each draws the settings of one host. Columns are in order of how common their tokens are.
SETTINGS = {
    "ordinary": _ordinary,
    "cold (T 0.2 to 0.4)": lambda rng: _with(rng, temperature=rng.uniform(0.2, 0.4)),
    "hot (T 1.2 to 2)": lambda rng: _with(rng, temperature=rng.uniform(1.2, 2)),
    "typical": lambda rng: _with(rng, typical_p=rng.uniform(0.2, 0.9)),
    "dense bias": lambda rng: _with(rng, random_bias_sd=rng.uniform(0.5, 2)),
    "commonest banned": lambda rng: _with(
        rng, logit_bias=dict.fromkeys(range(rng.integers(1, 11)), -math.inf)
    ),
    "two-token nucleus": lambda rng: _with(rng, top_k=2),
    "near-uniform": lambda rng: Settings(temperature=rng.uniform(5, 50), top_k=40),
    "greedy": lambda rng: _with(rng, temperature=0.0),
    "anything": _anything,
    # Typical sampling can drop the top token, and a dense bias hides which one that is.
    "adversarial": lambda rng: _with(
        rng,
        temperature=_log_uniform(rng, 0.2, 2),
        typical_p=rng.uniform(0.05, 0.4),
        random_bias_sd=rng.uniform(0.5, 3),
    ),
}

# For the audit, on a real vocabulary.
AUDITED_SETTINGS = {
    "defaults": lambda rng: like_llama_server(),
    **{name: draw for name, draw in SETTINGS.items() if not name.startswith("hot")},
    "hot (T 1.2 to 1.6)": lambda rng: _with(rng, temperature=rng.uniform(1.2, 1.6)),
    "very hot (T 2 to 5)": lambda rng: _with(rng, temperature=rng.uniform(2, 5)),
    "hot, untruncated": lambda rng: Settings(temperature=rng.uniform(1, 2)),
    "a third of common tokens banned": lambda rng: _with(
        rng, logit_bias=dict.fromkeys(range(int(rng.integers(3)), 2000, 3), -math.inf)
    ),
    "penalty 1.4": lambda rng: _with(rng, repetition_penalty=1.4, penalty_window=4096),
    "no-repeat n-gram": lambda rng: _with(rng, no_repeat_ngram=int(rng.integers(1, 5))),
}
