"""Chooses the device and the threads that torch uses."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from polysim.errors import PolysimError, unknown_name
from polysim.memory import SMALLER_TABLES, aligned_zeros
from polysim.ragged import Floats, Ints


def choose_device(name: str, prefer_gpu: bool = False, *, to_train: bool = False) -> torch.device:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d{1,2})?", str(name)):
        raise unknown_name("device", name, ["auto", "cpu", "cuda", "mps"])
    present = {
        "cpu": 1,
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,  # the driver may be too old
        "mps": int(torch.backends.mps.is_available() and (not to_train or _has_bags("mps"))),
    }
    if name == "auto":
        return torch.device(next(kind for kind in ("cuda", "mps", "cpu") if present[kind]) if prefer_gpu else "cpu")
    device = torch.device(str(name))
    if (device.index or 0) >= present[device.type]:
        raise PolysimError(f"PyTorch {torch.__version__} finds no device {name} here. Use the device cpu or auto.")
    return device


def _has_bags(device: str) -> bool:
    """Every step starts with this operation, which older releases of torch lack on mps."""
    try:
        rows, table = torch.zeros(1, 1, dtype=torch.int64, device=device), torch.zeros(1, 1, device=device)
        torch.nn.functional.embedding_bag(rows, table)
    except NotImplementedError:
        return False
    return True


def describe(device: torch.device) -> str:
    return f"{device} ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else str(device)


def allocate(rows: int, columns: int, device: torch.device) -> torch.Tensor:
    """A table of zeros that starts on a cache line."""
    try:
        # NumPy asks the system for huge pages, which make random access to rows faster.
        return torch.from_numpy(aligned_zeros(rows * columns).reshape(rows, columns)).to(device)
    except (MemoryError, RuntimeError) as error:
        raise PolysimError(
            f"A table of {rows:,} x {columns:,} needs {rows * columns * 4 / 1e9:.1f} GB, more than {device} has "
            f"free. {SMALLER_TABLES}"
        ) from error


def put_rows(table: torch.Tensor, rows: Ints, values: Floats) -> None:
    table[torch.tensor(rows, dtype=torch.int64, device=table.device)] = torch.tensor(
        values, dtype=table.dtype, device=table.device
    )


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def check_finite(loss: float, alpha: float, *tables: torch.Tensor) -> None:
    # A sum is finite only if every term is, and needs no copy.
    if not math.isfinite(loss + sum(table.sum().item() for table in tables)):
        raise PolysimError(
            f"Training diverged: the loss grew without bound, so no model was made. Lower alpha from {alpha:g}."
        )
