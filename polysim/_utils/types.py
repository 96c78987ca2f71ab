"""Type aliases that every layer uses."""

import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
StrPath: TypeAlias = str | os.PathLike[str]
