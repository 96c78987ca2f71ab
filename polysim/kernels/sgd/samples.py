"""The training samples that the update step takes, as NumPy arrays and as tensors."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polysim._utils.types import Floats, Ints

if TYPE_CHECKING:
    from torch import Tensor

MOST_ERROR = 2.0  # a regression's errors are clipped to this, or the largest counts could make it diverge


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
    regression: bool = False  # the labels are numbers for the scores to equal, as in GloVe


class DeviceSamples(NamedTuple):
    """Samples as tensors, whose integers have 64 bits."""

    inputs: "Tensor"
    bag_offsets: "Tensor"
    sample_bags: "Tensor"
    outputs: "Tensor"
    labels: "Tensor"
    sample_outputs: "Tensor"
    regression: bool = False


class Buffers:
    """Arrays that one thread fills again for each span. Fresh ones would cost page faults."""

    def __init__(self) -> None:
        self._arrays: dict[str, NDArray[Any]] = {}
        self._counting = np.zeros(0, np.int32)

    def take(self, name: str, size: int, dtype: type = np.int32) -> NDArray[Any]:
        """Return the first `size` entries of the array called `name`, which may hold values from its last use."""
        if name not in self._arrays or len(self._arrays[name]) < size:
            self._arrays[name] = np.zeros(size + size // 4, dtype)
        return self._arrays[name][:size]

    def one_each(self, count: int) -> Ints:
        """Return the offsets of `count` groups of one item each: 0, 1, ..., count."""
        if len(self._counting) <= count:
            self._counting = np.arange(2 * count + 1, dtype=np.int32)
        return self._counting[: count + 1]
