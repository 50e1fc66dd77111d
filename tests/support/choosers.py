"""Tiny GGUF models that can do what probes ask: reply with a word that they have just been given.

Their one working layer averages the words among the last few tokens. The words' vectors have
random lengths, so each model has tastes of its own, and a repeated word wins in all of them.
"""

import itertools

import gguf
import numpy as np

from model import tiny

WORDS = [
    "".join(parts)
    for parts in itertools.product("cdfghjkmpqvxz", "aeiou", ("zq", "xj", "qk", "jz"))
]
WORD_WIDTH = 56  # the other dimensions are for all other tokens
WINDOW = 28  # tokens, which reach back over a twin's list and no further
GAIN = 4.0


def _tokens(more_words):
    """llama.cpp builds a word up from its beginnings, and a reply has the capital."""
    texts = [f"▁{word[:end]}" for word in WORDS for end in range(1, 5)]
    texts += [*WORDS, *(f"▁{word.capitalize()}" for word in WORDS), *more_words]
    return tiny.TOKENS + [(text, gguf.TokenType.NORMAL) for text in dict.fromkeys(texts)]


TOKENS = _tokens(())


def tiny_model(path, seed, more_words=(), template=tiny.TEMPLATE, window=WINDOW):
    tokens, rng = _tokens(more_words), np.random.default_rng(seed)

    def build(tensors):
        for tensor in tensors.values():
            tensor[:] = 0
        vectors = rng.normal(size=(len(WORDS), WORD_WIDTH))
        vectors *= (rng.uniform(0.55, 1.45, len(WORDS)) / np.linalg.norm(vectors, axis=1))[:, None]
        vectors = dict(zip(WORDS, vectors, strict=True))
        for embedding, (text, _) in zip(tensors["token_embd.weight"], tokens, strict=True):
            if (vector := vectors.get(text.lstrip("▁").lower())) is not None:
                embedding[:WORD_WIDTH] = vector
            else:
                # So that other prompts get replies of their own too.
                embedding[:WORD_WIDTH] = rng.normal(0, 0.03, WORD_WIDTH)
                embedding[WORD_WIDTH:] = rng.normal(size=tiny.WIDTH - WORD_WIDTH)
        tensors["blk.0.attn_v.weight"][:WORD_WIDTH, :WORD_WIDTH] = np.eye(WORD_WIDTH)
        tensors["blk.0.attn_output.weight"][:] = np.eye(tiny.WIDTH)
        tensors["blk.0.attn_norm.weight"][:] = 1
        tensors["blk.0.post_attention_norm.weight"][:] = 100
        tensors["output_norm.weight"][:WORD_WIDTH] = GAIN

    return tiny.write_model(
        path,
        architecture="gemma2",
        tokens=tokens,
        template=template,
        change_tensors=build,
        settings={"attention.sliding_window": window},
    )
