"""Finding the tokens that echo a prompt, beside plain Python: `pytest bench/test_echoes.py`."""

import random

import pytest

import support.models
from model import plain
from thatsmine.model import Model
from thatsmine.probes.tails import grown

PROMPTS = 20_000


@pytest.fixture(scope="module")
def model():
    with Model(support.models.path("135m")) as model:
        yield model


@pytest.fixture(scope="module")
def prompts(model):
    rng = random.Random(0)
    return [model.render(grown("", rng, 10), "chat") for _ in range(PROMPTS)]


@pytest.mark.benchmark(group="echoes of one prompt")
class TestEchoes:
    def test_scan(self, benchmark, model, prompts):
        benchmark(model.vocabulary.echoes, prompts[0], model.tokenize(prompts[0]))

    def test_baseline_plain_python(self, benchmark, model, prompts):
        benchmark(plain.echoes, model.vocabulary.pieces, prompts[0], model.tokenize(prompts[0]))


@pytest.mark.benchmark(group=f"echoes of {PROMPTS:,} prompts among 500 tokens")
def test_echo_mask(benchmark, model, prompts):
    token_lists = [model.tokenize(prompt) for prompt in prompts]
    benchmark(model.vocabulary.echo_mask, prompts, token_lists, range(500))
