"""This process's place on the machine and among torchrun's ranks."""

import os


def available_cores() -> int:
    """Those that this process may run on, shared out among the ranks that torchrun started on this machine."""
    cores = (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()) or 1
    return max(1, cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


def is_first_rank() -> bool:
    return os.environ.get("RANK", "0") == "0"
