"""The other models that a search consults, to leave out the tastes that models share."""

import random
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from thatsmine.arrays import Floats
from thatsmine.enrolling.recipe import OpenModel, served_voice
from thatsmine.errors import EndpointError, InputError
from thatsmine.probes.conversations import Conversation
from thatsmine.probes.effort import OPENING_LISTS
from thatsmine.probes.pool import WORDS
from thatsmine.probes.scoring import Scorer
from thatsmine.probes.search import tastes
from thatsmine.probes.words import Deck

# They were trained apart, so an owner's model derives from one at most.
DEFAULT_CONTROLS = ("HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM-135M-Instruct")
COMPARED_LISTS = 40
# Correlations of tastes. Separately trained models reach 0.5, and 4-bit copies 0.7 or more.
RELATED, COPY_LIKE = 0.6, 0.8


def default_controls(open_file: Callable[[Path], OpenModel]) -> list[OpenModel]:
    """Each is downloaded and converted when it is first opened."""

    def opener(repo: str) -> OpenModel:
        return lambda: open_file(_fetched(repo))()

    return list(map(opener, DEFAULT_CONTROLS))


def _fetched(repo: str) -> Path:
    from thatsmine.model.checkpoints import fetch_gguf  # slow to load

    try:
        return fetch_gguf(repo)
    except EndpointError as error:
        raise EndpointError(
            f"{error} The search needs it as a control; or name any small chat model that is "
            "unrelated to yours with --control."
        ) from error


class Controls:
    """Opens models on `stack`, and tries each beside the owner's on the same random lists.

    Probes that a near relative misses would be missed by the owner's own copies too.

    Attributes:
        seconds_a_list: What a list will cost the search on this machine, over all its models.
    """

    def __init__(self, owner: Scorer, rng: random.Random, stack: ExitStack) -> None:
        self._owner, self._stack = owner, stack
        deck = Deck(owner.voice, rng)
        self._lists = [deck.deal(WORDS) for _ in range(COMPARED_LISTS)]
        self._prompts = list(
            map(Conversation.drawn(owner.voice.api, deck, rng).asking, self._lists)
        )
        self._ours, seconds = self._tastes_of(owner)
        self.seconds_a_list = 2 * seconds  # the coarse copy is about as slow

    def first_unrelated(self, candidates: Sequence[OpenModel]) -> Scorer:
        names = []
        for open_model in candidates:
            with ExitStack() as trial:
                if control := self._if_below(RELATED, scorer := self._opened(open_model, trial)):
                    self._stack.enter_context(trial.pop_all())
                    return control
                names.append(scorer.voice.model.name)
        raise InputError(
            f"{' and '.join(names)} answered much as {self._owner.voice.model.name} does; "
            "give --control a model that is unrelated to it."
        )

    def rival(self, open_model: OpenModel) -> Scorer:
        if rival := self._if_below(COPY_LIKE, scorer := self._opened(open_model, self._stack)):
            return rival
        raise InputError(
            f"The rival {scorer.voice.model.name} answers as a copy of the audited model would; "
            "leave it out, or tell the two apart with `identify`."
        )

    def _opened(self, open_model: OpenModel, stack: ExitStack) -> Scorer:
        return Scorer.of(stack.enter_context(served_voice(open_model, self._owner.voice.api)))

    def _if_below(self, correlation: float, other: Scorer) -> Scorer | None:
        theirs, seconds = self._tastes_of(other)
        if self._ours @ theirs >= correlation:
            return None
        self.seconds_a_list += seconds
        return other

    def _tastes_of(self, scorer: Scorer) -> tuple[Floats, float]:
        """As a vector of length 1, with the seconds that a list took."""
        began = time.monotonic()
        found = tastes(scorer.logprobs(self._prompts, self._lists)).ravel()
        seconds = (time.monotonic() - began) / (COMPARED_LISTS + OPENING_LISTS)
        return found / (np.linalg.norm(found) + 1e-9), seconds
