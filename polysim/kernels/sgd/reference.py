"""The update step in plain torch: the specification of the fast kernels, and the step for any device."""

import torch
from torch.nn import functional

from polysim.kernels.sgd.samples import MOST_ERROR, DeviceSamples


def update(
    inputs: torch.Tensor,
    outputs: torch.Tensor,
    samples: DeviceSamples,
    first: int,
    last: int,
    rate: float,
    frozen: int = 0,
    damping: tuple[torch.Tensor, torch.Tensor] | None = None,
) -> tuple[torch.Tensor, int]:
    """Take one step on the samples `first:last` together. Returns their summed loss and number of scores.

    If some of the first input rows are `frozen`, they and all the outputs stay as they are. `damping` has a
    factor for the change of each input row and of each output row.
    """
    bags_of, outputs_of = samples.sample_bags[first : last + 1], samples.sample_outputs[first : last + 1]
    bag_offsets = samples.bag_offsets[int(bags_of[0]) : int(bags_of[-1]) + 1]
    input_rows = samples.inputs[int(bag_offsets[0]) : int(bag_offsets[-1])]
    means = functional.embedding_bag(input_rows, inputs, bag_offsets[:-1] - bag_offsets[0], mode="mean")

    # A sample is a small product of its bags and its outputs, padded here to the largest in the batch.
    (bags, is_bag), (places, is_output) = _padded(bags_of - bags_of[0]), _padded(outputs_of)
    output_rows, wanted = samples.outputs[places], samples.labels[places][:, None, :]
    hidden, targets = functional.embedding(bags, means), functional.embedding(output_rows, outputs)
    scores, is_score = hidden @ targets.mT, is_bag[:, :, None] & is_output[:, None, :]
    predictions = scores if samples.regression else scores.sigmoid()
    errors = rate * is_score * (wanted - predictions).clamp(-MOST_ERROR, MOST_ERROR)

    if not frozen:
        damped = errors if damping is None else errors * damping[1][output_rows][:, None, :]
        outputs.index_add_(0, output_rows.flatten(), (damped.mT @ hidden).flatten(0, 1))
    # As in word2vec.c, every row of a bag gets the bag's whole gradient.
    bag_of_row = is_bag.flatten().nonzero()[:, 0].repeat_interleave(bag_offsets.diff())
    gradients = (errors @ targets).flatten(0, 1).index_select(0, bag_of_row)
    shares = (input_rows >= frozen) * (1 if damping is None else damping[0][input_rows])
    inputs.index_add_(0, input_rows, gradients.mul_(shares[:, None]))

    losses = (scores - wanted).square() / 2 if samples.regression else functional.softplus(scores) - scores * wanted
    return (losses * is_score).sum(), int(is_score.sum())


def _padded(offsets: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the positions of each group's items as a row of a padded matrix, and a mask of those that are real."""
    places = offsets[:-1, None] + torch.arange(int(offsets.diff().max()), device=offsets.device)
    is_real = places < offsets[1:, None]
    return torch.where(is_real, places, offsets[:-1, None]), is_real
