"""Brings a teacher's vectors into the student's space: targets for texts, and a start for words."""

import numpy as np

from polysim._utils.types import Floats, Ints
from polysim.errors import PolysimError
from polysim.languages import main_script
from polysim.models.sentence.lexicon import Lexicon
from polysim.models.sentence.model import SentenceModel
from polysim.scoring.metrics import unit_rows
from polysim.training.pairs.examples import Examples
from polysim.training.pairs.lexicon import stems
from polysim.training.pairs.teacher import Teacher
from polysim.training.procrustes import orthogonal_map

_SAMPLE = 100_000  # vectors that the projection is fitted on
_BLOCK = 1 << 16
_WHITENING = 0.2  # from 0, the teacher's own variances, to 1, all equal
# Lengths of the starting rows. A Japanese or Korean word shares its meaning with its stems.
_WORD_START, _INFLECTED_START, _STEM_START = 1.5, 0.75, 0.45


class TeacherTargets:
    """The teacher's vectors for the training texts. Choose a projection into the student's space before using them.

    Attributes:
        labelled: The texts that the teacher encodes.
        rows: For each text, its row of `targets()`, or -1 if it has no target.
    """

    def __init__(self, teacher: Teacher, examples: Examples) -> None:
        sources = examples.label_sources()
        self.labelled: Ints = np.unique(sources[sources >= 0])
        self.rows: Ints = np.where(sources >= 0, np.searchsorted(self.labelled, sources), -1)
        texts = examples.texts_at(self.labelled)
        self._teacher = teacher
        self._vectors = teacher.label([text if isinstance(text, str) else " ".join(text) for text in texts])
        self._sample = slice(None, None, 1 + len(self.labelled) // _SAMPLE)
        sample = unit_rows(self._vectors[self._sample].astype(np.float32))
        self._mean = sample.mean(axis=0)
        self._centred = sample - self._mean

    def project_onto_principal_axes(self, size: int) -> None:
        """Project the teacher's vectors onto their first `size` principal axes, slightly whitened."""
        variances, axes = np.linalg.eigh(self._centred.T @ self._centred)
        variances, axes = variances[::-1][:size], axes[:, ::-1][:, :size]
        axes = axes * (np.maximum(variances / variances[0], 1e-3) ** (-_WHITENING / 2))
        # A random rotation spreads the variance evenly over the dimensions, which suits quantizing.
        rotation, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))
        self._projection: Floats = (axes @ rotation[: axes.shape[1]]).astype(np.float32)

    def project_like(self, model: SentenceModel, examples: Examples) -> None:
        """Project the teacher's vectors by the orthogonal map that best lays them over those of `model`."""
        if len(self._centred) < 2 * model.table.shape[1]:
            raise PolysimError(
                f"A teacher needs at least {2 * model.table.shape[1]} texts to be matched to the model given as "
                f"init, and has {len(self._centred)}. Add text, or leave out the teacher."
            )
        student = model.encode(examples.texts_at(self.labelled[self._sample]))
        self._projection = orthogonal_map(self._centred, student)

    def targets(self) -> Floats:
        """Return the unit vector that the student should give to each labelled text, in float16."""
        targets = np.empty((len(self._vectors), self._projection.shape[1]), np.float16)
        for start in range(0, len(targets), _BLOCK):
            block = unit_rows(self._vectors[start : start + _BLOCK].astype(np.float32))
            targets[start : start + _BLOCK] = unit_rows((block - self._mean) @ self._projection)
        return targets

    def starting_rows(self, lexicon: Lexicon) -> tuple[Ints, Floats]:
        """Return the rows of words and stems, and the teacher's vectors for them, centred within each script."""
        words = dict(enumerate(lexicon.words)) | stems(lexicon)
        vectors = unit_rows(self._teacher.label(list(words.values())).astype(np.float32))
        rows = np.array(list(words))
        scripts = np.array([main_script(word) or "other" for word in words.values()])
        for script in set(scripts.tolist()):
            vectors[scripts == script] -= vectors[scripts == script].mean(axis=0)
        lengths = np.where(scripts == "other", _WORD_START, _INFLECTED_START)
        lengths[rows >= len(lexicon.words)] = _STEM_START
        return rows, (vectors @ self._projection) * lengths[:, None].astype(np.float32)
