"""The Merkle tree of RFC 6962. A proof is planned as ranges of leaves, so that one plan serves prover and verifier."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import reduce

Place = tuple[int, int]
"""A complete subtree: its height, and its position among those of that height."""
Nodes = Callable[[list[Place]], dict[Place, bytes]]

EMPTY_ROOT = hashlib.sha256().digest()


def leaf_hash(entry: bytes) -> bytes:
    return hashlib.sha256(b"\x00" + entry).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\x01" + left + right).digest()


def appended(nodes: Nodes, size: int, entry: bytes) -> dict[Place, bytes]:
    """The complete subtrees that one more leaf finishes."""
    known, level, position = nodes(_places(range(size))), 0, size
    new = {(level, position): leaf_hash(entry)}
    while position % 2:
        new[level + 1, position // 2] = node_hash(known[level, position - 1], new[level, position])
        level, position = level + 1, position // 2
    return new


def root(nodes: Nodes, size: int) -> bytes:
    return _hashes(nodes, [range(size)])[0] if size else EMPTY_ROOT


def inclusion_proof(nodes: Nodes, position: int, size: int) -> list[bytes]:
    return _hashes(nodes, _descend(position, size, lambda part: len(part) == 1)[1])


def includes(root: bytes, size: int, position: int, leaf: bytes, proof: Sequence[bytes]) -> bool:
    if not 0 <= position < size:
        return False
    _, siblings = _descend(position, size, lambda part: len(part) == 1)
    return len(proof) == len(siblings) and _climb(leaf, position, zip(siblings, proof, strict=True)) == root


def consistency_proof(nodes: Nodes, old_size: int, size: int) -> list[bytes]:
    shared, siblings = _descend(old_size - 1, size, lambda part: part.stop == old_size)
    return _hashes(nodes, [shared, *siblings] if shared.start else siblings)


def extends(root: bytes, size: int, old_root: bytes, old_size: int, proof: Sequence[bytes]) -> bool:
    if not 0 < old_size <= size:
        return False
    shared, siblings = _descend(old_size - 1, size, lambda part: part.stop == old_size)
    hashes = list(proof) if shared.start else [old_root, *proof]
    if len(hashes) != len(siblings) + 1:
        return False
    path = list(zip(siblings, hashes[1:], strict=True))
    earlier = [(part, hash) for part, hash in path if part.start < old_size]
    return (_climb(hashes[0], shared.start, earlier), _climb(hashes[0], shared.start, path)) == (old_root, root)


def _descend(leaf: int, size: int, arrived: Callable[[range], bool]) -> tuple[range, list[range]]:
    """Walk from the root towards a leaf. Returns where the walk ended, and the siblings from there up."""
    part, siblings = range(size), []
    while not arrived(part):
        split = 1 << (len(part) - 1).bit_length() - 1
        left, right = part[:split], part[split:]
        part, sibling = (left, right) if leaf in left else (right, left)
        siblings.append(sibling)
    return part, siblings[::-1]


def _climb(hash: bytes, position: int, path: Iterable[tuple[range, bytes]]) -> bytes:
    for part, sibling in path:
        hash = node_hash(sibling, hash) if part.start < position else node_hash(hash, sibling)
    return hash


def _places(part: range) -> list[Place]:
    places = []
    while part:
        level = len(part).bit_length() - 1
        places.append((level, part.start >> level))
        part = part[1 << level :]
    return places


def _hashes(nodes: Nodes, parts: list[range]) -> list[bytes]:
    known = nodes([place for part in parts for place in _places(part)])
    from_the_right = ([known[place] for place in reversed(_places(part))] for part in parts)
    return [reduce(lambda right, left: node_hash(left, right), hashes) for hashes in from_the_right]
