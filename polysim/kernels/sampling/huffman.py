"""The tree of hierarchical softmax. It is not saved but rebuilt from the counts, so ties must always break alike."""

import numpy as np

from polysim._utils.ragged import Ragged
from polysim._utils.types import Ints
from polysim.kernels.jit import kernel


def huffman_paths(counts: Ints) -> Ragged:
    """For each word, the nodes above it, each as twice its number plus the turn taken there. The root is node 0."""
    order = np.argsort(counts, kind="stable")
    links, depths = _join(counts[order].astype(np.int64))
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
def _join(rising: Ints) -> tuple[Ints, Ints]:
    """For the leaves and then the joints: twice the parent's place plus which child it is, and the depth."""
    leaves = len(rising)
    weights, links, depths = np.zeros((3, 2 * leaves - 1), np.int64)
    for leaf in range(leaves):
        weights[leaf] = rising[leaf]
    leaf, joint = 0, leaves
    for parent in range(leaves, len(links)):
        for turn in range(2):
            if leaf < leaves and (joint == parent or weights[leaf] <= weights[joint]):
                child, leaf = leaf, leaf + 1
            else:
                child, joint = joint, joint + 1
            links[child] = 2 * parent + turn
            weights[parent] += weights[child]
    for node in range(len(links) - 2, -1, -1):
        depths[node] = depths[links[node] // 2] + 1
    return links, depths
