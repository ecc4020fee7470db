"""Pairing two sets of points, each point at most once."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from .values import Array


def near_pairs(first_m: Array, second_m: Array, radius_m: float) -> tuple[Array, Array, Array]:
    """The indices and distance of every pair within `radius_m`, nearest first."""
    pairs = KDTree(first_m).sparse_distance_matrix(KDTree(second_m), radius_m, output_type="ndarray")
    pairs = pairs[np.argsort(pairs["v"], kind="stable")]
    return pairs["i"], pairs["j"], pairs["v"]


def take_in_order(first: Array, second: Array) -> dict[int, int]:
    """Pairs from the top of the list down, passing over any with a side already taken."""
    pairs: dict[int, int] = {}
    taken = set()
    for one, other in zip(first.tolist(), second.tolist(), strict=True):
        if one not in pairs and other not in taken:
            pairs[one] = other
            taken.add(other)
    return pairs


def match(found_m: Array, labels_m: Array, radius_m: float) -> Array:
    """Each found point's label or -1: as many pairs as possible, and of those the closest."""
    found, label, distance = near_pairs(found_m, labels_m, radius_m)
    count = len(found_m)
    if len(found) == 0:
        return np.full(count, -1)
    # Each found point may also take a costly label of its own, which stands for none.
    own = np.arange(count)
    costs = np.concatenate((1 + distance / radius_m, np.full(count, 1e4)))
    graph = sparse.csr_matrix((costs, (np.concatenate((found, own)), np.concatenate((label, len(labels_m) + own)))))
    chosen = min_weight_full_bipartite_matching(graph)[1]
    return np.where(chosen < len(labels_m), chosen, -1)
