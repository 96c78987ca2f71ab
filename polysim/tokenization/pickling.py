"""Lets `pickle` and `joblib.dump` write a tokenizer that is a lambda or a nested function."""

import copy
import pickle
from dataclasses import dataclass
from typing import Any

# What pickle raises for an object that it cannot write. Extension types, such as analysers' engines, vary.
CANNOT_PICKLE = (pickle.PicklingError, AttributeError, TypeError, ValueError, RuntimeError)


@dataclass
class Portable:
    """Holds a value in the state that `__getstate__` returns. `unwrapped` takes it out again.

    The value goes through cloudpickle only if plain pickle refuses it, since pickled code suits only one version of
    Python. Copying does not pickle it at all.
    """

    value: Any

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            pickle.dumps(self.value)
        except CANNOT_PICKLE:
            import cloudpickle

            return pickle.loads, (cloudpickle.dumps(self.value),)
        return Portable, (self.value,)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Portable":
        return Portable(copy.deepcopy(self.value, memo))


def unwrapped(state: dict[str, Any]) -> dict[str, Any]:
    """Give an object's state with each `Portable` replaced by its value."""
    return {name: value.value if isinstance(value, Portable) else value for name, value in state.items()}
