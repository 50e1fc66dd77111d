"""The simulator beside llama.cpp's own samplers and servers, on real logits."""

import ctypes
import math
import re
from contextlib import contextmanager

import llama_cpp as llama
import numpy as np
import pytest
from llama_cpp.llama_grammar import JSON_GBNF
from msgspec.structs import replace

from support.servers import llama_cpp_python_server, llama_server, post, proxy
from thatsmine.simulate.sampling import Sampler
from thatsmine.simulate.settings import LLAMA_SERVER_DEFAULTS, Settings

TEXTS = ["How are you?", "river seven blue window", "Write a poem.", "Ça va? 你好 12345 !!"]
CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])
ROUNDING = 1e-5  # llama.cpp samples in float32


@pytest.fixture(scope="module")
def cases(model):
    prompts = [model.render(text, "chat") for text in TEXTS] + TEXTS
    return list(zip(map(model.tokenize, prompts), model.logits(prompts), strict=True))


@contextmanager
def chain_of(samplers):
    chain = llama.llama_sampler_chain_init(llama.llama_sampler_chain_default_params())
    for sampler in samplers:
        llama.llama_sampler_chain_add(chain, sampler)
    yield chain
    llama.llama_sampler_free(chain)


def apply(chain, logits):
    """The probability that `chain` gives each token, and the token that it drew, if it drew."""
    table = np.zeros(len(logits), CANDIDATE)
    table["id"], table["logit"] = range(len(logits)), logits
    data = table.ctypes.data_as(llama.llama_token_data_p)
    array = llama.llama_token_data_array(data=data, size=len(table), selected=-1, sorted=False)
    llama.llama_sampler_apply(chain, ctypes.byref(array))
    kept = table[: array.size]
    weights = np.exp(kept["logit"].astype(float) - kept["logit"].max())
    drawn = int(kept["id"][array.selected])
    return np.bincount(kept["id"], weights / weights.sum(), len(logits)), drawn


def dense(sampler, logits, *context):
    return np.bincount(*sampler.distribution(logits, *context), len(logits))


def distance(p, q):
    return np.abs(p - q).sum() / 2


def random_settings(generator, logits):
    likely = generator.choice(logits.argsort()[-12:], 4, replace=False).tolist()
    options = {
        "temperature": generator.uniform(0.2, 2) * (generator.random() > 0.1),
        "top_k": int(generator.integers(1, 200)),
        "top_p": generator.uniform(0.1, 0.99),
        "typical_p": generator.uniform(0.1, 0.99),
        "min_p": generator.uniform(0.001, 0.3),
        "repetition_penalty": generator.uniform(0.7, 1.6),
        "frequency_penalty": generator.uniform(-0.5, 1),
        "presence_penalty": generator.uniform(-1, 2),
        "penalty_window": int(generator.integers(0, 40)),
        "logit_bias": {token: generator.normal(0, 2) for token in likely},
        "truncate_first": False,
    }
    return Settings(**{name: value for name, value in options.items() if generator.random() < 0.5})


def llama_samplers(settings, size):
    biases = [llama.llama_logit_bias(*entry) for entry in settings.logit_bias.items()]
    penalties = settings.repetition_penalty, settings.frequency_penalty, settings.presence_penalty
    first = [
        llama.llama_sampler_init_logit_bias(
            size, len(biases), (llama.llama_logit_bias * len(biases))(*biases)
        ),
        llama.llama_sampler_init_penalties(size, settings.penalty_window, *penalties),
    ]
    cuts = [
        llama.llama_sampler_init_top_k(settings.top_k),
        llama.llama_sampler_init_typical(settings.typical_p, 1),
        llama.llama_sampler_init_top_p(settings.top_p, 1),
    ]
    min_p = llama.llama_sampler_init_min_p(settings.min_p, 1)
    temperature = llama.llama_sampler_init_temp(settings.temperature)
    if settings.truncate_first:
        return [*first, *cuts, min_p, temperature]
    return [*first, temperature, min_p, *cuts]


def test_random_chains(model, cases):
    """On 2,000 likely tokens: over all 49,152, llama.cpp's float32 sums are off by 1e-4."""
    generator = np.random.default_rng(0)
    for tokens, row in cases * 60:
        columns = np.union1d(row.argsort()[-2000:], tokens)
        logits, prompt = row[columns], columns.searchsorted(tokens).tolist()
        pieces = [model.vocabulary.pieces[token] for token in columns]
        settings = random_settings(generator, logits)
        with chain_of(llama_samplers(settings, len(logits))) as chain:
            for token in prompt:
                llama.llama_sampler_accept(chain, token)
            expected, _ = apply(chain, logits)
        # A sum that lands within rounding of its threshold may fall on either side.
        samplers = (Sampler(nudged(settings, by), pieces) for by in (0, -ROUNDING, ROUNDING))
        assert any(
            distance(dense(sampler, logits, prompt), expected) < ROUNDING for sampler in samplers
        ), settings


