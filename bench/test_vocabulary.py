"""Vocabulary scans in C++, beside plain Python: `pytest bench/test_vocabulary.py`."""

import random

import pytest

import support.models
from model import plain
from thatsmine.model import Model, Vocabulary

LARGE_VOCABULARY = 262_144
ECHO_PROMPTS = 20_000


@pytest.fixture(scope="module")
def model():
    with Model(support.models.path("135m")) as model:
        yield model


@pytest.fixture(scope="module")
def large(model):
    """A real vocabulary, grown to the size of the largest by joining pairs of its tokens."""
    pieces, rng = model.vocabulary.pieces, random.Random(0)
    joined = (b"".join(rng.choices(pieces, k=2)) for _ in range(LARGE_VOCABULARY - len(pieces)))
    return Vocabulary([*pieces, *joined])


@pytest.fixture(scope="module")
def prompts(model):
    pieces = model.vocabulary.pieces
    words = [piece.decode() for piece in pieces if piece[:1] == b" " and piece[1:].isalpha()]
    rng = random.Random(0)
    return [model.render("".join(rng.choices(words, k=10)), "chat") for _ in range(ECHO_PROMPTS)]


@pytest.mark.benchmark(group="atomic tokens among 262,144")
class TestAtomic:
    def test_scan(self, benchmark, large):
        benchmark(large.atomic)

    def test_sort_and_scan(self, benchmark, large):
        benchmark(lambda: Vocabulary(large.pieces).atomic())

    def test_baseline_plain_python(self, benchmark, large):
        benchmark(plain.atomic, large.pieces)


@pytest.mark.benchmark(group="echoes of one prompt")
class TestEchoes:
    def test_scan(self, benchmark, model, prompts):
        benchmark(model.vocabulary.echoes, prompts[0], model.tokenize(prompts[0]))

    def test_baseline_plain_python(self, benchmark, model, prompts):
        benchmark(plain.echoes, model.vocabulary.pieces, prompts[0], model.tokenize(prompts[0]))


@pytest.mark.benchmark(group="echoes of 20,000 prompts among 500 tokens")
def test_echo_mask(benchmark, model, prompts):
    token_lists = [model.tokenize(prompt) for prompt in prompts]
    benchmark(model.vocabulary.echo_mask, prompts, token_lists, range(500))
