"""A ratio means something only if both sides compute the same thing."""

import random
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model import plain
from model.tiny import ARCHITECTURES, write_model
from support.choosers import TOKENS
from thatsmine.benchmarking import accumulating, logits, scanning, searching
from thatsmine.benchmarking.contest import Setup
from thatsmine.benchmarking.prefix_loop import PrefixLoop
from thatsmine.probes.words import Deck


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_loop_gives_the_engines_logits(tmp_path, architecture):
    path = write_model(tmp_path / "m.gguf", architecture, tokens=TOKENS)
    setup, columns = Setup(path, 1), np.arange(3, 99)
    loop = PrefixLoop(setup.model, 1, on_gpu=False, flash_attention=True)
    with setup.voice("chat") as (model, voice), closing(loop):
        prompts = logits.probes(voice, random.Random(0), 2)
        ours, theirs = model.logits_of_tokens(prompts, columns), loop.logits(prompts, columns)
    assert np.median(np.abs(ours - theirs).max(axis=1)) < 0.01 < np.ptp(ours, axis=0).min()


def test_unrelated_prompts_share_little_beyond_the_templates_opening(tiny_path):
    rng = random.Random(0)
    with Setup(tiny_path, 1).voice("chat") as (_, voice):
        one, other = (searching.unrelated(voice, Deck(voice, rng), rng) for _ in range(2))
    assert one[:6] == other[:6] and one[:60] != other[:60]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("ab", max_size=4).map(str.encode), max_size=12))
def test_the_sorted_scan_finds_the_atomic_tokens(pieces):
    assert scanning.plain_atomic(scanning.in_order(pieces)) == plain.atomic(pieces)


def test_the_evidence_agrees_with_the_plain_formulas():
    rounds = accumulating.rounds_of(600, random.Random(0))
    trace = accumulating.accumulate(rounds)
    assert trace == pytest.approx(accumulating.accumulate_plainly(rounds)) and trace[-1] > 10
