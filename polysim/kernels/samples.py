"""What the update step works on."""

from typing import NamedTuple

import numpy as np

from polysim.ragged import Floats, Ints


class Samples(NamedTuple):
    """Each sample has bags of input rows, and output rows with a label each.

    The step averages each bag, scores it against all of its sample's outputs, and adds the gradients back.
    Methods differ only in which rows go in. In skip-gram each context word is a bag; in CBOW they form one.
    """

    inputs: Ints
    bag_offsets: Ints  # bag b is inputs[bag_offsets[b]:bag_offsets[b + 1]]
    sample_bags: Ints  # sample s has the bags from sample_bags[s] up to sample_bags[s + 1]
    outputs: Ints
    labels: Floats  # 1 for a row that the bags should predict, 0 for noise
    sample_outputs: Ints  # sample s has the outputs from sample_outputs[s] up to sample_outputs[s + 1]

    @classmethod
    def with_room(cls, samples: int, inputs: int, outputs: int) -> "Samples":
        return cls(
            inputs=np.zeros(inputs, np.int32),
            bag_offsets=np.zeros(inputs + 1, np.int32),
            sample_bags=np.zeros(samples + 1, np.int32),
            outputs=np.zeros(outputs, np.int32),
            labels=np.zeros(outputs, np.float32),
            sample_outputs=np.zeros(samples + 1, np.int32),
        )
