"""The update step for CPUs. `reference.py` says what it computes.

Threads run it at once on the same tables, without locks. A sample is a small (bags x outputs) product:
all its scores come first, then one pass over the dimensions with six output rows held in registers.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from polysim._utils.memory import CACHE_LINE, aligned_zeros
from polysim._utils.types import Floats, Ints
from polysim.kernels.jit import inlined, kernel
from polysim.kernels.sgd.samples import MOST_ERROR, Samples
from polysim.kernels.simd import (
    LANES,
    VECTOR_BYTES,
    address,
    clamp,
    load,
    load_few,
    load_splat,
    prefetch,
    splat,
    store,
    store_sums,
)

_BLOCK = 6  # this many output rows are scored together
_SCORES, _SCORES_BYTES = 8, 32  # the floats, and bytes, that are set aside for a bag's scores against a block
_SAMPLES_AHEAD, _OUTPUTS_AHEAD = 5, 18  # how early rows are prefetched
_USUAL_SIZES = (100, 300)  # these get unrolled kernels, a tenth faster, which are not worth compiling for every size
_LONG_BAG, _MOST_NGRAMS = 11, 32  # a bag of over 11 rows is taken for n-grams, of which up to 32 are prefetched
_U = np.uint64  # unsigned indices spare Numba's check for negative ones


def padded_width(vector_size: int) -> int:
    """Return the number of floats in a table's row, which is padded to whole cache lines."""
    floats = CACHE_LINE // 4
    return -(-vector_size // floats) * floats


class Width(NamedTuple):
    """The width of a row, in SIMD vectors.

    For the usual sizes, `unrolled` is a tuple of that length, and otherwise it is empty. Numba knows a tuple's length
    when it compiles, so each such size gets a kernel of its own, with its loops unrolled.
    """

    vectors: int
    unrolled: tuple[int, ...]

    @classmethod
    def of(cls, vector_size: int) -> "Width":
        vectors = -(-vector_size // LANES)
        return cls(vectors, (0,) * vectors if vector_size in _USUAL_SIZES else ())


class Scratch(NamedTuple):
    """The kernel's working memory for one sample."""

    rows: Floats  # a row of zeros, and then a mean and a gradient for each bag
    scores: Floats  # each bag's scores, and then each bag's errors
    addresses: Ints  # where each bag's mean is, and then where its gradient goes

    @classmethod
    def of(cls, bags: int, width: int) -> "Scratch":
        rows = aligned_zeros((2 * bags + 1) * width)
        return cls(rows, np.zeros((2, bags + 1, _SCORES), np.float32), np.zeros((2, bags), np.int64))


def update(
    inputs: Floats, outputs: Floats, vector_size: int, samples: Samples, rate: float, loss_every: int, frozen: int = 0
) -> tuple[float, int]:
    """Take a step on each sample in turn. The tables' padding must be zero.

    Returns the summed loss and the number of scores of every `loss_every`-th sample only, as logarithms are slow.
    If some of the first input rows are `frozen`, they and all the outputs stay as they are.
    """
    bags = np.diff(samples.sample_bags)
    scratch = Scratch.of(int(bags.max(initial=0)), inputs.shape[1])
    return update_in_turn(
        (inputs, outputs), Width.of(vector_size), samples, len(bags), rate, loss_every, frozen, scratch
    )


@kernel
def update_in_turn(
    tables: tuple[Floats, Floats],
    width: Width,
    samples: Samples,
    count: int,
    rate: float,
    loss_every: int,
    frozen: int,
    scratch: Scratch,
) -> tuple[float, int]:
    """Run `update` on the first `count` samples. Rows are addressed in bytes, and `size` is a row's length in bytes.

    The loop has four parts for each sample:

    1. Prefetch a later sample's input rows. Of a context only the last word is not in the cache yet, but the n-grams
       of a long bag are all far apart.
    2. Average each bag, four rows at a time. A bag of one row needs no mean, and is read and updated in place.
    3. For each block of six outputs, score the bags against them and add the gradients.
    4. Add each longer bag's whole gradient to every one of its rows.
    """
    inputs, bag_offsets, sample_bags, outputs, labels, sample_outputs, regression = samples
    spare_rows, scores, addresses = scratch
    size = VECTOR_BYTES * (len(width.unrolled) if len(width.unrolled) else width.vectors)
    stride = -(-size // CACHE_LINE) * CACHE_LINE
    inputs_at, outputs_at = address(tables[0]), address(tables[1])
    spare_row = address(spare_rows)  # fills out a short group of rows, and stays zero
    means, receivers = addresses[0], addresses[1]  # where each bag's mean is, and where its gradient goes
    scores_at = address(scores)
    errors_at = address(scores[1])
    all_rates = np.full(_BLOCK, rate, np.float32)
    loss, loss_scores, next_loss = 0.0, 0, 0 if loss_every else -1
    all_outputs, fetched = sample_outputs[_U(count)], 0

    for sample in range(count):
        ahead = sample_bags[_U(min(sample + _SAMPLES_AHEAD, count))]
        start, stop = bag_offsets[_U(ahead - 1)], bag_offsets[_U(ahead)]
        for at in range(max(start, stop - _MOST_NGRAMS) if stop - start > _LONG_BAG else stop - 1, stop):
            _prefetch_row(inputs_at + inputs[_U(at)] * stride, stride)

        first_bag = sample_bags[_U(sample)]
        bags = sample_bags[_U(sample + 1)] - first_bag
        for bag in range(bags):
            start, stop = bag_offsets[_U(first_bag + bag)], bag_offsets[_U(first_bag + bag + 1)]
            if stop - start == 1 and inputs[_U(start)] >= frozen:
                means[_U(bag)] = receivers[_U(bag)] = inputs_at + inputs[_U(start)] * stride
                continue
            mean = means[_U(bag)] = spare_row + (2 * bag + 1) * stride
            receivers[_U(bag)] = mean + stride
            for offset in range(0, size, VECTOR_BYTES):
                store(mean + stride + offset, splat(0.0))
            share, so_far = splat(1 / (stop - start)), spare_row
            for at in range(start, stop, 4):
                a = inputs_at + inputs[_U(at)] * stride
                b = inputs_at + inputs[_U(at + 1)] * stride if at + 1 < stop else spare_row
                c = inputs_at + inputs[_U(at + 2)] * stride if at + 2 < stop else spare_row
                d = inputs_at + inputs[_U(at + 3)] * stride if at + 3 < stop else spare_row
                for offset in range(0, size, VECTOR_BYTES):
                    four = (load(a + offset) + load(b + offset)) + (load(c + offset) + load(d + offset))
                    store(mean + offset, load(so_far + offset) + share * four)
                so_far = mean

        measured = sample == next_loss
        last_output = sample_outputs[_U(sample + 1)]
        for first in range(sample_outputs[_U(sample)], last_output, _BLOCK):
            used = min(_BLOCK, last_output - first)
            rows = (
                outputs_at + outputs[_U(first)] * stride,
                outputs_at + outputs[_U(first + 1)] * stride if used > 1 else spare_row,
                outputs_at + outputs[_U(first + 2)] * stride if used > 2 else spare_row,
                outputs_at + outputs[_U(first + 3)] * stride if used > 3 else spare_row,
                outputs_at + outputs[_U(first + 4)] * stride if used > 4 else spare_row,
                outputs_at + outputs[_U(first + 5)] * stride if used > 5 else spare_row,
            )
            for bag in range(0, bags - 1, 2):
                _score(scores_at + bag * _SCORES_BYTES, means[_U(bag)], means[_U(bag + 1)], rows, size)
            if bags % 2:  # given the same row twice, the compiler drops half of the work
                last = means[_U(bags - 1)]
                _score(scores_at + (bags - 1) * _SCORES_BYTES, last, last, rows, size)
            wanted, rates = load_few(address(labels) + 4 * first, used), load_few(address(all_rates), used)
            for offset in range(0, bags * _SCORES_BYTES, VECTOR_BYTES):
                score = load(scores_at + offset)
                error = (
                    clamp(wanted - score, splat(-MOST_ERROR), splat(MOST_ERROR))
                    if regression
                    else wanted - _sigmoid(score)
                )
                store(errors_at + offset, rates * error)
            # Later outputs are prefetched here, where the CPU would otherwise only wait for the errors.
            while fetched < min(first + _OUTPUTS_AHEAD, all_outputs):
                _prefetch_row(outputs_at + outputs[_U(fetched)] * stride, stride)
                fetched += 1
            if frozen:
                for bag in range(bags):
                    _add_input_gradient(rows, errors_at + bag * _SCORES_BYTES, receivers[_U(bag)], size)
            elif bags == 1:
                _add_gradients_of_one(rows, means[0], errors_at, receivers[0], size)
            else:
                _add_gradients(rows, means, errors_at, receivers, bags, size)
            if measured:
                for bag in range(bags):
                    for lane in range(used):
                        loss += _loss(scores[0, bag, lane], labels[_U(first + lane)], regression)
                loss_scores += bags * used

        for bag in range(bags):
            start, stop = bag_offsets[_U(first_bag + bag)], bag_offsets[_U(first_bag + bag + 1)]
            if stop - start > 1:
                for at in range(start, stop):
                    if inputs[_U(at)] >= frozen:
                        _add_into(inputs_at + inputs[_U(at)] * stride, receivers[_U(bag)], size)
        next_loss += measured * loss_every
    return loss, loss_scores


@inlined
def _prefetch_row(row: int, stride: int) -> None:
    for offset in range(0, stride, CACHE_LINE):
        prefetch(row + offset)


@inlined
def _add_into(target: int, source: int, size: int) -> None:
    for offset in range(0, size, VECTOR_BYTES):
        store(target + offset, load(target + offset) + load(source + offset))


@inlined
def _score(at: int, first: int, second: int, rows: tuple[int, ...], size: int) -> None:
    """Store at `at` the dot products of two means with six output rows. Taking two halves the loads of the rows."""
    a0 = a1 = a2 = a3 = a4 = a5 = b0 = b1 = b2 = b3 = b4 = b5 = splat(0.0)
    for offset in range(0, size, VECTOR_BYTES):
        g, h = load(first + offset), load(second + offset)
        a0, b0 = _add_products(a0, b0, g, h, rows[0] + offset)
        a1, b1 = _add_products(a1, b1, g, h, rows[1] + offset)
        a2, b2 = _add_products(a2, b2, g, h, rows[2] + offset)
        a3, b3 = _add_products(a3, b3, g, h, rows[3] + offset)
        a4, b4 = _add_products(a4, b4, g, h, rows[4] + offset)
        a5, b5 = _add_products(a5, b5, g, h, rows[5] + offset)
    store_sums(at, (a0, a1, a2, a3, a4, a5), (b0, b1, b2, b3, b4, b5))


@inlined
def _add_products(a: Any, b: Any, g: Any, h: Any, at: int) -> tuple[Any, Any]:
    output = load(at)
    return a + g * output, b + h * output


@inlined
def _sigmoid(scores: Any) -> Any:
    """Compute the sigmoid as (1 + tanh(x / 2)) / 2, by a Padé approximant of tanh that is within 5e-5."""
    x = clamp(scores * splat(0.5), splat(-4.97), splat(4.97))
    y = x * x
    numerator = x * (splat(135135.0) + y * (splat(17325.0) + y * (splat(378.0) + y)))
    denominator = splat(270270.0) + y * (splat(124740.0) + y * (splat(6300.0) + y * splat(56.0)))
    return splat(0.5) + numerator / denominator


@inlined
def _add_gradients_of_one(rows: tuple[int, ...], mean: int, errors: int, receiver: int, size: int) -> None:
    """Add the gradients of a sample that has one bag, keeping its six errors in registers."""
    e0, e1, e2, e3, e4, e5 = _six_errors(errors)
    for offset in range(0, size, VECTOR_BYTES):
        h, total = load(mean + offset), load(receiver + offset)
        total = _update_output(rows[0] + offset, e0, h, _update_output(rows[1] + offset, e1, h, total))
        total = _update_output(rows[2] + offset, e2, h, _update_output(rows[3] + offset, e3, h, total))
        total = _update_output(rows[4] + offset, e4, h, _update_output(rows[5] + offset, e5, h, total))
        store(receiver + offset, total)


@inlined
def _add_input_gradient(rows: tuple[int, ...], errors: int, receiver: int, size: int) -> None:
    """Add only a bag's own gradient, for inference, in which the output rows are frozen."""
    e0, e1, e2, e3, e4, e5 = _six_errors(errors)
    for offset in range(0, size, VECTOR_BYTES):
        first = e0 * load(rows[0] + offset) + e1 * load(rows[1] + offset) + e2 * load(rows[2] + offset)
        second = e3 * load(rows[3] + offset) + e4 * load(rows[4] + offset) + e5 * load(rows[5] + offset)
        store(receiver + offset, load(receiver + offset) + (first + second))


@inlined
def _six_errors(at: int) -> tuple[Any, ...]:
    first = load_splat(at), load_splat(at + 4), load_splat(at + 8)
    return first[0], first[1], first[2], load_splat(at + 12), load_splat(at + 16), load_splat(at + 20)


@inlined
def _update_output(at: int, error: Any, h: Any, total: Any) -> Any:
    """Add its gradient to a piece of an output row, and return `total` plus that row's part of the bag's gradient."""
    output = load(at)
    store(at, output + error * h)
    return total + error * output


@inlined
def _add_gradients(rows: tuple[int, ...], means: Ints, errors_at: int, receivers: Ints, bags: int, size: int) -> None:
    """Add the gradients of a sample that has several bags, keeping a piece of the six output rows in registers."""
    for offset in range(0, size, VECTOR_BYTES):
        o0, o1, o2 = load(rows[0] + offset), load(rows[1] + offset), load(rows[2] + offset)
        o3, o4, o5 = load(rows[3] + offset), load(rows[4] + offset), load(rows[5] + offset)
        g0 = g1 = g2 = g3 = g4 = g5 = splat(0.0)
        for bag in range(bags):
            errors, receiver = errors_at + bag * _SCORES_BYTES, receivers[_U(bag)] + offset
            h, total = load(means[_U(bag)] + offset), load(receiver)
            e = load_splat(errors)
            g0, total = g0 + e * h, total + e * o0
            e = load_splat(errors + 4)
            g1, total = g1 + e * h, total + e * o1
            e = load_splat(errors + 8)
            g2, total = g2 + e * h, total + e * o2
            e = load_splat(errors + 12)
            g3, total = g3 + e * h, total + e * o3
            e = load_splat(errors + 16)
            g4, total = g4 + e * h, total + e * o4
            e = load_splat(errors + 20)
            g5, total = g5 + e * h, total + e * o5
            store(receiver, total)
        # Each row is loaded again, because two of the six may be the same row if a word was drawn twice.
        store(rows[0] + offset, load(rows[0] + offset) + g0)
        store(rows[1] + offset, load(rows[1] + offset) + g1)
        store(rows[2] + offset, load(rows[2] + offset) + g2)
        store(rows[3] + offset, load(rows[3] + offset) + g3)
        store(rows[4] + offset, load(rows[4] + offset) + g4)
        store(rows[5] + offset, load(rows[5] + offset) + g5)


@inlined
def _loss(score: float, label: float, regression: bool) -> float:
    if regression:
        return (score - label) ** 2 / 2
    return (score + abs(score)) / 2 - score * label + math.log1p(math.exp(-abs(score)))
