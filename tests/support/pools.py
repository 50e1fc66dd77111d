"""Real searches, real models' logits on the prompts that they find, and audits without HTTP."""

from functools import partial

import numpy as np
from msgspec.structs import replace
from scipy.special import softmax

from support import models
from support.rehearsal import Host, Weights, like_llama_server, rehearse
from thatsmine.auditing import planning
from thatsmine.auditing.ledger import AuditLedger
from thatsmine.enrolling.controls import default_controls
from thatsmine.enrolling.preparing import Preparation
from thatsmine.enrolling.recipe import Recipe, served_voice
from thatsmine.model import Model, Rendering
from thatsmine.options import USUAL_DRAWS

SEED = 11  # of the tests' search; no study uses it
TOP = 256  # tokens of each prompt that a simulated host can give


def preparation(owner, threads=None, rivals=(), **recipe):
    """As a default audit of the open model `owner` has it."""

    def opener(path):
        return partial(Model, path, threads=threads)

    rivals = [opener(models.path(name)) for name in rivals]
    return Preparation(owner, Recipe(**recipe), default_controls(opener), rivals)


def weights_on(prompts, path, api="chat", threads=None, **rendering):
    """What the file at `path` says to `prompts`, when a host renders them as `rendering` says."""
    opener = partial(Model, path, threads=threads)
    with served_voice(opener, api, Rendering(**rendering)) as voice:
        model = voice.model
        tokens = [model.prompt(prompt, api, voice.rendering) for prompt in prompts]
        ids, logits = model.top_logits_of_tokens(tokens, TOP)
        return Weights(list(prompts), model.vocabulary.pieces, logits, tokens, ids)


def compacted(weights):
    """On only the tokens that some prompt can give, the commonest first. Sampling is quicker."""
    mass = np.bincount(weights.ids.ravel(), softmax(weights.logits, axis=1).ravel() + 1e-9)
    kept = np.argsort(-mass)[: np.count_nonzero(mass)]
    places = np.full(len(weights.pieces), -1)
    places[kept] = np.arange(len(kept))
    prompts = [places[tokens].tolist() for tokens in weights.prompts]
    pieces = [weights.pieces[token] for token in kept]
    return Weights(weights.texts, pieces, weights.logits, prompts, places[weights.ids])


def prompts_of(pool):
    return [choice.prompt for choice in pool.choices.values()]


def rates(pool, host):
    """The hits beyond chance to expect on probes and on twins, and the share that choose a word."""
    hits, chosen = np.zeros((2, pool.size))
    for row, choice in pool.choices.items():
        tokens, shares = host.law(row)
        likely = shares > 0.002
        for token, share in zip(tokens[likely].tolist(), shares[likely].tolist(), strict=True):
            place = choice.chosen(host.text(token))
            hits[row] += share * (place == choice.aim)
            chosen[row] += share * (place is not None)
    twins = np.array([choice.twin for choice in pool.choices.values()])
    found = [hits[kind].sum() / (chosen[kind].sum() + 1e-9) for kind in (~twins, twins)]
    return *((4 * rate - 1) / 3 for rate in found), chosen.mean()


def usual_host(weights, seed=0, **changes):
    return Host(weights, like_llama_server(**changes), np.random.default_rng(seed))


def audited(tables, host, alpha=0.001, max_draws=USUAL_DRAWS["audit"], measure=0, more=None):
    """The ledger of a whole audit. `measure` is the draws for the temperature after a match."""
    ledger = AuditLedger(tables, alpha)
    rehearse(ledger, planning.decide(ledger, more), host, max_draws)
    rehearse(ledger, planning.measure(ledger, measure), host, max_draws)
    return ledger


def read_logprobs(tables, host):
    ledger = AuditLedger(tables, 0.001)
    for step in planning.read_logprobs(ledger):
        prompts = [ask.content for ask in ledger.asks(step)]
        answers = [replace(host.answer(p, 1), logprobs=host.logprobs(p)) for p in prompts]
        ledger.settle(step, answers)
    return ledger


def verdict_of(ledger):
    return ledger.ending.verdict if ledger.ending else "inconclusive"
