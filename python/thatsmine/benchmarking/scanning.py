"""Finding the atomic tokens of a very large vocabulary, beside the same algorithm in Python."""

import random
from collections.abc import Sequence
from functools import partial

from thatsmine.benchmarking.contest import Contest, Contests, Setup
from thatsmine.model import Vocabulary, load_vocabulary

SIZE = 262_144  # Gemma's

Sorted = list[tuple[bytes, int]]


def scan(setup: Setup, rng: random.Random) -> Contests:
    real = load_vocabulary(setup.model).pieces
    while True:
        pieces = enlarged(real, SIZE, rng)
        yield Contest(partial(_ours, Vocabulary(pieces)), partial(_baseline, in_order(pieces)))


def sort_and_scan(setup: Setup, rng: random.Random) -> Contests:
    def ours(pieces: list[bytes]) -> int:
        return _ours(Vocabulary(pieces))

    def baseline(pieces: list[bytes]) -> int:
        return _baseline(in_order(pieces))

    real = load_vocabulary(setup.model).pieces
    while True:
        pieces = enlarged(real, SIZE, rng)
        yield Contest(partial(ours, pieces), partial(baseline, pieces))


def enlarged(pieces: Sequence[bytes], size: int, rng: random.Random) -> list[bytes]:
    """A real vocabulary, grown as its training would grow it: by joining pairs of tokens."""
    joined = (b"".join(rng.choices(pieces, k=2)) for _ in range(size - len(pieces)))
    return [*pieces[:size], *joined]


def in_order(pieces: Sequence[bytes]) -> Sorted:
    return [(pieces[token], token) for token in sorted(range(len(pieces)), key=pieces.__getitem__)]


def plain_atomic(tokens: Sorted) -> list[int]:
    """In sorted order, a token is followed directly by all that begin with it."""
    atomic: list[int] = []
    root, alone = b"", False
    for piece, token in tokens:
        if not (root and piece.startswith(root)):
            root, alone = piece, bool(piece)
            if alone:
                atomic.append(token)
        elif alone:
            alone = False
            atomic.pop()
    return sorted(atomic)


def _ours(vocabulary: Vocabulary) -> int:
    vocabulary.atomic()
    return len(vocabulary)


def _baseline(tokens: Sorted) -> int:
    plain_atomic(tokens)
    return len(tokens)
