"""Trains meanings, letters and the votes that blend them, while anchors keep what the model knew in place."""

import numpy as np
import torch
from torch.nn import functional

from polysim._utils.ragged import Ragged
from polysim._utils.spelling_constants import VOTE_STEPS
from polysim._utils.types import Floats, Ints
from polysim.corpus.token_ids import TokenIds
from polysim.models.pooling import weighted_sums
from polysim.models.sentence.lexicon import Lexicon, windows
from polysim.training.pairs.names.lessons import Batch
from polysim.training.pairs.names.sounds import partner_loss
from polysim.training.pairs.sparse_rows import SparseRows, drop_out, invert, sum_rows

_SCALE = 11.0  # multiplies the cosines in the softmax
_NEGATIVE_CEILING = 0.4  # the cosine that a negative pair is pushed under


class Blend:
    """A token's vector is (1 - gate) x its meaning + gate x its letters, as `Letters` describes.

    In training, a word with a row of its own has a gate of its own too. `finish` adds its letters into that row.
    `table` has the rows of `lexicon` and then those of `letters`, and `anchors` has the starting model's vectors.
    """

    def __init__(self, lexicon: Lexicon, letters: Lexicon, table: Floats, corpus: TokenIds, anchors: Floats) -> None:
        self._words, self._letters, self._texts = lexicon.words, letters, corpus.rows
        self._anchors = torch.from_numpy(anchors)
        self._meanings = SparseRows(torch.tensor(table[: len(lexicon)]))
        self._sounds = SparseRows(torch.tensor(table[len(lexicon) :]))
        self._votes = SparseRows(torch.zeros(len(table), 1))
        self.votes = self._votes.table.numpy()[:, 0]

        keys = windows(corpus.tokens)
        self._meaning_rows, self._letter_rows = lexicon.spell_out(corpus.tokens).rows, letters.ngram_rows(keys)
        is_known = lexicon.word_rows(corpus.tokens) >= 0
        self._lengths = torch.from_numpy(np.where(is_known, 1, np.maximum(keys.lengths - 1, 1))).float()[:, None]
        # A known word alone votes on itself. For any other token, its n-grams of both kinds do.
        voting = np.where(is_known.repeat(self._letter_rows.lengths), -1, self._letter_rows.values + len(lexicon))
        both = Ragged.concatenate([self._meaning_rows, Ragged(voting, self._letter_rows.offsets).drop_negative()])
        both = both.take(np.arange(len(both)).reshape(2, -1).T.ravel())
        self._voters = Ragged(both.values, both.offsets[::2])

    def state(self) -> dict[str, torch.Tensor]:
        return self._meanings.state("meaning_") | self._sounds.state("letter_") | self._votes.state("vote_")

    def guess_votes(self, in_names: Ints, in_sentences: Ints) -> None:
        """Start each row's vote from how much more it is used in names than in sentences, given each token's counts."""
        voters, words = self._voters, len(self._words)
        names = np.bincount(voters.values, in_names.repeat(voters.lengths), len(self.votes))
        sentences = np.bincount(voters.values, in_sentences.repeat(voters.lengths), len(self.votes))
        log_odds = np.log((names + 0.5) / (sentences + 0.5))
        self.votes[:] = 0.3 + 0.2 * log_odds
        self.votes[:words] = np.clip(0.2 + 0.15 * log_odds[:words], 0, 0.6) * (names[:words] > 0)

    def step(self, batch: Batch, rate: float) -> float:
        """Take one step, and return the mean loss."""
        lesson, random = batch.lesson, np.random.default_rng(batch.seed)
        texts = drop_out(self._texts.take(batch.pairs.T.ravel()), lesson.token_dropout, random)
        tokens, texts_of_tokens = invert(texts)
        voters, lengths = self._voters.take(tokens), self._lengths[torch.from_numpy(tokens)]
        meaning_rows = drop_out(self._meaning_rows.take(tokens), lesson.ngram_dropout, random)
        letter_rows = drop_out(self._letter_rows.take(tokens), lesson.ngram_dropout, random)

        votes = sum_rows(self._votes.table, voters) / lengths
        gates = votes.clamp(0, 1)
        meanings = sum_rows(self._meanings.table, meaning_rows)
        differences = sum_rows(self._sounds.table, letter_rows).sub_(meanings)
        token_vectors = meanings.addcmul_(gates, differences)
        sums = sum_rows(token_vectors, Ragged(tokens.searchsorted(texts.values), texts.offsets)).requires_grad_()
        loss = self._loss(functional.normalize(sums, eps=1e-3), batch)
        gradients = sum_rows(torch.autograd.grad(loss, sums)[0], texts_of_tokens)

        # A gate that is fully shut or open is pushed no further, but can still be drawn back.
        vote_gradients = differences.mul_(gradients).sum(dim=1, keepdim=True) / lengths
        vote_gradients[((votes < 0) & (vote_gradients > 0)) | ((votes > 1) & (vote_gradients < 0))] = 0
        self._votes.update(voters, vote_gradients, rate * lesson.vote_rate)
        for part, rows, weights, its_rate in (
            (self._meanings, meaning_rows, 1 - gates, lesson.meaning_rate),
            (self._sounds, letter_rows, gates, lesson.letter_rate),
        ):
            used = weights[:, 0].nonzero()[:, 0]
            if len(used) and its_rate:
                part.update(rows.take(used.numpy()), gradients[used].mul_(weights[used]), rate * its_rate)
        return loss.item() / len(texts)

    def _loss(self, vectors: torch.Tensor, batch: Batch) -> torch.Tensor:
        lesson = batch.lesson
        first, second = vectors.chunk(2)
        cosines = (first * second).sum(dim=1)
        loss = lesson.pull * (1 - cosines).sum() + lesson.push * (cosines - _NEGATIVE_CEILING).relu().sum()
        if lesson.contrast:
            loss = loss + lesson.contrast * partner_loss(first, second, _SCALE)
        if lesson.anchor:
            anchors = self._anchors[torch.from_numpy(batch.pairs.T)].float()
            if lesson.anchored_to == "mean":
                anchors = functional.normalize(anchors.sum(dim=0))
            elif lesson.anchored_to == "first":
                anchors = anchors[0]
            loss = loss + lesson.anchor * (len(vectors) - (vectors.view(2, len(first), -1) * anchors).sum())
        return loss

    def finish(self) -> tuple[Floats, Ints]:
        """Return the model's table, and the vote of each row as `Letters` keeps it."""
        words, sounds = len(self._words), self._sounds.table.numpy()
        table = np.concatenate([self._meanings.table.numpy(), sounds])
        gates = self.votes[:words, None].clip(0, 1)
        word_sounds = weighted_sums(sounds, self._letters.ngram_rows(windows(self._words)))
        table[:words] = (1 - gates) * table[:words] + gates * word_sounds
        return table, np.rint(self.votes * VOTE_STEPS).clip(-127, 127).astype(np.int8)
