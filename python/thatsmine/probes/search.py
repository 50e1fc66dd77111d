"""The search for lists from which the owner's model picks a word that other models do not.

Random lists are tried on every model. The best are kept, and tried again with their strongest
foil replaced. A twin's foils are replaced too, until the owner's odds on it are those on a probe.
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from msgspec.structs import replace
from scipy.special import expit

from thatsmine.arrays import Floats
from thatsmine.probes.conversations import REPEATS, Conversation, twinned
from thatsmine.probes.pool import PROBES, TWINS, WORDS, Choice, logprobs_of, margins_of
from thatsmine.probes.scoring import Scorer
from thatsmine.probes.words import Deck, are_distinct

SURE = 4.0  # nats of margin, beyond which a model's choice hardly gets surer
SPARE_FOILS = 16  # the most liked or disliked words so far, from which a new foil is drawn
TOO_STRONG = 0.08  # by which the owner's chance on a conversation's twins may pass that on probes
# An owner whose tastes spread less than this, in nats, has less margin to spare for other aims.
AMPLE_SPREAD = 1.6


@dataclass(frozen=True)
class Panel:
    """The models that the search consults, and what each counts for in a probe's merit.

    The `copy` is the owner's model, disturbed as a host may disturb it.
    """

    owner: Scorer
    copy: Scorer
    controls: Sequence[Scorer]
    copy_weight: float = 0.4  # taken from the owner's weight of 1
    control_weight: float = 0.5
    # Nats by which a twin may miss its margin, for each nat that suits the controls or the copy.
    twin_appeal: float = 0.25

    def sparing(self, share: float) -> "Panel":
        """With the other models' say cut to `share`."""
        weights = share * self.copy_weight, share * self.control_weight, share**2 * self.twin_appeal
        return Panel(self.owner, self.copy, self.controls, *weights)

    @property
    def scorers(self) -> list[Scorer]:
        return [self.owner, self.copy, *self.controls]

    def merits(self, leads: Floats) -> Floats:
        """From how far each model, on the first axis, favours some words."""
        owner, copy = 2 * SURE * np.tanh(leads[:2] / (2 * SURE))
        others = np.maximum(leads[2:].max(axis=0), -SURE)
        merits: Floats = owner + self.copy_weight * (copy - owner) - self.control_weight * others
        return merits


def tastes(logprobs: Floats) -> Floats:
    """Each word's lead, less what its place explains. The last axes are lists and words."""
    leads = logprobs - logprobs.mean(axis=-1, keepdims=True)
    found: Floats = leads - leads.mean(axis=-2, keepdims=True)
    return found


def lists_tried(breadth: int, steps: int) -> int:
    """In one conversation."""
    return (breadth + 2) * PROBES + (breadth + 1) * TWINS + steps * breadth * (PROBES + TWINS)


