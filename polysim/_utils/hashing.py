"""SplitMix64, on NumPy arrays or, compiled, on single numbers. Saved sentence models depend on its output."""

from typing import Any

import numpy as np

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # the step between states


def mix(state: Any) -> Any:
    """64 bits that look random."""
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
