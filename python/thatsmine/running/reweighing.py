"""Whether the logits that a record discloses are those of the weights that it names."""

from collections.abc import Iterator

import numpy as np

from thatsmine.arrays import Flags, Floats
from thatsmine.enrolling.recipe import OpenModel, Report
from thatsmine.errors import InputError
from thatsmine.model import LogitSource, Rendering
from thatsmine.probes.columns import BELOW_KNOWN, shown_text
from thatsmine.probes.rounding import ARITHMETIC_ERROR
from thatsmine.probes.table import ProbeTable
from thatsmine.probes.tabulating import REFERENCE_COPIES
from thatsmine.probes.variants import variants_of
from thatsmine.record.disclosure import Disclosure, Edition

LIKELIEST = 32  # tokens of each probe that are compared
ROUGH_PROBE = 4  # how many times the usual noise one probe may have
COARSE_COPY = 2  # and a copy, whose arithmetic is rounded too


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
    table, probes = edition.table(), sorted(edition.rows)
    origin, ids = table.origin, np.array(table.token_ids)
    if list(origin.shards.values()) != list(model.shard_hashes.values()):
        yield "lists other hashes than the model's files have"
    if ids.max() >= len(model.vocabulary) or table.shown != tuple(
        shown_text(model, t) for t in ids
    ):
        yield "lists other tokens than the model has"
    if not probes:
        return
    prompts = _prompts(model, table, probes, origin.rendering)
    if [len(tokens) for tokens in prompts] != table.prompt_tokens[probes].tolist():
        yield "counts its prompts' tokens wrongly"
    if (np.array([np.isin(ids, tokens) for tokens in prompts]) & ~table.in_prompt[probes]).any():
        yield "hides that a token is in its prompt"

    noise = max(ARITHMETIC_ERROR, table.rounding.error if edition.purpose == "identify" else 0)
    for name, source, rendering, stated in _layers(model, table):
        report(f"Computing {name}", 0)
        found = source.logits_of_tokens(_prompts(source, table, probes, rendering), ids)
        rows, marked = stated[probes], table.in_prompt[probes]
        if origin.computation.known_logits:
            # A guess in the model's own logits must be marked, or a contradiction could rest on it.
            rows = _without_guesses(rows, found, marked | (stated is not table.owner))
        errors = _errors(rows, found, marked)
        allowed = noise if source is model else COARSE_COPY * noise
        if not (np.sqrt(np.mean(errors**2)) <= allowed and errors.max() <= ROUGH_PROBE * allowed):
            yield f"is off by {errors.max():.2f} nats in {name}, at probe {probes[errors.argmax()]}"


def _layers(
    model: LogitSource, table: ProbeTable
) -> Iterator[tuple[str, LogitSource, Rendering, Floats]]:
    """Those that one row's text determines, each with what computes it."""
    rendering = table.origin.rendering
    yield "the model's logits", model, rendering, table.owner
    for name, variant in variants_of(model, table.api, rendering).items():
        if name in table.variants:
            yield f"its logits with {name}", model, variant.rendering, table.variants[name]
    for kind in REFERENCE_COPIES:
        if kind in table.copies and model.can_quantize:
            with model.quantized(kind) as copy:
                yield f"the logits of its {kind} copy", copy, rendering, table.copies[kind]


def _prompts(
    model: LogitSource, table: ProbeTable, probes: list[int], rendering: Rendering
) -> list[list[int]]:
    return [model.prompt(table.texts[probe], table.api, rendering) for probe in probes]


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
