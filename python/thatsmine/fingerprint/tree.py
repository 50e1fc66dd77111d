"""A Merkle tree. Leaves and nodes are hashed apart, so that neither can pose as the other."""

from collections.abc import Sequence
from hashlib import sha256

_PADDING = bytes(32)


class Tree:
    """Its leaves are padded to a power of two, so a proof's length depends only on their count."""

    def __init__(self, leaves: Sequence[bytes]) -> None:
        level = [_leaf(leaf) for leaf in leaves]
        level += [_PADDING] * (2 ** depth(len(leaves)) - len(leaves))
        self._levels = [level]
        while len(level) > 1:
            level = [_node(*pair) for pair in zip(level[::2], level[1::2], strict=True)]
            self._levels.append(level)

    @property
    def root(self) -> str:
        return self._levels[-1][0].hex()

    def proof(self, index: int) -> list[bytes]:
        """The sibling of each node from leaf `index` up to the root."""
        return [level[(index >> height) ^ 1] for height, level in enumerate(self._levels[:-1])]


def depth(leaves: int) -> int:
    return (leaves - 1).bit_length()


def root_above(leaf: bytes, index: int, proof: Sequence[bytes]) -> str:
    node = _leaf(leaf)
    for height, sibling in enumerate(proof):
        node = _node(sibling, node) if index >> height & 1 else _node(node, sibling)
    return node.hex()


def _leaf(content: bytes) -> bytes:
    return sha256(b"\0" + content).digest()


def _node(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()
