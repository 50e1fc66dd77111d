import random
import signal
from concurrent.futures import ThreadPoolExecutor

import llama_cpp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model.tiny import ARCHITECTURES, BOS, TOKENS, write_model
from thatsmine.errors import InputError
from thatsmine.model import Model

# The cache holds F16, and llama.cpp picks attention kernels by the size of the batch.
ROUNDING = 0.02


class Reference:
    """Each prompt whole and alone, through llama-cpp-python's own high-level class."""

    def __init__(self, path):
        self.llama = llama_cpp.Llama(
            str(path), n_ctx=4096, n_threads=1, n_threads_batch=1, verbose=False
        )

    def __call__(self, token_lists):
        return np.array([self.row(tokens) for tokens in token_lists])

    def row(self, tokens):
        self.llama.reset()
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(self.llama.ctx), False)
        self.llama.eval(tokens)
        logits = llama_cpp.llama_get_logits_ith(self.llama.ctx, -1)
        return np.ctypeslib.as_array(logits, (self.llama.n_vocab(),)).copy()


@pytest.fixture(scope="module", params=ARCHITECTURES)
def pair(request, tmp_path_factory):
    path = write_model(tmp_path_factory.mktemp("tiny") / "model.gguf", request.param)
    with Model(path, threads=1) as model:
        yield model, Reference(path)


def branching_prompts(seed, count, longest_step):
    """Each prompt leaves an earlier one anywhere: duplicates and prefixes come up too."""
    rng = random.Random(seed)
    prompts = [[rng.randrange(3, 9) for _ in range(20)]]
    while len(prompts) < count:
        stem = rng.choice(prompts)
        step = [rng.randrange(3, 9) for _ in range(rng.randint(0, longest_step))]
        prompts.append(stem[: rng.randint(1, len(stem))] + step)
    return prompts


def count_nodes(prompts):
    return len({tuple(prompt[:n]) for prompt in prompts for n in range(1, len(prompt) + 1)})


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=ROUNDING)


@pytest.mark.parametrize(("count", "longest_step"), [(400, 1), (150, 12), (12, 600)])
def test_tree_agrees_with_whole_prompts(pair, count, longest_step):
    model, reference = pair
    prompts = branching_prompts(0, count, longest_step)
    expected = reference(prompts)
    assert expected.std(axis=0).mean() > 10 * ROUNDING
    assert_close(model.logits_of_tokens(prompts), expected)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.lists(st.lists(st.integers(3, 4), min_size=1, max_size=6), min_size=1)))
def test_what_one_call_leaves_cached_does_not_change_the_next(pair, calls):
    model, reference = pair
    for prompts in calls:
        assert_close(model.logits_of_tokens(prompts), reference(prompts))


def test_branching_far_behind_a_long_prompt(pair):
    model, reference = pair
    long = random.Random(0).choices(range(3, 200), k=2000)
    for prompts in ([long], [[*long, 5, 6]], [[*long[:1000], 7]], [long[:30], [*long[:700], 9]]):
        assert_close(model.logits_of_tokens(prompts), reference(prompts))


def test_real_model_agrees_with_whole_prompts(smollm):
    texts = ["Describe the river.", "Describe the sky.", "How are you?", "Describe the river."]
    prompts = [smollm.render(text, "chat") for text in texts]
    logits = smollm.logits(prompts)
    assert logits.dtype == np.float32
    assert_close(logits, Reference(smollm.path)([smollm.tokenize(prompt) for prompt in prompts]))


@pytest.mark.parametrize(("count", "longest_step"), [(2000, 1), (500, 12), (12, 600)])
def test_each_node_is_computed_once_across_batches(tiny, count, longest_step):
    prompts = branching_prompts(1, count, longest_step)
    tiny.logits_of_tokens(prompts, [0])
    assert tiny.tokens_computed == count_nodes(prompts)


def test_shared_preamble_stays_cached_between_calls(pair):
    model, _ = pair
    preamble = list(range(10, 50))
    model.logits_of_tokens([[*preamble, 3], [*preamble, 4]])
    before = model.tokens_computed
    model.logits_of_tokens([[*preamble, 5, 5], [*preamble, 6]])
    assert model.tokens_computed - before == 3


def test_candidates_share_their_family_s_stem_and_a_batch(pair):
    model, reference = pair
    stems = [[9, 9, family, *range(20, 50)] for family in range(10, 13)]
    prompts = [[*stem, 60 + n, *range(n % 3)] for stem in stems for n in range(8)]
    before, batches = model.tokens_computed, []
    logits = model.logits_of_tokens(prompts, progress=lambda *step: batches.append(step))
    assert_close(logits, reference(prompts))
    assert model.tokens_computed - before == count_nodes(prompts)
    assert len(batches) <= 1 + 2 * len(stems)