class Search:
    """Of one conversation. `breadth` is how many lists it tries in each step, for each probe."""

    def __init__(
        self, panel: Panel, conversation: Conversation, deck: Deck, rng: random.Random, breadth: int
    ) -> None:
        self._panel, self._conversation, self._deck, self._rng = panel, conversation, deck, rng
        self._breadth = breadth
        self._scales: Floats = np.ones(0)  # which give each model's tastes the owner's spread
        self._probes: list[Choice] = []
        self._twins: list[Choice] = []

    def run(self, steps: int) -> list[Choice]:
        """The conversation's probes and twins, in random order."""
        deal, breadth = self._deck.deal, self._breadth
        self._try(
            [self._draft(deal(WORDS), twin=False) for _ in range((breadth + 2) * PROBES)]
            + [self._draft(deal(WORDS), twin=True) for _ in range((breadth + 1) * TWINS)]
        )
        spreads = tastes(self._logprobs_of_probes()).std(axis=(1, 2)) + 1e-6
        self._scales = spreads[0] / spreads[:, None]
        self._panel = self._panel.sparing(min(float(spreads[0]) / AMPLE_SPREAD, 1))
        for _ in range(steps):
            self._try(self._variations())
        probes = self._best_probes()
        self._deck.spend(probe.words[probe.aim] for probe in probes)
        found = list(map(self._counted, probes + self._matched_twins(_targets(probes))))
        return self._rng.sample(found, len(found))

    def _best_probes(self) -> list[Choice]:
        """The aims take each place equally often, so a taste for a place earns only chance."""
        tried = self._probes
        answered = np.logaddexp.reduce([probe.logprobs[0] for probe in tried], axis=1)
        best: list[Choice] = []
        aims: set[str] = set()
        merits = self._panel.merits(self._scales * margins_of(tried)) + answered
        is_spent = [self._deck.is_spent(probe.words[probe.aim]) for probe in tried]
        for at in np.lexsort((-merits, is_spent)):
            probe = tried[at]
            has_room = sum(other.aim == probe.aim for other in best) < PROBES // WORDS
            if has_room and probe.words[probe.aim] not in aims:
                best.append(probe)
                aims.add(probe.words[probe.aim])
        return best

    def _matched_twins(self, targets: Floats) -> list[Choice]:
        """A model may heed repetition more than any foil offsets. Then the aim is repeated less."""
        twins = self._best_twins(targets)
        if (expit(margins_of(twins)[0]) - expit(targets)).mean() <= TOO_STRONG:
            return twins
        words = [list(twin.words) for twin in twins]
        self._try([self._draft(own, twin=True, repeats=n) for own in words for n in range(REPEATS)])
        return self._best_twins(targets)

    def _best_twins(self, targets: Floats) -> list[Choice]:
        found = margins_of(self._twins)
        followed = np.minimum(found[2:].mean(axis=0), SURE)
        unused, best = np.ones(len(self._twins), bool), []
        for target in targets:
            appeal = followed - np.maximum(found[1] - target, 0)
            misfit = np.abs(found[0] - target) - self._panel.twin_appeal * appeal
            best.append(self._twins[int(np.where(unused, misfit, np.inf).argmin())])
            unused &= [twin.words[0] != best[-1].words[0] for twin in self._twins]
        return best

    def _variations(self) -> list[Choice]:
        probes, ranked = self._best_probes(), self._ranked_words()
        disliked, liked = ranked[:SPARE_FOILS], ranked[-SPARE_FOILS:]
        drafts = [
            self._varied(probe, disliked, strengthen=True) for probe in probes * self._breadth
        ]
        targets = _targets(probes)
        twins = self._best_twins(targets)
        for twin, is_weak in zip(twins, margins_of(twins)[0] < targets, strict=True):
            foils = disliked if is_weak else liked
            drafts += [self._varied(twin, foils, strengthen=is_weak) for _ in range(self._breadth)]
        return drafts

    def _ranked_words(self) -> list[str]:
        """By their mean merit in the lists so far, the least first."""
        merits = self._panel.merits(self._scales[:, None] * tastes(self._logprobs_of_probes()))
        by_word = defaultdict(list)
        for probe, own in zip(self._probes[::WORDS], merits.tolist(), strict=True):
            for word, merit in zip(probe.words, own, strict=True):
                by_word[word].append(merit)
        return sorted(by_word, key=lambda word: fmean(by_word[word]))

    def _logprobs_of_probes(self) -> Floats:
        """By model, list and word. Each list stands among the probes once for each aim."""
        return logprobs_of(self._probes[::WORDS])

    def _varied(self, choice: Choice, spare: list[str], *, strengthen: bool) -> Choice:
        """With one of `spare` in the place of its strongest foil, or else of its weakest."""
        ours = np.mean(choice.logprobs[:2], axis=0)
        foils = [place for place in np.argsort(ours) if place != choice.aim]
        fitting = [word for word in spare if are_distinct([*choice.words, word])]
        words = list(choice.words)
        if fitting:
            words[foils[-1 if strengthen else 0]] = self._rng.choice(fitting)
        return self._draft(words, twin=choice.twin)

    def _draft(self, words: list[str], *, twin: bool, repeats: int = REPEATS) -> Choice:
        prompt = self._conversation.asking(twinned(words, repeats) if twin else words)
        return Choice(
            prompt=prompt, words=tuple(words), aim=0, twin=twin, prompt_tokens=0, logprobs=()
        )

    def _counted(self, choice: Choice) -> Choice:
        return replace(choice, prompt_tokens=len(self._panel.owner.tokens(choice.prompt)))

    def _try(self, drafts: list[Choice]) -> None:
        prompts, lists = [draft.prompt for draft in drafts], [draft.words for draft in drafts]
        found = np.stack([scorer.logprobs(prompts, lists) for scorer in self._panel.scorers], 1)
        for draft, logprobs in zip(drafts, found.round(2).tolist(), strict=True):
            tried = replace(draft, logprobs=tuple(map(tuple, logprobs)))
            if tried.twin:
                self._twins.append(tried)
            else:
                self._probes += [replace(tried, aim=aim) for aim in range(WORDS)]


def _targets(probes: list[Choice]) -> Floats:
    """The owner's margin that each twin should have, for a sampler to treat it as a probe."""
    targets: Floats = np.sort(margins_of(probes)[0]).reshape(TWINS, -1).mean(axis=1)
    return targets
