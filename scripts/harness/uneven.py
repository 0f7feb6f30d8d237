"""Sizes that are as uneven as those of real work, in tokens."""

import math
import random
from itertools import pairwise

# Pairs of a share of all results, and the size that this share stays under. Those from the median
# to the 99th percentile are of 2,567 results in public Pi sessions. Pi's `read` stops at 50 KB.
RESULT_PERCENTILES = [
    (0, 1),
    (0.5, 64),
    (0.75, 374),
    (0.9, 1_121),
    (0.95, 2_072),
    (0.99, 8_967),
    (1, 12_000),
]


def result_sizes(count: int, chance: random.Random) -> list[int]:
    """Returns sizes from every part of the distribution, in a random order."""
    sizes = [_size_at((number + 0.5) / count) for number in range(count)]
    chance.shuffle(sizes)
    return sizes


def _size_at(share: float) -> int:
    """Interpolates on a logarithmic scale, since the sizes span four orders of magnitude."""
    for (low_share, low), (high_share, high) in pairwise(RESULT_PERCENTILES):
        if share <= high_share:
            between = (share - low_share) / (high_share - low_share)
            return round(low * math.pow(high / low, between))
    raise ValueError(f"{share} is no share")
