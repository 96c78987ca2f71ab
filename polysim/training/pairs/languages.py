"""Finds which scripts share a sentence model's space, and makes scores across them comparable."""

from collections import Counter
from itertools import chain, combinations

import numpy as np

from polysim._utils.types import Floats, Ints
from polysim.corpus.sparse_counts import count_tokens
from polysim.languages import Script
from polysim.models.sentence.model import SentenceModel
from polysim.scoring.metrics import unit_rows
from polysim.training.pairs.examples import Examples
from polysim.training.pairs.lexicon import Features
from polysim.training.pairs.teacher import Teacher

_OFFSET_SAMPLE = 20_000  # texts of each script
_LEAST_TRANSLATION_COSINE = 0.5  # Calibration would magnify the noise of a model that is worse than this.


def linked_scripts(examples: Examples, teacher: Teacher | None, earlier: list[list[Script]]) -> list[list[Script]]:
    """Return the groups of scripts that share a space, through the pairs, the teacher or the `earlier` groups."""
    links = list(earlier)
    for pairs in examples.groups:  # Two scripts must be paired often enough in one file to be more than noise.
        counts = Counter(map(tuple, np.sort(examples.scripts[pairs]).tolist()))
        links += [[a, b] for (a, b), count in counts.items() if a and b and a != b and count >= 0.05 * len(pairs)]
    if teacher:  # A multilingual teacher puts all the scripts of the texts into its one space.
        scripts, sizes = np.unique(examples.scripts[examples.scripts != ""], return_counts=True)
        present = scripts[sizes >= 0.02 * sizes.sum()].tolist()
        links += [[a, b] for a, b in combinations(present, 2) if teacher.model.shares_space(a, b)]
    groups: list[set[Script]] = []
    for link in map(set, links):
        joined = link.union(*(group for group in groups if group & link))
        groups = [group for group in groups if not group & link] + [joined]
    return sorted(map(sorted, groups))


def remove_offsets(
    table: Floats, parameters: Floats, examples: Examples, features: Features, links: list[list[Script]]
) -> None:
    """Project each language's mean vector out of `table`, since it would make texts in one language seem closer."""
    corpus, means = features.corpus, []
    for script in chain.from_iterable(links):
        texts = np.flatnonzero(examples.scripts == script)
        counts = count_tokens(corpus.rows.take(texts[:: 1 + len(texts) // _OFFSET_SAMPLE]), len(corpus.tokens))
        means.append(unit_rows(counts @ features.token_parameters @ parameters).mean(axis=0))
    if 0 < 8 * len(means) <= table.shape[1]:  # A tiny space has no dimensions to spare.
        directions, _ = np.linalg.qr(np.array(means).T)
        table -= (table @ directions) @ directions.T


def translation_cosine(model: SentenceModel, examples: Examples, translations: Ints) -> float:
    """Return the mean cosine of translations that were not trained on, by which scores across scripts are scaled."""
    first, second = (model.encode(examples.texts_at(side)) for side in translations.T)
    return round(max(_LEAST_TRANSLATION_COSINE, float((first * second).sum(axis=1).mean())), 3)