def test_columns_and_top_logits_are_selections_of_the_whole_row(tiny):
    prompts = ["ab", "ba", "ab a"]
    whole = tiny.logits(prompts)
    for columns in ([7, 0, 7, len(TOKENS) - 1], np.array([5, 4]), []):
        assert_close(tiny.logits(prompts, columns), whole[:, columns])
    for k in (1, 5, len(TOKENS)):
        ids, logits = tiny.top_logits(prompts, k)
        assert_close(logits, -np.sort(-whole)[:, :k])
        assert_close(logits, np.take_along_axis(whole, ids, axis=1))
        assert all(len(set(row)) == k for row in ids)


def test_no_prompts_give_no_rows(tiny):
    assert tiny.logits([]).shape == (0, len(TOKENS))


def test_progress_counts_every_row(tiny):
    seen = []
    tiny.logits_of_tokens(branching_prompts(2, 300, 12), progress=lambda *step: seen.append(step))
    assert len(seen) > 1 and seen == sorted(seen) and seen[-1] == (300, 300)


def test_ctrl_c_stops_a_run_and_leaves_the_model_usable(pair):
    model, reference = pair
    prompts = branching_prompts(3, 200, 12)
    before = model.tokens_computed
    # No Python code runs during the call, so only the engine's own check can see the signal.
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    many = [[*prompt, n // 200, *range(50)] for n, prompt in enumerate(prompts * 10)]
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
            model.logits_of_tokens(many, [0])
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert model.tokens_computed - before < len(many) * 50 / 2
    assert_close(model.logits_of_tokens(prompts[:20]), reference(prompts[:20]))


def test_threads_take_turns(tiny):
    calls = [branching_prompts(seed, 60, 12) for seed in range(8)]
    expected = [tiny.logits_of_tokens(prompts) for prompts in calls]
    with ThreadPoolExecutor(4) as pool:
        assert_close(list(pool.map(tiny.logits_of_tokens, calls)), expected)


def test_closing_lets_a_run_finish_and_refuses_the_next(tiny):
    prompts = branching_prompts(4, 200, 12)
    expected = tiny.logits_of_tokens(prompts)
    assert_close(tiny.logits_of_tokens(prompts, progress=lambda *_: tiny.close()), expected)
    with pytest.raises(InputError, match="closed"):
        tiny.logits(["a"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.logits_of_tokens([[3], []]), "empty"),
        (lambda m: m.logits_of_tokens([[-1]]), "id -1"),
        (lambda m: m.logits_of_tokens([[len(TOKENS)]]), "not in the vocabulary"),
        (lambda m: m.logits_of_tokens([[3] * 4097]), "4097 tokens.*4096"),
        (lambda m: m.logits(["a"], [len(TOKENS)]), "not in the vocabulary"),
        (lambda m: m.logits(["a" * 10**7]), "characters"),
        (lambda m: m.logits(["\ud800"]), "Unicode"),
        (lambda m: m.logits("a"), "list of strings"),
        (lambda m: m.logits(["a"], progress=lambda *_: m.logits(["b"])), "callback"),
        (lambda m: m.top_logits(["a"], 0), "top 0"),
        (lambda m: m.top_logits(["a"], len(TOKENS) + 1), "ask for 1 to"),
    ],
)
def test_bad_calls_are_refused(tiny, call, message):
    with pytest.raises(InputError, match=message):
        call(tiny)
    assert tiny.logits(["a"]).shape == (1, len(TOKENS))


def test_prompts_may_fill_the_context_but_not_pass_it(tmp_path):
    model = Model(write_model(tmp_path / "m.gguf", settings={"context_length": 512}), threads=1)
    prompts = [[3] * 512, [3] * 511 + [4], [3] * 500 + [5] * 12, [6] * 512]
    assert_close(model.logits_of_tokens(prompts), Reference(model.path)(prompts))
    with pytest.raises(InputError, match="shorten it to 512"):
        model.logits_of_tokens([[3] * 513])


def test_non_finite_logits_are_an_error_even_outside_the_columns(tmp_path):
    def spoil(tensors):
        tensors["token_embd.weight"][100] = np.nan

    model = Model(write_model(tmp_path / "m.gguf", change_tensors=spoil), threads=1)
    with pytest.raises(InputError, match="not finite"):
        model.logits(["a"], [0])


@pytest.mark.parametrize("text", ["ab", "<s>ab", "<s><s>ab"])
def test_bos_comes_exactly_once(tiny, text):
    assert tiny.tokenize(text) == [BOS, *tiny.vocabulary.ids_showing(" ab")]


def test_bos_is_not_added_unless_the_file_asks(tmp_path):
    model = Model(write_model(tmp_path / "m.gguf", add_bos=False), threads=1)
    assert model.tokenize("ab").count(BOS) == 0
    assert model.tokenize("<s>ab").count(BOS) == 1
