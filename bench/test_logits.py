"""First-token logits for chat prompts, beside llama-cpp-python: `pytest bench/test_logits.py`.

Each case handles the same prompts, so times compare directly. The floor is the time that the
engine's number of tokens takes as plain long prompts, with almost no logits to compute.
"""

import random

import llama_cpp
import pytest

import support.models
from thatsmine.model import Model
from thatsmine.model.cores import usable_cores

PROMPTS = 128
LONG_PROMPT_TOKENS = 256


@pytest.fixture(scope="module", params=["F16", "Q8_0", "Q4_0"])
def model(request):
    with Model(support.models.path("135m", request.param)) as model:
        yield model


@pytest.fixture(scope="module")
def prompts(model):
    """As in a probe search: a few cues, each followed by differing words."""
    pieces = model.vocabulary.pieces[1000:6000]
    words = [piece.decode() for piece in pieces if piece[:1] == b" " and piece[1:].isalpha()]
    rng = random.Random(0)
    cues = ["Describe" + "".join(rng.choices(words, k=5)) + "." for _ in range(8)]
    texts = [rng.choice(cues) + "".join(rng.choices(words, k=3)) for _ in range(PROMPTS)]
    return [model.render(text, "chat") for text in texts]


@pytest.fixture(scope="module")
def llama(model):
    threads = {"n_threads": usable_cores(), "n_threads_batch": usable_cores()}
    return llama_cpp.Llama(
        str(model.path), n_gpu_layers=-1, flash_attn=True, verbose=False, **threads
    )


@pytest.fixture
def measure(benchmark, model):
    benchmark.group = model.file_type
    benchmark.extra_info["prompts"] = PROMPTS
    return lambda work: benchmark.pedantic(work, rounds=3)


def test_prefix_tree(measure, model, prompts):
    measure(lambda: model.logits(prompts))


def test_baseline_whole_prompt_each_time(measure, model, prompts, llama):
    def work():
        for prompt in prompts:
            llama.reset()
            llama.eval(model.tokenize(prompt))

    measure(work)


def test_baseline_sorted_and_reusing_the_previous_prefix(measure, model, prompts, llama):
    def work():
        previous = []
        for tokens in sorted(map(model.tokenize, prompts)):
            llama.n_tokens = llama.longest_token_prefix(previous, tokens[:-1])
            llama.eval(tokens[llama.n_tokens :])
            previous = tokens

    measure(work)


def test_floor_as_many_tokens_in_long_prompts(measure, model, prompts, llama):
    before = model.tokens_computed
    model.logits(prompts)
    tokens = range(model.tokens_computed - before)

    def work():
        for start in tokens[::LONG_PROMPT_TOKENS]:
            llama.reset()
            llama.eval(tokens[start : start + LONG_PROMPT_TOKENS])

    measure(work)
