"""How the learning rate falls, in training and in inferring a document's vector."""

import numpy as np

from polysim._utils.types import Floats

_STEADY = 0.2  # the share of a run that passes before the rate starts to fall
_FINAL_RATE = 1e-4  # the last rate, as a share of the first


def rates_at(done: Floats, alpha: float) -> Floats:
    """Return the learning rate at each point of a run, from 0 to 1. It stays at `alpha`, and then falls linearly."""
    return alpha * np.clip((1 - done) / (1 - _STEADY), _FINAL_RATE, 1)  # type: ignore[no-any-return]
