"""The tables of an audit, from the owner's model, a control and any rivals."""

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from thatsmine.enrolling import store
from thatsmine.enrolling.controls import Controls
from thatsmine.enrolling.recipe import OpenModel, Recipe, Report
from thatsmine.errors import InputError
from thatsmine.fingerprint.sealing import Fingerprint
from thatsmine.model import LogitSource
from thatsmine.probes.conversations import Conversation
from thatsmine.probes.effort import Effort, affordable
from thatsmine.probes.pool import Choice, Pool, Reference
from thatsmine.probes.renderings import SAMPLE, effective, stand_in
from thatsmine.probes.scoring import Scorer
from thatsmine.probes.search import Panel, Search
from thatsmine.probes.tabulating import origin_of, settings_table
from thatsmine.probes.voice import Voice
from thatsmine.probes.words import Deck

COARSE_COPY = "Q2_K"  # the coarsest that llama.cpp makes from weights alone
_TURNS = ("7319046258", "2846093175", "9461728503")


class Preparation:
    """The first of `controls` that is unrelated to the owner's model is used.

    Making one is quick, and refuses a model that cannot be audited.
    """

    def __init__(
        self,
        model: LogitSource,
        recipe: Recipe,
        controls: Sequence[OpenModel],
        rivals: Sequence[OpenModel] = (),
        report: Report = lambda doing, share: None,
    ) -> None:
        self._recipe, self._report = recipe, report
        self._controls, self._rivals = controls, rivals
        self._owner = Voice(model, recipe.api, effective(model, recipe.api, recipe.rendering))
        _check_turns(self._owner)
        Deck(self._owner, random.Random())
        self._path = store.cache_path(
            [model.sha256, model.computation.served_name, model.computation.known_logits],
            [self._owner.rendering, self._owner.prompts([SAMPLE])],
            [self._hash_of_other(other) for other in rivals],
            # The defaults are several, and are not fetched just to find their search cached.
            [self._hash_of_other(other) for other in controls if len(controls) == 1],
            [recipe.api, list(recipe.requests), recipe.seed, recipe.seconds, recipe.final],
        )

    def fingerprint(self) -> Fingerprint:
        if not self._recipe.fresh and (stored := store.load(self._path)):
            return stored
        rng = self._recipe.generator()
        pool = self.pool(rng)
        settings = settings_table(
            self._owner,
            rng,
            self._recipe.requests,
            lambda done, total: self._report("Computing logits for the estimates", done / total),
        )
        fingerprint = Fingerprint.of("audit", [settings, pool])
        if self._recipe.cached:
            store.save(self._path, fingerprint)
        return fingerprint

    def more(self, spent: Iterable[str]) -> Pool:
        """A `procedure.MoreProbes`. No seed fixes them, or they would be the same again."""
        return self.pool(replace(self._recipe, seed=None).generator(), spent)

    def pool(self, rng: random.Random, spent: Iterable[str] = ()) -> Pool:
        """New probes, which aim at none of the `spent` words while there are others."""
        with self.panel(rng) as (panel, effort):
            choices = self.search(panel, effort, rng, spent)
            control, *rivals = (scorer.voice.model for scorer in panel.controls)
        owner = self._owner.model
        disturbed = f"Its {COARSE_COPY} copy" if owner.can_quantize else "The same"
        models = (
            Reference(owner.name, "owner", owner.sha256),
            Reference(disturbed + ", prompted otherwise" * (self._owner.api == "chat"), "copy"),
            Reference(control.name, "control", control.sha256),
            *(Reference(rival.name, "rival", rival.sha256) for rival in rivals),
        )
        return Pool(
            origin=origin_of(self._owner),
            api=self._owner.api,
            models=models,
            size=len(choices),
            choices=dict(enumerate(choices)),
        )

    @contextmanager
    def panel(self, rng: random.Random) -> Iterator[tuple[Panel, Effort]]:
        """The open models, and the effort that this machine can afford with them."""
        self._report("Trying the control model", 0)
        with ExitStack() as stack:
            owner = copy = Scorer.of(self._owner)
            others = Controls(owner, rng, stack)
            controls = [others.first_unrelated(self._controls), *map(others.rival, self._rivals)]
            if self._owner.model.can_quantize:
                self._report(f"Making a {COARSE_COPY} copy", 0)
                coarse = stack.enter_context(self._owner.model.quantized(COARSE_COPY))
                copy = replace(owner, voice=replace(self._owner, model=coarse))
            recipe = self._recipe
            effort = affordable(recipe.seconds, others.seconds_a_list, final=recipe.final)
            yield Panel(owner, copy, controls), effort

    def search(
        self, panel: Panel, effort: Effort, rng: random.Random, spent: Iterable[str] = ()
    ) -> list[Choice]:
        voice, deck = self._owner, Deck(self._owner, rng, spent)
        choices: list[Choice] = []
        for number in range(effort.conversations):
            self._report("Searching for probes", number / effort.conversations)
            opening = rng.choice(self._recipe.requests or [""])
            conversation = Conversation.drawn(voice.api, deck, rng, opening)
            own = replace(panel, copy=panel.copy.under(stand_in(voice.rendering, number)))
            choices += Search(own, conversation, deck, rng, effort.breadth).run(effort.steps)
        return choices

    def _hash_of_other(self, open_model: OpenModel) -> str:
        with open_model() as model:
            if model.sha256 == self._owner.model.sha256:
                raise InputError(f"{model.name} is the audited model; name another, or none.")
            return model.sha256


def _check_turns(voice: Voice) -> None:
    """Probes that were searched without their examples would not be those that a host runs."""
    if voice.api != "chat":
        return
    model = voice.model
    tokens = model.prompt(_TURNS, voice.api, voice.rendering)
    text = b"".join(model.vocabulary.pieces[token] for token in tokens).decode(errors="replace")
    if str(_TURNS) in text or not all(turn in text for turn in _TURNS):
        raise InputError(
            f"The prompts of {model.name} do not show a conversation turn by turn; give another "
            "--chat-template, or use --api completions. A LogitSource's `prompt` must take tuples."
        )
