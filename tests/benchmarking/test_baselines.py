"""A ratio means something only if both sides compute the same thing."""

import random
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model import plain
from model.tiny import ARCHITECTURES, write_model
from support import invented
from thatsmine.benchmarking import accumulating, logits, scanning, searching
from thatsmine.benchmarking.contest import Setup
from thatsmine.benchmarking.prefix_loop import PrefixLoop
from thatsmine.draws import Answer
from thatsmine.evidence.replies import Replies
from thatsmine.evidence.witness import build_witness, choose_witness


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_loop_gives_the_engines_logits(tmp_path, architecture):
    setup, columns = Setup(write_model(tmp_path / "m.gguf", architecture), 1), np.arange(3, 99)
    loop = PrefixLoop(setup.model, 1, on_gpu=False, flash_attention=True)
    with setup.voice("chat") as (model, voice), closing(loop):
        prompts = logits.probes(voice, random.Random(0), 2)
        ours, theirs = model.logits_of_tokens(prompts, columns), loop.logits(prompts, columns)
    assert np.median(np.abs(ours - theirs).max(axis=1)) < 0.01 < np.ptp(ours, axis=0).min()


def test_unrelated_prompts_keep_only_their_length_and_the_templates_opening(tiny_path):
    with Setup(tiny_path, 1).voice("chat") as (model, voice):
        (prompt,), opening = voice.prompts(["Describe a river."]), model.tokenize("[user]")
        unrelated = searching.unrelated(model, voice, "Describe a river.", random.Random(0))
    assert len(unrelated) == len(prompt)
    assert unrelated[: len(opening)] == opening
    assert unrelated[len(opening)] != prompt[len(opening)]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("ab", max_size=4).map(str.encode), max_size=12))
def test_the_sorted_scan_finds_the_atomic_tokens(pieces):
    assert scanning.plain_atomic(scanning.in_order(pieces)) == plain.atomic(pieces)


@pytest.mark.parametrize("served", [1, 2], ids=["copy", "stranger"])
def test_counts_and_evidence_agree_with_the_plain_formulas(served):
    table, rng = invented.table(1, "owner"), random.Random(0)
    witness = build_witness(table, choose_witness(Replies(table), with_variants=False))
    rounds = accumulating.rounds_of(invented.table(served, "host"), witness, 1600, rng)
    odd = [(None, None), ("new", "new"), ("new", "other"), (None, "w1")]
    rounds[3].answers[: len(odd)] = map(Answer, odd)

    replies, trace = accumulating.accumulate(table, witness, rounds)
    for done in (1, 4, len(rounds)):
        expected = accumulating.accumulate_plainly(table, witness, rounds[:done])
        assert trace[done - 1] == pytest.approx(expected.log_evidence)
    assert (trace[-1] > 0) == (served == 1)
    cells = replies.cells()
    drawn = zip(cells.probes, (replies.texts[symbol] for symbol in cells.symbols), strict=True)
    assert dict(zip(drawn, cells.counts, strict=True)) == expected.counts
    assert replies.draws_of(witness.probes).sum() == replies.total == 1600
