"""The hosts that every method of bench/comparison.py faces, and how an answer is marked."""

import pickle
from typing import NamedTuple

import numpy as np

from support import models
from support.rehearsal import SETTINGS, Host, Weights, like_llama_server
from thatsmine.model import Model
from thatsmine.paper import Owner, choosing

ALPHA = 0.05  # at a smaller level, MMD's resampling would take too long
MOST_DRAWS = 32_768
OWNER, COPIES, SIBLING = "135m", ("F16", "Q4_K_M", "Q2_K"), "360m"
FILES = {copy: (OWNER, copy) for copy in COPIES} | {SIBLING: (SIBLING,)}
DEFAULT, HIDDEN = "default samplers", "hidden settings"
RIGHT, WRONG, UNDECIDED = "right", "wrong", "undecided"


class Trial(NamedTuple):
    """One run against one host. The hosts of a scene have the same settings."""

    samplers: str
    scene: int
    host: str
    number: int

    @property
    def settings(self):
        rng = np.random.default_rng(self.scene)
        return SETTINGS["ordinary"](rng) if self.samplers == HIDDEN else like_llama_server()

    def set_up(self, hosts):
        rng = np.random.default_rng([self.scene, self.number, self.samplers == HIDDEN])
        noise = 0.03 if self.host == "F16" else 0.15  # of another machine's arithmetic
        return Host(hosts[self.host], self.settings, rng, noise), rng

    def mark(self, is_taken_for_copy):
        return RIGHT if is_taken_for_copy == (self.host in COPIES) else WRONG


def trials(scenes):
    """The sibling is run as often as the copies together."""
    return [
        Trial(samplers, scene, host, number)
        for samplers in (DEFAULT, HIDDEN)
        for scene in range(scenes)
        for number, host in enumerate([*COPIES, *[SIBLING] * len(COPIES)])
    ]


def kept(path, compute):
    if not path.exists():
        path.write_bytes(pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())


def load_requests(folder):
    """Each host's weights, over the whole vocabulary, on the paper's pool of contexts."""

    def weights(file, texts, prompts):
        with Model(models.path(*file)) as model:
            return Weights(texts, model.vocabulary.pieces, model.logits_of_tokens(prompts), prompts)

    def compute():
        with Model(models.path(OWNER)) as model:
            owner = Owner(model)
            texts = choosing.context_pool(owner, np.random.default_rng(0))
            prompts = [owner.prompt_tokens(text) for text in texts]
        return {label: weights(file, texts, prompts) for label, file in FILES.items()}

    return kept(folder / "requests.pickle", compute)
