"""Sets of a panel's cells as bits, so that their overlaps are quick to count."""

import numpy as np
from scipy.spatial import KDTree

from avatar.compiled import kernel
from avatar.mining.panel import Panel

#: The model is cut into so many compact blocks, which are taken as independent of each other.
BLOCKS = 32
_WORD = 64
#: So many shifts tell the dependence. An event that recurs would make it seem boundless.
_LEAST_SHIFTS = 6
_MOST_DEPENDENCE = 3
#: Chernoff's bound holds for any tilt, and the best of these is taken.
_TILTS = (0, 0.25, 0.5, 0.75, 1, 1.5, 2.5)


class Layout:
    """Where each column of a panel lies in a row of words. Each block starts a new word."""

    def __init__(self, panel: Panel) -> None:
        count = panel.shape[1]
        if panel.geometry.dimension:
            apart = panel.owners * (2 * np.ptp(panel.positions) + 1)
            order = KDTree(np.column_stack([panel.positions, apart])).indices
        else:
            order = np.random.default_rng(0).permutation(count)
        words = -(-count // (BLOCKS * _WORD))
        self._columns = np.full((BLOCKS, words * _WORD), count)
        for slots, members in zip(self._columns, np.array_split(order, BLOCKS), strict=True):
            slots[: len(members)] = members

    def pack(self, mask: np.ndarray) -> np.ndarray:
        """From (steps, columns) to (steps, words)."""
        padded = np.pad(mask, ((0, 0), (0, 1)))
        return np.packbits(padded.take(self._columns.ravel(), axis=1), axis=1).view(np.uint64)


def size(bits: np.ndarray) -> int:
    return int(np.bitwise_count(bits).sum())


def sizes(bits: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)


def later(bits: np.ndarray, lag: int) -> np.ndarray:
    """The same sites, so many steps later; or earlier, if that is negative."""
    moved = np.zeros_like(bits)
    count = len(bits) - abs(lag)
    moved[max(lag, 0) :][:count] = bits[max(-lag, 0) :][:count]
    return moved


def overlaps(first: np.ndarray, second: np.ndarray, shifts: range = range(1)) -> np.ndarray:
    """The size of each pair's overlap, as (shifts, first, second). A shift counts words."""
    counts = np.zeros((len(shifts), len(first), len(second)), np.int64)
    rows = np.ascontiguousarray(first.reshape(len(first), -1))
    columns = np.ascontiguousarray(second.reshape(len(second), -1).T)
    for shift, table in zip(shifts, counts, strict=True):
        _count_overlaps(rows, columns[shift:], table)
    return counts


def chance_of(counts: np.ndarray, partners: np.ndarray) -> float:
    """A bound on the chance that each row of overlaps ranks so high at its own partner's column.

    A row is a piece of the data, paired with every piece in turn. However many near copies a
    piece holds, it has just one rank. The ranks' surprisals are added, as in Fisher's method, and
    the tail of their sum is bounded by Chernoff's, which allows for ties.
    """
    width = counts.shape[1]
    shifted = np.take_along_axis(counts, (partners[:, None] + np.arange(width)) % width, axis=1)
    as_great = [width - np.searchsorted(np.sort(row), row) for row in shifted]
    surprisals = np.log(width / np.reshape(as_great, shifted.shape))
    observed = surprisals[:, 0].sum()
    bounds = (np.log(np.exp(t * surprisals).mean(axis=1)).sum() - t * observed for t in _TILTS)
    return float(np.exp(min(bounds) / _dependence(surprisals[:, 2:-1])))


def _dependence(surprisals: np.ndarray) -> float:
    """How many pieces act as one, by how much more their sum varies under wrong shifts."""
    if surprisals.shape[1] < _LEAST_SHIFTS or not (apart := surprisals.var(axis=1).sum()):
        return 1.0
    return float(np.clip(surprisals.sum(axis=0).var() / apart, 1, _MOST_DEPENDENCE))


@kernel
def _count_overlaps(rows: np.ndarray, columns: np.ndarray, counts: np.ndarray) -> None:
    for place in range(len(columns)):
        others = columns[place]
        for row in range(len(rows)):
            word = rows[row, place]
            if word:
                totals = counts[row]
                for column in range(len(others)):
                    totals[column] += _ones(word & others[column])


@kernel
def _ones(word: np.uint64) -> np.int64:
    """The compiler knows this sum of bits, and gives it one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))
