"""The tables of an audit, from the owner's model and its rivals."""

import random
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from functools import partial

from thatsmine.arrays import Floats
from thatsmine.enrolling import store
from thatsmine.enrolling.recipe import OpenModel, Recipe, Report, served_voice
from thatsmine.errors import InputError
from thatsmine.fingerprint.sealing import Fingerprint
from thatsmine.model import LogitSource
from thatsmine.probes.search import Opinion, Probe, Search
from thatsmine.probes.table import ProbeTable
from thatsmine.probes.tabulating import REFERENCE_COPIES, Tabulator
from thatsmine.probes.variants import SAMPLE, effective, variants_of
from thatsmine.probes.voice import OpenVoice, Voice


class Preparation:
    """The tables of one audit: the owner's, then one of its own for each rival."""

    def __init__(
        self,
        model: LogitSource,
        recipe: Recipe,
        rivals: Sequence[OpenModel] = (),
        report: Report = lambda doing, share: None,
    ) -> None:
        self._recipe, self._report = recipe, report
        self._owner = Voice(model, recipe.api, effective(model, recipe.api, recipe.rendering))
        self._voices: list[OpenVoice] = [_already_open(self._owner)]
        self._voices += [partial(served_voice, opener, recipe.api) for opener in rivals]
        self._probes: list[list[Probe]] = []
        self._path = store.cache_path(
            [self._identity(index) for index in range(len(self._voices))],
            [
                recipe.api,
                list(recipe.requests),
                recipe.seed,
                recipe.seconds and float(recipe.seconds),
            ],
        )

    def tables(self) -> list[ProbeTable]:
        return self.fingerprint().tables

    def fingerprint(self) -> Fingerprint:
        stored = None if self._recipe.fresh else store.load(self._path)
        if stored and self.adopt(stored):
            return stored
        rng = self._recipe.generator()
        self._probes, tables = [], []
        for index, open_voice in enumerate(self._voices):
            with open_voice() as voice:
                self._probes.append(self._search(index, voice, rng))
                tables.append(self._tabulator(index, voice).table())
        fingerprint = Fingerprint.of("audit", tables)
        if self._recipe.cached:
            store.save(self._path, fingerprint, self._probes)
        return fingerprint

    def adopt(self, fingerprint: Fingerprint) -> bool:
        """Take up the probes of an earlier search of these models, if they are still cached."""
        self._probes = store.probes_of(fingerprint) or []
        return bool(self._probes)

    def widened(self, index: int, table: ProbeTable, texts: list[str]) -> ProbeTable:
        """A `procedure.Widen`, for the tables that this has made or adopted."""
        with self._voices[index]() as voice:
            return self._tabulator(index, voice).widened(table, texts)

    def _identity(self, index: int) -> object:
        with self._voices[index]() as voice:
            model = voice.model
            if index and model.sha256 == self._owner.model.sha256:
                raise InputError(f"The rival {model.name} is the audited model; leave it out.")
            remote = model.computation.served_name, model.computation.known_logits
            return model.sha256, voice.rendering, voice.prompts([SAMPLE]), remote

    def _others(self, index: int) -> list[OpenVoice]:
        return self._voices[:1] if index else self._voices[1:]

    def _search(self, index: int, voice: Voice, rng: random.Random) -> list[Probe]:
        doing = f"Searching for probes of {voice.model.name}" if index else "Searching for probes"
        self._report(doing, 0)
        with ExitStack() as stack:
            friends = [] if index else friends_of(voice, stack)
            search = Search(voice, rng, friends, [_opinion(of) for of in self._others(index)])
            recipe = self._recipe
            return search.run(partial(self._report, doing), recipe.seconds, recipe.requests)

    def _tabulator(self, index: int, voice: Voice) -> Tabulator:
        report = partial(self._report, "Measuring rivals" if index else "Measuring copies")
        others = self._others(index)
        if index:  # a copy behind another prompt must not pass for the rival either
            owner = self._owner
            variants = variants_of(owner.model, owner.api, owner.rendering).values()
            others += [_already_open(replace(owner, rendering=v.rendering)) for v in variants]
        return Tabulator(voice, self._probes[index], others, report, not index)


def friends_of(voice: Voice, stack: ExitStack) -> list[Opinion]:
    """A coarse copy behind each stand-in for a host's system prompt, as far as those exist."""
    model = voice.model
    variants = variants_of(model, voice.api, voice.rendering).values()
    renderings = [variant.rendering for variant in variants if variant.extra_tokens is None]
    if model.can_quantize:
        model = stack.enter_context(model.quantized(REFERENCE_COPIES[-1]))
        renderings = renderings or [voice.rendering]
    return [replace(voice, model=model, rendering=r).logits_by_text for r in renderings]


def _already_open(voice: Voice) -> OpenVoice:
    return lambda: nullcontext(voice)


def _opinion(open_voice: OpenVoice) -> Opinion:
    def ask(texts: Sequence[str], pieces: Sequence[bytes]) -> Floats:
        with open_voice() as voice:
            return voice.logits_by_text(texts, pieces)

    return ask
