"""Chooses the device and the threads that torch uses."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch

from polysim._utils.cores import openmp_threads
from polysim._utils.memory import SMALLER_TABLES, aligned_zeros
from polysim._utils.progress import say
from polysim._utils.types import Floats, Ints
from polysim.errors import PolysimError, notify, unknown_name


def training_device(name: str, workers: int | None, cuda_index: int | None = None) -> torch.device:
    """The device to train on, for every method.

    `auto` stays on the CPU with one worker, because only there is a run exactly repeatable. It never takes MPS,
    which keeps a compiled graph for every shape that it meets, while each training step has new shapes.
    `cuda_index` says which GPU `auto` and `cuda` stand for, where several processes share a machine.
    """
    cuda = "cuda" if cuda_index is None else f"cuda:{cuda_index}"
    device = choose_device(cuda if name == "cuda" else name, [] if workers == 1 else [cuda])
    if device.type == "mps":
        _check_has_embedding_bag(device)
    return device


def report_training_on(device: torch.device, verbose: bool | None) -> None:
    """Name the device if it is a GPU, with the model of a CUDA one."""
    if device.type != "cpu":
        model = f" ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else ""
        say(f"training on {device}{model}", verbose)


def choose_device(name: str, gpus: Sequence[str] = ("cuda", "mps")) -> torch.device:
    """The device that a user's `name` stands for, once it has been seen to work.

    `auto` is the first of `gpus` that is present and passes a trial, and otherwise the CPU. Any other
    name is that device or an error. No other device is touched, so `cpu` is safe beside a broken GPU.
    """
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d{1,2})?", str(name)):
        raise unknown_name("device", name, ["auto", "cpu", "cuda", "mps"])
    if name == "auto":
        return _first_working_gpu(gpus)
    device = torch.device(str(name))
    if device.type == "cpu":
        return device
    if not _is_present(device):
        raise PolysimError(f"PyTorch {torch.__version__} finds no device {name} here. Use the device cpu or auto.")
    if problem := _problem_with(device):
        raise PolysimError(f"PyTorch {torch.__version__} cannot use {name} ({problem}). Use the device cpu or auto.")
    return device


def count_gpus(kind: str) -> int:
    """How many devices of the kind cuda or mps PyTorch reports, whether or not they work."""
    if kind == "mps":
        return int(torch.backends.mps.is_available())
    return torch.cuda.device_count() if torch.cuda.is_available() else 0  # the driver may be too old


def _is_present(gpu: torch.device) -> bool:
    return (gpu.index or 0) < count_gpus(gpu.type)


def _first_working_gpu(names: Sequence[str]) -> torch.device:
    for gpu in filter(_is_present, map(torch.device, names)):
        problem = _problem_with(gpu)
        if problem is None:
            return gpu
        notify(f"PyTorch {torch.__version__} cannot use {gpu} ({problem}), so the CPU is used.")
    return torch.device("cpu")


def _problem_with(device: torch.device) -> str | None:
    """Why a device fails a small computation, or None if it works.

    PyTorch reports a GPU as available even if this build has no kernels for it, and MPS even in a virtual machine
    that cannot use it.
    """
    try:
        table = torch.ones(2, 2, device=device)
        (table @ table).sum().item()  # reading the result waits for the device, which reports its errors late
    except Exception as error:  # only PyTorch runs here, and its backends raise unrelated types
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


def _check_has_embedding_bag(device: torch.device) -> None:
    """Refuse a device without `embedding_bag`, which every training step needs and older PyTorch lacks on MPS."""
    try:
        table = torch.zeros(1, 1, device=device)
        torch.nn.functional.embedding_bag(table.long(), table)
    except NotImplementedError as error:
        raise PolysimError(
            f"PyTorch {torch.__version__} cannot train on {device}. Upgrade it, or use the device cpu."
        ) from error


def allocate(rows: int, columns: int, device: torch.device) -> torch.Tensor:
    """A table of zeros that starts on a cache line."""
    try:
        # NumPy asks the system for huge pages, which make random access to rows faster.
        return torch.from_numpy(aligned_zeros(rows * columns).reshape(rows, columns)).to(device)
    except (MemoryError, RuntimeError) as error:
        # MPS has no error type for running out of memory, so its message is read.
        says_so = "out of memory" in str(error) or "Invalid buffer size" in str(error)
        if not (says_so or isinstance(error, MemoryError | torch.cuda.OutOfMemoryError)):
            raise
        raise PolysimError(
            f"A table of {rows:,} x {columns:,} needs {rows * columns * 4 / 1e9:.1f} GB, more than {device} has "
            f"free. {SMALLER_TABLES}"
        ) from error


def put_rows(table: torch.Tensor, rows: Ints, values: Floats) -> None:
    """Overwrite the given rows of a table, on any device, with NumPy values."""
    positions = torch.tensor(rows, dtype=torch.int64, device=table.device)
    table[positions] = torch.tensor(values, dtype=table.dtype, device=table.device)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Let torch use `count` threads within the block."""
    before = torch.get_num_threads()
    torch.set_num_threads(openmp_threads(count))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def check_finite(loss: float, alpha: float, *tables: torch.Tensor) -> None:
    """Raise an error if training has diverged, that is, if the loss or any table is no longer finite."""
    # A sum is finite only if every term is, and needs no copy.
    if not math.isfinite(loss + sum(table.sum().item() for table in tables)):
        raise PolysimError(
            f"Training diverged: the loss grew without bound, so no model was made. Lower alpha from {alpha:g}."
        )
