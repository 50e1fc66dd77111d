"""Audits without HTTP: hosts that sample real logits, for tests and for the calibration study."""

import math
from dataclasses import dataclass

import msgspec
import numpy as np

from support import models
from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.planning import AuditPlanner
from thatsmine.draws import Answer
from thatsmine.model import Model, Rendering
from thatsmine.options import USUAL_DRAWS
from thatsmine.probes.columns import likeliest_tokens
from thatsmine.simulate.sampling import Sampler
from thatsmine.simulate.settings import LLAMA_SERVER_DEFAULTS, Settings

HOST_COLUMNS = 3072
# With time to spare, the search does not depend on the machine's speed, so seeded tests repeat.
PROBES = {"seed": 7, "search_seconds": 3600.0}


@dataclass(frozen=True)
class Weights:
    """One file's logits on some probes, over the tokens that it is likeliest to give."""

    texts: list[str]
    pieces: list[bytes]
    logits: np.ndarray
    prompts: list[list[int]]  # as columns, with -1 for any other token


def weights_on(tables, owner, name, quant=None, threads=None, **rendering):
    """Every host gets the owner's template, so token counts reveal only what `rendering` sets."""
    texts, how = [text for table in tables for text in table.texts], Rendering(**rendering)
    rendered = [owner.render(text, tables[0].api, how) for text in texts]
    with Model(models.path(name, quant), threads=threads) as model:
        tokens = [model.prompt(text, "completions", how) for text in rendered]
        columns = likeliest_tokens(model, tokens[::12], HOST_COLUMNS)
        place = {token: column for column, token in enumerate(columns.tolist())}
        prompts = [[place.get(token, -1) for token in prompt] for prompt in tokens]
        pieces = [model.vocabulary.pieces[token] for token in columns]
        return Weights(texts, pieces, model.logits_of_tokens(tokens, columns), prompts)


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
        """The texts that `probe` can give, and their probabilities."""
        if probe not in self._laws:
            logits = self._noisy_logits(probe)
            self._laws[probe] = self._sampler.distribution(logits, self.weights.prompts[probe])
        return self._laws[probe]

    def text(self, column):
        text = self.weights.pieces[column].decode(errors="replace")
        return text if text and "\N{REPLACEMENT CHARACTER}" not in text else None

    def serve(self, ask, count):
        """An audit's only system message is the template's own, so it changes nothing here."""
        return self.answer(ask.prompt, count)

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
        return {text: logprob for text, logprob in texts.items() if text}

    def _noisy_logits(self, probe):
        logits = self.weights.logits[probe]
        return logits + self._noise * self._rng.standard_normal(len(logits), np.float32)


def rehearse(ledger, planner, host, max_draws=USUAL_DRAWS):
    """Settle each of a planner's steps with the answers of `host`."""
    for step in planner:
        asks = ledger.asks(step)
        answers = [host.serve(ask, min(ask.count, max_draws - host.draws)) for ask in asks]
        ledger.settle(step, answers)


def rehearse_audit(tables, host, rng, alpha=0.001, max_draws=USUAL_DRAWS, measure=0, widen=None):
    """The ledger of a whole audit. `measure` is the draws for the temperature after a match."""
    ledger = AuditLedger(tables, alpha)
    planner = AuditPlanner(ledger, rng, widen)
    rehearse(ledger, planner.decide(), host, max_draws)
    rehearse(ledger, planner.measure(measure), host, max_draws)
    return ledger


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
