"""The update step in plain torch: the specification of the fast kernels, and the step for any device."""

import torch
from torch.nn import functional

from polysim.kernels.samples import MOST_ERROR, Samples
from polysim.ragged import Ints


def update(
    inputs: torch.Tensor, outputs: torch.Tensor, samples: Samples, first: int, last: int, rate: float, frozen: int = 0
) -> tuple[torch.Tensor, int]:
    """Take one step on the samples `first:last` together. Returns their summed loss and number of scores.

    If some of the first input rows are `frozen`, they and all the outputs stay as they are.
    """

    def on_device(array: Ints) -> torch.Tensor:
        return torch.from_numpy(array).to(inputs.device, torch.int64)

    first_bag, last_bag = samples.sample_bags[[first, last]]
    first_input, last_input = samples.bag_offsets[[first_bag, last_bag]]
    first_output, last_output = samples.sample_outputs[[first, last]]
    input_rows = on_device(samples.inputs[first_input:last_input])
    bag_offsets = on_device(samples.bag_offsets[first_bag : last_bag + 1] - first_input)
    output_rows = on_device(samples.outputs[first_output:last_output])
    labels = torch.from_numpy(samples.labels[first_output:last_output]).to(inputs.device)

    # Pair every bag with every output of its sample.
    output_offsets = on_device(samples.sample_outputs[first : last + 1] - first_output)
    sample_of_bag = torch.repeat_interleave(on_device(samples.sample_bags[first : last + 1]).diff())
    pairs_of_bag = output_offsets.diff()[sample_of_bag]
    bag = torch.repeat_interleave(pairs_of_bag)
    skipped = output_offsets[sample_of_bag] - (pairs_of_bag.cumsum(0) - pairs_of_bag)
    output = torch.arange(len(bag), device=inputs.device) + skipped[bag]

    means = functional.embedding_bag(input_rows, inputs, bag_offsets, mode="mean", include_last_offset=True)
    hidden, targets = means[bag], outputs[output_rows[output]]
    scores = (hidden * targets).sum(1)
    wanted = labels[output]
    errors = (
        rate * (wanted - (scores if samples.regression else scores.sigmoid())).clamp(-MOST_ERROR, MOST_ERROR)[:, None]
    )

    if not frozen:
        outputs.index_add_(0, output_rows[output], errors * hidden)
    # As in word2vec.c, every row of a bag gets the bag's whole gradient.
    gradients = torch.zeros_like(means).index_add_(0, bag, errors * targets).repeat_interleave(bag_offsets.diff(), 0)
    inputs.index_add_(0, input_rows, gradients * (input_rows >= frozen)[:, None])
    if samples.regression:
        return (scores - wanted).square().sum() / 2, len(scores)
    return functional.binary_cross_entropy_with_logits(scores, wanted, reduction="sum"), len(scores)
