"""First-token logits for the prompts of a probe search, beside a loop over llama-cpp-python."""

import random
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

import numpy as np

from thatsmine.arrays import Floats, Ints
from thatsmine.benchmarking.contest import Contest, Contests, Setup, Unmeasurable
from thatsmine.benchmarking.measuring import rate_of
from thatsmine.benchmarking.prefix_loop import PrefixLoop
from thatsmine.model import Model
from thatsmine.model.devices import find_gpus
from thatsmine.probes.conversations import Conversation
from thatsmine.probes.pool import WORDS
from thatsmine.probes.voice import Voice
from thatsmine.probes.words import Deck

CPU_CONVERSATIONS, GPU_CONVERSATIONS = 2, 56
LISTS = 32  # in each
COLUMNS = 512
LONG_PROMPT = 256  # tokens; attention slows a longer one, and a shorter one batches worse

Prompts = list[list[int]]


def chat_probes(setup: Setup, rng: random.Random) -> Contests:
    return _against_the_loop(setup, rng, "chat", "cpu")


def raw_probes(setup: Setup, rng: random.Random) -> Contests:
    return _against_the_loop(setup, rng, "completions", "cpu")


def on_cuda(setup: Setup, rng: random.Random) -> Contests:
    return _against_the_loop(setup, rng, "chat", "CUDA")


def on_metal(setup: Setup, rng: random.Random) -> Contests:
    return _against_the_loop(setup, rng, "chat", "Metal")


def share_of_limit(setup: Setup, rng: random.Random) -> Contests:
    """Only the tokens that the engine computes count for it, though it also gives many logits."""
    with setup.voice("chat") as (model, voice):
        columns = _columns(model, rng)

        def long_prompts(count: int) -> Prompts:
            return [rng.choices(range(len(model.vocabulary)), k=LONG_PROMPT) for _ in range(count)]

        def ours(prompts: Prompts) -> int:
            before = model.tokens_computed
            model.logits_of_tokens(prompts, columns)
            return model.tokens_computed - before

        def baseline(prompts: Prompts) -> int:
            return len(loop.logits(prompts, columns)) * LONG_PROMPT

        ours(probes(voice, rng, 1))
        with _best_loop(setup, long_prompts(2), columns, on_gpu=False) as loop:
            while True:
                yield Contest(
                    partial(ours, probes(voice, rng, CPU_CONVERSATIONS)),
                    partial(baseline, long_prompts(3)),
                    f"prompts of {LONG_PROMPT} tokens; {loop.note}",
                )


def probes(voice: Voice, rng: random.Random, conversations: int) -> Prompts:
    """The lists that the search tries first in some conversations."""
    deck, prompts = Deck(voice, rng), []
    for _ in range(conversations):
        conversation = Conversation.drawn(voice.api, deck, rng)
        prompts += [conversation.asking(deck.deal(WORDS)) for _ in range(LISTS)]
    return [voice.model.prompt(prompt, voice.api, voice.rendering) for prompt in prompts]


def _against_the_loop(setup: Setup, rng: random.Random, api: str, device: str) -> Contests:
    on_gpu = device != "cpu"
    if on_gpu and not any(gpu.backend == device.lower() for gpu in find_gpus()):
        raise Unmeasurable(f"llama.cpp finds no {device} device")
    with setup.voice(api, device) as (model, voice):
        columns, sample = _columns(model, rng), probes(voice, rng, 1)
        model.logits_of_tokens(sample, columns)
        with _best_loop(setup, sample, columns, on_gpu=on_gpu) as loop:
            while True:
                prompts = probes(voice, rng, GPU_CONVERSATIONS if on_gpu else CPU_CONVERSATIONS)
                yield Contest(
                    partial(_rows, model.logits_of_tokens, prompts, columns),
                    partial(_rows, loop.logits, prompts, columns),
                    f"{len(prompts):,} prompts on {model.computation.backend}; {loop.note}",
                )


@contextmanager
def _best_loop(
    setup: Setup, sample: Prompts, columns: Ints, *, on_gpu: bool
) -> Iterator[PrefixLoop]:
    """Flash attention helps some models and batch sizes and hurts others, so both are tried."""

    @contextmanager
    def warm_loop(flash: bool) -> Iterator[PrefixLoop]:
        loop = PrefixLoop(setup.model, setup.threads, on_gpu=on_gpu, flash_attention=flash)
        with closing(loop):
            loop.logits([sample[0][:1]], columns)
            yield loop

    def rate(flash: bool) -> float:
        with warm_loop(flash) as loop:
            return rate_of(partial(_rows, loop.logits, sample, columns))

    with warm_loop(max((True, False), key=rate)) as loop:
        loop.logits(sample[:1], columns)  # the template's opening, which the engine holds too
        yield loop


def _columns(model: Model, rng: random.Random) -> Ints:
    return np.array(rng.choices(range(len(model.vocabulary)), k=COLUMNS))


def _rows(logits: Callable[[Prompts, Ints], Floats], prompts: Prompts, columns: Ints) -> int:
    return len(logits(prompts, columns))