def nudged(settings, by):
    masses = {"top_p": settings.top_p, "typical_p": settings.typical_p}
    return replace(settings, **{name: mass + by for name, mass in masses.items() if mass < 1})


@pytest.mark.parametrize("version", [1, 2])
def test_mirostat_over_several_tokens(model, cases, version):
    generator = np.random.default_rng(version)
    for seed in range(6):
        temperature, tau, rate = generator.uniform([0.5, 1, 0.05], [1.5, 6, 0.5]).tolist()
        settings = Settings(
            temperature=temperature, mirostat=version, mirostat_tau=tau, mirostat_rate=rate
        )
        sampler = Sampler(settings, model.vocabulary.pieces)
        if version == 1:
            theirs = llama.llama_sampler_init_mirostat(len(model.vocabulary), seed, tau, rate, 100)
        else:
            theirs = llama.llama_sampler_init_mirostat_v2(seed, tau, rate)
        reply, surprise = [], 0.0
        with chain_of([llama.llama_sampler_init_temp(temperature), theirs]) as chain:
            for prompt, logits in cases:
                ours = dense(sampler, logits, prompt, reply, surprise)
                expected, drawn = apply(chain, logits)
                # Over the whole vocabulary, rounding can move the cut by a token far down the tail.
                assert distance(ours, expected) < 1e-3, (settings, reply)
                reply.append(drawn)
                surprise -= math.log2(ours[drawn])


def test_json_mode_allows_what_the_json_grammar_does(model):
    pieces = model.vocabulary.pieces
    sampler = Sampler(Settings(json_mode=True), pieces)
    flat = np.zeros(len(pieces), np.float32)
    # That grammar limits whitespace, checks UTF-8 and lacks the escape \/, so leave those out.
    plain = np.array([bool(re.fullmatch(rb"[!-.0-~]+", piece)) for piece in pieces])
    vocabulary_only = llama.Llama(str(model.path), vocab_only=True, verbose=False)
    vocabulary = llama.llama_model_get_vocab(vocabulary_only.model)
    for text in ["", '{"a', '{"a":', '{"a":[1', '{"a":tr', '{"a":"\\']:
        reply = model.tokenize(text)
        grammar = llama.llama_sampler_init_grammar(vocabulary, JSON_GBNF.encode(), b"root")
        with chain_of([grammar]) as chain:
            for token in reply:
                llama.llama_sampler_accept(chain, token)
            expected, _ = apply(chain, flat)
        ours = dense(sampler, flat, (), reply)
        assert ours[plain].any()
        assert ((ours > 0) == (expected > 0))[plain].all(), text


@pytest.fixture(scope="module", params=[llama_server, llama_cpp_python_server])
def server(request, model):
    with request.param(model.path) as base_url:
        yield base_url


def chat(base_url, text, **fields):
    body = {"messages": [{"role": "user", "content": text}], "max_tokens": 1, **fields}
    return post(f"{base_url}/chat/completions", body)


def test_real_servers_count_the_same_prompt_tokens(model, server):
    for text in TEXTS:
        raw = post(f"{server}/completions", {"prompt": text, "max_tokens": 1, "temperature": 0})
        for api, reply in ("completions", raw), ("chat", chat(server, text, temperature=0)):
            assert reply["usage"]["prompt_tokens"] == len(model.tokenize(model.render(text, api)))


def test_a_proxy_hides_settings_in_a_real_server(model, cases, server):
    second, first = cases[0][1].argsort()[-2:]
    with proxy(server, add={"temperature": 0, "logit_bias": {str(first): -100}}) as base_url:
        reply = chat(base_url, TEXTS[0], temperature=2)
    assert reply["choices"][0]["message"]["content"].encode() == model.vocabulary.pieces[second]


def test_the_preset_is_what_llama_server_does_by_default(model, cases):
    sampler = Sampler(LLAMA_SERVER_DEFAULTS, model.vocabulary.pieces)
    with llama_server(model.path) as base_url:
        # The fourth prompt can draw part of a character, which comes without probabilities.
        for prompt, logits in cases[:3]:
            body = {"prompt": prompt, "n_predict": 1, "n_probs": 40, "post_sampling_probs": True}
            reply = post(base_url.replace("/v1", "/completion"), body)
            expected = np.zeros(len(logits))
            for entry in reply["completion_probabilities"][0]["top_probs"]:
                expected[entry["id"]] = entry["prob"]
            ours = dense(sampler, logits, prompt)
            # Its logits come from other kernels than ours, and differ a little.
            assert distance(ours, expected) < 0.02
            assert ((ours > 0) == (expected > 0)).all()
