"""Whether the logits that a record discloses are those of the weights that it names."""

from collections.abc import Iterator

import numpy as np

from thatsmine.arrays import Flags, Floats
from thatsmine.enrolling.recipe import OpenModel, Report
from thatsmine.errors import InputError
from thatsmine.model import LogitSource
from thatsmine.probes.columns import BELOW_KNOWN, shown_text
from thatsmine.probes.pool import Choice, Pool
from thatsmine.probes.scoring import Scorer
from thatsmine.probes.table import ProbeTable
from thatsmine.probes.voice import Voice
from thatsmine.record.disclosure import Disclosure, Edition

ARITHMETIC_ERROR = 0.25  # one quantized file on two machines differs by up to 0.15
WORD_ERROR = 0.5  # a longer prompt, whose words the search chose by that very arithmetic
RAREST_WORD = -8.0  # below this log-probability, an owner's server may not have listed a word
LIKELIEST = 32  # tokens of each probe that are compared
ROUGH_PROBE = 4  # how many times the usual noise one probe may have


def check_weights(disclosure: Disclosure, open_model: OpenModel, report: Report) -> str:
    """Check every table that was made from this model, and give the model's hash."""
    with open_model() as model:
        editions = [edition for own in disclosure.editions for edition in own]
        own = [edition for edition in editions if edition.header.origin.sha256 == model.sha256]
        if not own:
            raise InputError(
                f"{model.name} has the SHA-256 {model.sha256}, which the record does not name; "
                "give --weights the very file."
            )
        for edition in own:
            if wrong := next(_faults(edition, model, report), None):
                raise edition.line.fault(f"its table of {edition.header.origin.name} {wrong}")
        return model.sha256


def _faults(edition: Edition, model: LogitSource, report: Report) -> Iterator[str]:
    table = edition.table()
    if list(table.origin.shards.values()) != list(model.shard_hashes.values()):
        yield "lists other hashes than the model's files have"
    report("Computing the model's logits", 0)
    voice, rows = Voice(model, table.api, table.origin.rendering), sorted(edition.rows)
    if isinstance(table, Pool):
        yield from _faults_of_choices([table.choices[row] for row in rows], rows, voice)
    else:
        yield from _faults_of_logits(table, rows, voice)


def _faults_of_choices(choices: list[Choice], rows: list[int], voice: Voice) -> Iterator[str]:
    if not choices:
        return
    scorer, prompts = Scorer.of(voice), [choice.prompt for choice in choices]
    if [len(scorer.tokens(text)) for text in prompts] != [c.prompt_tokens for c in choices]:
        yield "counts its prompts' tokens wrongly"
    stated = np.array([choice.logprobs[0] for choice in choices])
    found = scorer.logprobs(prompts, [choice.words for choice in choices])
    gaps = np.maximum(stated, RAREST_WORD) - np.maximum(found, RAREST_WORD)
    yield from _beyond(WORD_ERROR, np.sqrt(np.mean(gaps**2, axis=1)), rows)


def _faults_of_logits(table: ProbeTable, probes: list[int], voice: Voice) -> Iterator[str]:
    model, ids = voice.model, np.array(table.token_ids)
    if ids.max() >= len(model.vocabulary) or table.shown != tuple(
        shown_text(model, t) for t in ids
    ):
        yield "lists other tokens than the model has"
    if not probes:
        return
    prompts = [model.prompt(table.texts[probe], table.api, voice.rendering) for probe in probes]
    if [len(tokens) for tokens in prompts] != table.prompt_tokens[probes].tolist():
        yield "counts its prompts' tokens wrongly"
    stated, marked = table.owner[probes], table.in_prompt[probes]
    if (np.array([np.isin(ids, tokens) for tokens in prompts]) & ~marked).any():
        yield "hides that a token is in its prompt"
    found = model.logits_of_tokens(prompts, ids)
    if table.origin.computation.known_logits:
        # A guess must be marked, or a contradiction could rest on it.
        stated = _without_guesses(stated, found, marked)
    allowed = max(ARITHMETIC_ERROR, table.rounding.error)
    yield from _beyond(allowed, _errors(stated, found, marked), probes)


def _beyond(allowed: float, errors: Floats, rows: list[int]) -> Iterator[str]:
    if not (np.sqrt(np.mean(errors**2)) <= allowed and errors.max() <= ROUGH_PROBE * allowed):
        yield f"is off by {errors.max():.2f} nats in its logits, at probe {rows[errors.argmax()]}"


def _without_guesses(stated: Floats, found: Floats, may_be_guessed: Flags) -> Floats:
    """A server gives only its likeliest tokens. A guess at another says only that it is rarer."""
    lowest = stated.min(axis=1, keepdims=True)
    guessed = may_be_guessed & (stated == lowest) & (lowest <= -BELOW_KNOWN)
    found = found - np.nanmax(found, axis=1, keepdims=True)
    return np.where(guessed, np.fmin(found, lowest + BELOW_KNOWN), stated)


def _errors(stated: Floats, found: Floats, ignored: Flags) -> Floats:
    """For each probe, the RMS difference on the tokens that either side finds likeliest."""
    stated, found = (z - np.nanmax(z, axis=1, keepdims=True) for z in (stated, found))
    standing = np.where(ignored | np.isnan(found), -np.inf, np.maximum(stated, found))
    likeliest = np.argsort(-standing, axis=1)[:, :LIKELIEST]
    errors: Floats = np.nanstd(np.take_along_axis(stated - found, likeliest, axis=1), axis=1)
    return errors
