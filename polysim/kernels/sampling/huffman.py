"""The tree of hierarchical softmax. It is not saved but rebuilt from the counts, so ties must always break alike."""

import numpy as np

from polysim._utils.ragged import Ragged
from polysim._utils.types import Ints
from polysim.kernels.jit import kernel


def huffman_paths(counts: Ints) -> Ragged:
    """Return each word's path to the root, which is node 0. A step is twice a node's number plus the turn there."""
    order = np.argsort(counts, kind="stable")
    links, depths = _build_tree(counts[order].astype(np.int64))
    leaves = np.argsort(order)
    paths = Ragged.from_lengths(np.empty(depths[leaves].sum(), np.int32), depths[leaves])
    root = len(links) - 1
    places, nodes = paths.offsets[:-1][leaves != root], leaves[leaves != root]
    while len(nodes):
        nodes, turns = np.divmod(links[nodes], 2)
        paths.values[places] = 2 * (root - nodes) + turns
        places, nodes = places[nodes != root] + 1, nodes[nodes != root]
    return paths


@kernel
def _build_tree(sorted_counts: Ints) -> tuple[Ints, Ints]:
    """Build a Huffman tree from counts in ascending order. Its nodes are the leaves and then the inner nodes.

    Returns:
        For each node, twice its parent's position plus which child it is; and each node's depth.
    """
    leaves = len(sorted_counts)
    weights, links, depths = np.zeros((3, 2 * leaves - 1), np.int64)
    for leaf in range(leaves):
        weights[leaf] = sorted_counts[leaf]
    leaf, inner = 0, leaves
    for parent in range(leaves, len(links)):
        for turn in range(2):
            if leaf < leaves and (inner == parent or weights[leaf] <= weights[inner]):
                child, leaf = leaf, leaf + 1
            else:
                child, inner = inner, inner + 1
            links[child] = 2 * parent + turn
            weights[parent] += weights[child]
    for node in range(len(links) - 2, -1, -1):
        depths[node] = depths[links[node] // 2] + 1
    return links, depths
