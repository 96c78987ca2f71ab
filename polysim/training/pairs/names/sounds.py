"""Learns how letters sound, from pairs of one name in two scripts."""

import math
import unicodedata
from collections import defaultdict
from dataclasses import replace
from itertools import count

import numpy as np
import torch
from scipy.sparse import csr_array
from torch.nn import functional

from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints
from polysim.corpus.sparse_counts import count_tokens
from polysim.corpus.token_ids import TokenIds
from polysim.errors import PolysimError
from polysim.models.pooling import weighted_sums
from polysim.models.sentence.lexicon import Lexicon, spell, windows
from polysim.tokenization.folding import TO_KATAKANA
from polysim.training.checkpoints import Checkpoints
from polysim.training.options import Options
from polysim.training.pairs.epochs import run_steps
from polysim.training.pairs.examples import Examples
from polysim.training.pairs.lexicon import count_ngrams
from polysim.training.pairs.sparse_rows import SparseRows, drop_out, sum_rows

_SCALE = 14.0  # multiplies the cosines in the softmax
_RATE, _BATCH, _PASSES = 3.5, 3, 5  # multiples of the options alpha, batch_size and epochs
_DROPOUT = 0.1  # the share of the runs of letters that are left out, or rare ones would only memorise their names
_LEAST_COUNT = 2
_NAME_SAMPLE = 20_000


def choose_letters(names: TokenIds, most_rows: int) -> Lexicon:
    """Return every letter of the names and their most frequent runs, with the spaces at their ends, as n-grams."""
    keys, scores = count_ngrams(names.tokens, np.sqrt(names.counts()))
    keys, scores = keys[scores >= _LEAST_COUNT], scores[scores >= _LEAST_COUNT]
    scores *= [_worth(ngram) for ngram in spell(keys)]
    best = np.argsort(-scores, kind="stable")[:most_rows]
    letters = Lexicon([], np.sort(keys[best[scores[best] > 0]]))
    if not len(letters):
        raise PolysimError("No letters can be learnt from these names. Add names, or raise max_vocab_size.")
    return letters


def _worth(ngram: str) -> float:
    """Return how much an occurrence of an n-gram counts towards a row. A longer one must be more frequent."""
    letters = ngram.strip(" ")
    if not letters.isalpha():
        return 0
    if len(ngram) == 1:
        return 1000
    if letters.isascii():
        return 1 if len(ngram) < 4 else 0.1
    if len(ngram) == 4:
        return 0
    if "ぁ" <= letters[0] <= "ヿ":
        return 1 if len(ngram) == 2 else 0.3
    if len(ngram) == 3:
        return 1
    return 4 if letters[0] < "가" else 1.5  # A kanji's reading depends on its neighbour more than a Hangul syllable's.


def learn_sounds(letters: Lexicon, corpus: TokenIds, names: Examples, options: Options, verbose: bool | None) -> Floats:
    """Return a vector of half the model's size for each of `letters`. `corpus` has the tokens of `names.texts`."""
    runs = _runs_of_letters(letters)
    token_runs = letters.ngram_rows(windows(corpus.tokens)).expand(Ragged(runs.indices, runs.indptr))
    random = np.random.default_rng(options.seed)
    size = math.ceil(options.vector_size / 2)
    sounds = SparseRows(torch.from_numpy(random.standard_normal((runs.shape[1], size), np.float32) * 0.1 / size**0.5))

    def step(pairs: Ints, rate: float) -> float:
        rows = drop_out(corpus.rows.take(pairs.T.ravel()).expand(token_runs), _DROPOUT, random)
        sums = sum_rows(sounds.table, rows).requires_grad_()
        first, second = functional.normalize(sums, eps=1e-3).chunk(2)
        loss = partner_loss(first, second, _SCALE)
        sounds.update(rows, torch.autograd.grad(loss, sums)[0], _RATE * rate)
        return loss.item() / len(rows)

    options = replace(options, batch_size=_BATCH * options.batch_size, epochs=_PASSES * options.epochs)
    batches = (pairs for pairs, _, _ in names.batches(options.batch_size, random))
    run_steps("learning letters", step, batches, names.epoch_size, sounds.state(), str, options, Checkpoints(), verbose)
    return runs @ sounds.table.numpy()  # type: ignore[no-any-return]


def _runs_of_letters(letters: Lexicon) -> csr_array:
    """Return the parameters that each n-gram's row is the sum of: the runs that begin in its first character.

    Hangul is spelt as jamo and hiragana as katakana, so that a rare syllable shares what frequent ones have learnt.
    """
    numbers: dict[str, int] = defaultdict(count().__next__)
    rows = []
    for ngram in spell(letters.ngrams):
        ngram = ngram.translate(TO_KATAKANA)
        parts, first = unicodedata.normalize("NFD", ngram), unicodedata.normalize("NFD", ngram[0])
        runs = {parts[start : start + length] for start in range(len(first)) for length in (1, 2, 3)}
        runs |= {ngram[:length] for length in range(1, len(ngram) + 1)}
        rows.append([numbers[run] for run in sorted(runs - {" "})])
    return count_tokens(Ragged.from_lengths(np.concatenate(rows), list(map(len, rows))), len(numbers))


def place_sounds(sounds: Floats, letters: Lexicon, names: list[str], sentences: Floats, name_length: float) -> Floats:
    """Rotate the letters' vectors to the directions that sentences use least, and scale a typical name to a length."""
    _, axes = np.linalg.eigh(sentences.T @ sentences)
    sampled = names[:: 1 + len(names) // _NAME_SAMPLE]
    lengths = np.linalg.norm(weighted_sums(sounds, letters.ngram_rows(windows(sampled))), axis=1)
    scale = name_length / np.median(lengths[lengths > 0])
    return (sounds @ axes[:, : sounds.shape[1]].T * scale).astype(np.float32)  # type: ignore[no-any-return]


def partner_loss(first: torch.Tensor, second: torch.Tensor, scale: float) -> torch.Tensor:
    """Return the cross-entropy of each unit vector in picking its partner from the other side."""
    odds = ((scale * first) @ second.T).exp_()
    return odds.sum(0).log().sum() + odds.sum(1).log().sum() - 2 * scale * (first * second).sum()
