"""Sets of terms as bit masks: int64 arrays, with term j at bit j % 64 of word j // 64."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fastsel.kernels.jit import Ints, kernel
from fastsel.kernels.vector import bit_count, highest_bit, lowest_bit


def words_for(terms: int) -> int:
    return terms // 64 + 1


def pack(sets: Iterable[int], words: int) -> Ints:
    """A row of mask words for each set, given as a Python integer."""
    raw = bytearray().join([members.to_bytes(8 * words, "little") for members in sets])
    return np.frombuffer(raw, np.int64).reshape(-1, words)


def pack_flags(flags: NDArray[np.bool_]) -> Ints:
    """A row of mask words for each row of flags."""
    padded = np.zeros((len(flags), 64 * words_for(flags.shape[1])), bool)
    padded[:, : flags.shape[1]] = flags
    return np.packbits(padded, axis=1, bitorder="little").view(np.int64)


def as_integer(mask: Ints) -> int:
    return int.from_bytes(mask.tobytes(), "little")


def unpack(masks: Ints, terms: int) -> NDArray[np.bool_]:
    """A row of flags for each row of mask words."""
    return np.unpackbits(masks.view(np.uint8), axis=-1, count=terms, bitorder="little").view(bool)


def sizes(masks: Ints) -> Ints:
    """The number of terms in each row of mask words."""
    return np.bitwise_count(masks.view(np.uint64)).sum(axis=-1, dtype=np.int64)  # type: ignore[no-any-return]


@kernel
def contains(mask: Ints, term: int) -> bool:
    return bool(mask[term >> 6] >> (term & 63) & 1)


@kernel
def insert(mask: Ints, term: int) -> None:
    mask[term >> 6] |= 1 << (term & 63)


@kernel
def discard(mask: Ints, term: int) -> None:
    mask[term >> 6] &= ~(1 << (term & 63))


@kernel
def assign(mask: Ints, source: Ints) -> None:
    for word in range(len(mask)):
        mask[word] = source[word]


@kernel
def clear(mask: Ints) -> None:
    for word in range(len(mask)):
        mask[word] = 0


@kernel
def last_shared(mask: Ints, other: Ints) -> int:
    """The last term that is in both, or -1."""
    for word in range(len(mask) - 1, -1, -1):
        if mask[word] & other[word]:
            return int(64 * word + highest_bit(mask[word] & other[word]))
    return -1


@kernel
def count(mask: Ints) -> int:
    total = 0
    for word in range(len(mask)):
        total += bit_count(mask[word])
    return total


@kernel
def next_member(mask: Ints, after: int) -> int:
    """The first term past `after`, or -1. Start from after = -1."""
    word = (after + 1) >> 6
    rest = mask[word] & (-1 << ((after + 1) & 63))
    while rest == 0:
        word += 1
        if word == len(mask):
            return -1
        rest = mask[word]
    return int(64 * word + lowest_bit(rest))


@kernel
def comes_first(mask: Ints, other: Ints) -> bool:
    """Whether the positions in `mask` are lexicographically smaller than those in `other`."""
    for word in range(len(mask)):
        different = mask[word] ^ other[word]
        if different:
            return bool(mask[word] & different & -different)
    return False
