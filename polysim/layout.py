"""What the names in a saved folder must hold. Each kind checks for itself that their sizes agree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_INDEX, _FLOAT, _BYTE = ("int32", "int64"), ("float32",), ("uint8",)
_ARRAYS: dict[str, tuple[tuple[str, ...], int]] = {  # the types that each may have, and its dimensions
    **dict.fromkeys(("vectors", "document_vectors", "ngram_vectors", "output_weights"), (_FLOAT, 2)),
    **dict.fromkeys(("components", "centres", "probe"), (_FLOAT, 2)),
    **dict.fromkeys(("idf", "singular_values", "ngram_centre", "scales", "data"), (_FLOAT, 1)),
    **dict.fromkeys(("indices", "indptr", "offsets", "lengths"), (_INDEX, 1)),
    **dict.fromkeys(("counts", "ngram_keys"), (("int64",), 1)),
    **dict.fromkeys(("json", "scripts"), (_BYTE, 1)),
    "codes": (_BYTE, 2),
    "homes": (("int32",), 1),
    "ngrams": (("uint64",), 1),
    "unit": (("float64",), 1),
}
_STRING_LISTS = ("words", "documents", "tokens")
_SETTINGS: dict[str, type | tuple[type, ...]] = {"options": dict, "losses": list, "reports": dict, "rows": int}

MOST_DIMENSIONS = 65_536


def check_arrays(arrays: dict[str, NDArray[Any]]) -> None:
    for name, array in arrays.items():
        types, dimensions = _ARRAYS.get(name.rpartition("/")[2], ((array.dtype.name,), array.ndim))
        if array.dtype.name not in types or array.ndim != dimensions:
            raise ValueError(f"{name} is a {array.ndim}-dimensional array of {array.dtype}")
        if array.dtype == np.float32 and array.ndim == 2 and array.shape[1] > MOST_DIMENSIONS:
            raise ValueError(f"{name} has over {MOST_DIMENSIONS:,} dimensions")


def check_json(settings: dict[str, Any], strings: dict[str, Any]) -> None:
    for name in strings.keys() & _STRING_LISTS:
        if type(strings[name]) is not list or set(map(type, strings[name])) - {str}:
            raise ValueError(f"its {name} are not a list of strings")
    for name in settings.keys() & _SETTINGS:
        if not isinstance(settings[name], _SETTINGS[name]):
            raise ValueError(f"its {name} are of the wrong type")
    for name, part in settings.get("parts", {}).items():
        check_json(part["settings"], strings["parts"][name])


def check_shape(name: str, array: Any, shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise ValueError(f"{name} has the shape {array.shape}, not {shape}")
