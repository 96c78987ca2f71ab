"""Texts as unit vectors, with the scripts that cosines across languages are calibrated by."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from polysim._utils.types import Floats, Ints
from polysim.errors import DamageError
from polysim.languages import SAVED_SCRIPTS
from polysim.models.base import Model
from polysim.models.calibration import ScriptPairs, scripts_of
from polysim.persistence import Saved
from polysim.persistence.json_values import get_count
from polysim.scoring.metrics import Rows, dot_products, squared_norms, unit_rows

_TEXTS_AT_A_TIME = 16_384


@dataclass(frozen=True)
class DenseVectors:
    """A unit vector and a script for each text. The rows are sparse if the model's are."""

    rows: Rows
    scripts: Ints

    @classmethod
    def of(
        cls,
        model: Model,
        texts: Sequence[str],
        advance: Callable[[int], None] = lambda texts: None,
        *,
        role: Literal["query", "document"] | None = None,
    ) -> Self:
        """Encode texts. `role` is their side in a search, or None where texts are compared with their like."""
        encode = {None: model.encode, "query": model.encode_query, "document": model.encode_document}[role]
        parts = []
        for start in range(0, max(len(texts), 1), _TEXTS_AT_A_TIME):
            batch = texts[start : start + _TEXTS_AT_A_TIME]
            parts.append(cls(unit_rows(encode(batch)), scripts_of(batch)))
            advance(len(batch))
        return cls.join(parts)

    def __len__(self) -> int:
        return len(self.scripts)

    def cosines(self, others: "DenseVectors", model: Model) -> Floats:
        """Score each of these texts against each of the others, as `polysim.similarity` would."""
        return self.script_pairs(others).calibrate(dot_products(self.rows, others.rows), model)

    def script_pairs(self, others: "DenseVectors") -> ScriptPairs:
        return ScriptPairs(self.scripts, others.scripts, paired=False)

    def blank(self) -> Ints:
        """Return the rows whose vector is zero, because the model knows none of their tokens."""
        return np.flatnonzero(squared_norms(self.rows) == 0)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        scripts = np.concatenate([part.scripts for part in parts])
        rows = [part.rows for part in parts]
        if isinstance(rows[0], np.ndarray):
            return cls(np.concatenate(rows), scripts)
        from scipy.sparse import vstack

        return cls(vstack(rows, "csr"), scripts)

    def take(self, rows: Ints | slice) -> Self:
        return type(self)(self.rows[rows], self.scripts[rows])

    def to_saved(self) -> Saved:
        arrays: dict[str, Any] = {"scripts": self.scripts}
        if isinstance(self.rows, np.ndarray):
            return Saved("encoded", arrays=arrays | {"vectors": self.rows})
        from polysim.corpus.sparse_counts import sparse_arrays

        return Saved("encoded", {"columns": self.rows.shape[1]}, arrays=arrays | sparse_arrays(self.rows))

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        scripts = saved.array("scripts", "uint8", (None,))
        if scripts.max(initial=0) >= len(SAVED_SCRIPTS):
            raise DamageError("it names an unknown script")
        if "vectors" in saved.arrays:
            return cls(saved.array("vectors", "float32", (len(scripts), None)), scripts)
        from polysim.corpus.sparse_counts import load_sparse

        return cls(load_sparse(saved, (len(scripts), get_count(saved.settings, "columns"))), scripts)
