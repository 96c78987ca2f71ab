"""The parameters that the `pairs` method starts from: random ones, a teacher's, or those of an earlier model."""

import math
from dataclasses import replace

import numpy as np
import torch

from polysim._utils.devices import allocate
from polysim._utils.types import Floats
from polysim.models.pooling import gather, sif_weights
from polysim.models.sentence.letters import Letters
from polysim.models.sentence.lexicon import Lexicon
from polysim.models.sentence.model import SentenceModel
from polysim.training.options import Options
from polysim.training.pairs.distillation import TeacherTargets
from polysim.training.pairs.lexicon import Features, fallbacks

_NOISE = 0.1  # the length of a row's random start, before its weight


def from_scratch(features: Features, teacher_targets: TeacherTargets | None, options: Options) -> Floats:
    """Return random parameters, plus the teacher's vectors of the words, with frequent rows scaled down as in SIF."""
    size, corpus = options.vector_size, features.corpus
    parameters = allocate(len(features.lexicon), size, torch.device("cpu")).numpy()
    np.random.default_rng(options.seed).standard_normal(dtype=np.float32, out=parameters)
    parameters *= _NOISE / math.sqrt(size)
    if teacher_targets:
        teacher_targets.project_onto_principal_axes(size)
        rows, vectors = teacher_targets.starting_rows(features.lexicon)
        parameters[rows] += vectors
    parameters *= sif_weights(corpus.counts() @ features.token_parameters, len(corpus.rows.values))[:, None]
    return parameters


def from_model(start: SentenceModel, lexicon: Lexicon) -> Floats:
    """Return parameters under which every word has the vector that `start` gives it."""
    inherited = start.lexicon.longest_matches(lexicon.ngrams)
    ngrams = gather(start.table, inherited) * (inherited >= 0)[:, None]
    table = np.concatenate([start.token_vectors(lexicon.words), ngrams])
    return table - fallbacks(lexicon) @ table  # type: ignore[no-any-return]


def carry_letters(start: SentenceModel, lexicon: Lexicon, table: Floats) -> tuple[Floats, Letters | None]:
    """Append the letter rows of `start` to a table of `lexicon`, in which the words of `start` have kept their rows."""
    if not start.letters:
        return table, None
    letter_rows = np.arange(len(start.lexicon), start.table.shape[0])
    # A new n-gram votes as the one that was matched in its place. The row -1 finds the appended 0.
    rows = np.concatenate([np.full(len(lexicon.words), -1), start.lexicon.longest_matches(lexicon.ngrams), letter_rows])
    votes = np.append(start.letters.votes, np.int8(0))[rows]
    return np.concatenate([table, gather(start.table, letter_rows)]), replace(start.letters, votes=votes)
