"""How the learning rate falls, in training and in inferring a document's vector."""

import numpy as np

from polysim._utils.types import Floats

_STEADY = 0.2  # of a run, before the rate starts to fall
_FINAL_RATE = 1e-4  # as a share of the first


def rates_at(done: Floats, alpha: float) -> Floats:
    """The rate when each share of a run is done."""
    return alpha * np.clip((1 - done) / (1 - _STEADY), _FINAL_RATE, 1)  # type: ignore[no-any-return]
