"""The vocabulary scans in plain Python: what the C++ kernels must agree with."""

import itertools
import unicodedata
from collections import Counter


def lookalikes(pieces):
    lowest = {}
    return [lowest.setdefault(piece, token) for token, piece in enumerate(pieces)]


def readable(piece, whole_characters):
    return piece and not (whole_characters and "\ufffd" in piece.decode(errors="replace"))


def prefix_classes(pieces, whole_characters=False):
    lowest = dict(zip(pieces, lookalikes(pieces), strict=True))
    roots = {piece for piece in pieces if readable(piece, whole_characters)}
    return [
        next(lowest[piece[:n]] for n in range(1, len(piece) + 1) if piece[:n] in roots)
        if piece in roots
        else -1
        for piece in pieces
    ]


def atomic(pieces, whole_characters=False):
    """The paper's definition: no other token is a prefix of it, and it is a prefix of none."""
    counts = Counter(piece for piece in pieces if readable(piece, whole_characters))
    excluded = set()
    for piece in counts:
        for n in range(1, len(piece)):
            if piece[:n] in counts:
                excluded |= {piece, piece[:n]}
    return [t for t, piece in enumerate(pieces) if counts[piece] == 1 and piece not in excluded]


def echoes(pieces, prompt, prompt_tokens):
    runs = itertools.groupby(prompt, lambda c: unicodedata.category(c)[0] in "LMN")
    words = ["".join(run).casefold().encode() for in_word, run in runs if in_word]
    beginnings = {word[:n] for word in words for n in range(1, len(word) + 1)}

    def begins_a_word(piece):
        text = piece.decode(errors="surrogateescape").strip().casefold()
        return text.encode(errors="surrogateescape") in beginnings

    present = set(prompt_tokens)
    return [t for t, piece in enumerate(pieces) if t in present or begins_a_word(piece)]
