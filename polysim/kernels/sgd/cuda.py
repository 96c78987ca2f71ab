"""The update step for NVIDIA GPUs, as one Triton kernel. `reference.py` says what it computes.

Each of `batch` programs takes every `batch`-th sample in turn, with the sample's output rows in registers.
They share the tables without locks, through atomic additions.
"""

from contextlib import nullcontext
from typing import Any

import torch
import triton
import triton.language as tl

from polysim.kernels.sgd import reference
from polysim.kernels.sgd.samples import MOST_ERROR, DeviceSamples

_MOST_TILE = 8192  # a program holds at most this many floats of output rows in its registers
_NUMBERS_A_WARP = 1024


def update(
    tables: tuple[torch.Tensor, torch.Tensor],
    samples: DeviceSamples,
    rate: float,
    damping: tuple[torch.Tensor, torch.Tensor],
    batch: int,
) -> tuple[float, int]:
    """Take a step on each sample, `batch` of them at a time. Return the summed loss and the number of scores.

    `tables` are the input and output tables, and `damping` has a factor for the change of each of their rows.
    """
    inputs, count = tables[0], len(samples.sample_bags) - 1
    if not count:
        return 0.0, 0
    outputs_each = samples.sample_outputs.diff()
    losses = torch.zeros(min(batch, count), device=inputs.device)
    shape = launch_shape(inputs.shape[1], int(outputs_each.max()), samples.regression)
    with torch.cuda.device(inputs.device) if inputs.is_cuda else nullcontext():  # the interpreter has no device
        step[(len(losses),)](
            *tables, *damping, *samples[:6], losses, count, inputs.stride(0), inputs.shape[1], rate, **shape
        )
    return float(losses.sum()), int((outputs_each * samples.sample_bags.diff()).sum())


def launch_shape(vector_size: int, most_outputs: int, regression: bool) -> dict[str, Any]:
    """Choose the kernel's compile-time constants and its number of warps."""
    width = triton.next_power_of_2(vector_size)
    block = min(triton.next_power_of_2(max(most_outputs, 1)), _MOST_TILE // width)
    if not block:
        raise ValueError(f"it takes vectors of up to {_MOST_TILE} dimensions")
    warps = max(1, block * width // _NUMBERS_A_WARP)
    return {"WIDTH": width, "BLOCK": block, "REGRESSION": regression, "MOST": MOST_ERROR, "num_warps": warps}


def try_out(device: torch.device, vector_size: int) -> None:
    """Raise unless the kernel compiles, runs, and agrees with plain torch on one small sample."""
    fields = [0, 1, 2], [0, 1, 3], [0, 2], [1, 2], [1.0, 0.0], [0, 2]
    samples = DeviceSamples._make([*(torch.tensor(values, device=device) for values in fields), False])
    fused = (torch.arange(6 * vector_size, device=device).sin() / vector_size**0.5).reshape(2, 3, vector_size)
    plain, undamped = fused.clone(), torch.ones(3, device=device)
    update((fused[0], fused[1]), samples, 0.1, (undamped, undamped), 1)
    reference.update(plain[0], plain[1], samples, 0, 1, 0.1)
    if not torch.allclose(fused, plain, atol=1e-4):
        raise ArithmeticError("it disagrees with plain torch")


# Tables are read with ".cg", past the first-level cache, which would never see other programs' additions.
# Loops are `while`, because the interpreter of Triton 3.6 cannot run a `range` whose end was loaded.
@triton.jit(do_not_specialize=["count"])  # type: ignore[untyped-decorator]
def step(  # type: ignore[no-untyped-def]  # Triton reads annotations as the types of a kernel's arguments
    input_table, output_table, input_damping, output_damping,
    inputs, bag_offsets, sample_bags, outputs, labels, sample_outputs,
    losses, count, stride, size, rate,
    WIDTH: tl.constexpr, BLOCK: tl.constexpr, REGRESSION: tl.constexpr, MOST: tl.constexpr,
):  # fmt: skip
    columns, lanes = tl.arange(0, WIDTH), tl.arange(0, BLOCK)
    in_row = columns < size
    loss = tl.zeros([BLOCK], tl.float32)
    sample = tl.program_id(0)
    while sample < count:
        first, last_output = tl.load(sample_outputs + sample), tl.load(sample_outputs + sample + 1)
        last_bag = tl.load(sample_bags + sample + 1)
        while first < last_output:
            used = first + lanes < last_output
            rows = tl.load(outputs + first + lanes, mask=used, other=0)
            wanted = tl.load(labels + first + lanes, mask=used, other=0.0)
            tile_at, in_tile = output_table + rows[:, None] * stride + columns[None, :], used[:, None] & in_row[None, :]
            tile = tl.load(tile_at, mask=in_tile, other=0.0, cache_modifier=".cg")
            tile_change = tl.zeros([BLOCK, WIDTH], tl.float32)
            bag = tl.load(sample_bags + sample)
            while bag < last_bag:
                start, stop = tl.load(bag_offsets + bag), tl.load(bag_offsets + bag + 1)
                mean, at = tl.zeros([WIDTH], tl.float32), start
                while at < stop:
                    row_at = input_table + tl.load(inputs + at) * stride + columns
                    mean += tl.load(row_at, mask=in_row, other=0.0, cache_modifier=".cg")
                    at += 1
                mean = mean / (stop - start).to(tl.float32)

                scores = tl.sum(tile * mean[None, :], axis=1)
                if REGRESSION:
                    errors = tl.minimum(tl.maximum(wanted - scores, -MOST), MOST)
                    each = (wanted - scores) * (wanted - scores) / 2
                else:
                    errors = wanted - tl.sigmoid(scores)
                    each = tl.maximum(scores, 0.0) - scores * wanted + tl.log(1 + tl.exp(-tl.abs(scores)))
                loss += tl.where(used, each, 0.0)
                errors = tl.where(used, rate * errors, 0.0)
                tile_change += errors[:, None] * mean[None, :]

                gradient, at = tl.sum(errors[:, None] * tile, axis=0), start
                while at < stop:
                    row = tl.load(inputs + at)
                    change = tl.load(input_damping + row) * gradient
                    tl.atomic_add(input_table + row * stride + columns, change, mask=in_row, sem="relaxed")
                    at += 1
                bag += 1
            tl.atomic_add(tile_at, tl.load(output_damping + rows)[:, None] * tile_change, mask=in_tile, sem="relaxed")
            first += BLOCK
        sample += tl.num_programs(0)
    tl.store(losses + tl.program_id(0), tl.sum(loss, axis=0))
