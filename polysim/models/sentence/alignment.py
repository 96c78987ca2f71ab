"""Aligns the words of two texts, and describes each word by how well the other text accounts for it.

These descriptions are the input of the scorer. A saved scorer depends on them and on their order.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints
from polysim._utils.unicode import code_points
from polysim.corpus.token_ids import TokenIds
from polysim.languages import SAVED_SCRIPTS, find_negations
from polysim.models.calibration import ScriptPairs
from polysim.models.pooling import damp_repeats, weighted_sums
from polysim.scoring.metrics import unit_rows

if TYPE_CHECKING:
    from polysim.models.sentence.model import SentenceModel

FEATURES = 35  # numbers that describe each word
MOST_TOKENS = 64  # in a text that is aligned whole

_SHARPNESS = 8  # of the softmax over a word's possible partners
_SURE_COSINE = 0.5  # only words that are at least this near their partners tell anything about word order
_LETTER_BUCKETS = 32
_LENGTH_STEP = 4  # texts are padded to a multiple of this many tokens, so that many pairs have one shape
_TOKENS_AT_A_TIME = 2048  # few enough for their vectors to stay in the CPU's cache


@dataclass(frozen=True)
class EmbeddedTexts:
    """What alignment needs to know about some texts, whichever texts they are compared with.

    Attributes:
        tokens: The distinct tokens.
        rows: For each text, positions in `tokens`.
        directions: Each token's vector, scaled to length 1.
        weights: The length of each token's vector, which says how much the token matters.
        traits: For each token, its relative weight, and whether it is a negation, has a digit and is a known word.
        letters: For each token, a unit vector of hashed counts of its letters.
        vectors: Each text's unit vector.
        scripts: Each text's position in `SAVED_SCRIPTS`.
    """

    tokens: list[str]
    rows: Ragged
    directions: Floats
    weights: Floats
    traits: Floats
    letters: Floats
    vectors: Floats
    scripts: Ints

    @classmethod
    def of(cls, model: "SentenceModel", corpus: TokenIds, scripts: Ints) -> Self:
        tokens, token_vectors = corpus.tokens, model.token_vectors(corpus.tokens)
        vectors = unit_rows(weighted_sums(token_vectors, corpus.rows, damp_repeats(corpus.rows)))
        weights = np.sqrt(np.einsum("ij,ij->i", token_vectors, token_vectors)) + np.float32(1e-6)
        token_vectors /= weights[:, None]

        # The tokens are searched as one string, which is many times faster than searching each.
        joined = "\n".join([*tokens, ""])
        owners = np.arange(len(tokens)).repeat([len(token) + 1 for token in tokens])
        codes = code_points(joined).astype(np.int64)
        negations = np.bincount(owners[[found.start() for found in find_negations(joined)]], minlength=len(tokens))
        has_digit = np.bincount(owners, (codes >= ord("0")) & (codes <= ord("9")), len(tokens)) > 0
        is_known = np.fromiter(map(model.lexicon.index.__contains__, tokens), bool, len(tokens))
        traits = [np.log(weights / (model.unknown_length or 1) + 0.02), negations, has_digit, is_known]
        buckets = owners * _LETTER_BUCKETS + codes % _LETTER_BUCKETS
        letters = np.bincount(buckets, codes != ord("\n"), len(tokens) * _LETTER_BUCKETS).astype(np.float32)
        letters = unit_rows(letters.reshape(-1, _LETTER_BUCKETS))
        trait_columns = np.stack(traits, axis=1, dtype=np.float32)
        return cls(tokens, corpus.rows, token_vectors, weights, trait_columns, letters, vectors, scripts)

    def cosines(self, pairs: Ints, model: "SentenceModel") -> Floats:
        """Return the calibrated cosine of each pair, which is a row of two positions in the texts."""
        cosines = np.einsum("ij,ij->i", self.vectors[pairs[:, 0]], self.vectors[pairs[:, 1]]).clip(-1, 1)
        return ScriptPairs(*self.scripts[pairs.T], paired=True).calibrate(cosines, model)

    @property
    def negations(self) -> Floats:
        """How many negations each token has."""
        return self.traits[:, 1]


class Alignment(NamedTuple):
    """The words of some pairs of texts: those of the first pair's two texts, then the second pair's, and so on.

    Attributes:
        features: A row of `FEATURES` numbers for each word.
        tokens: Each word's position in the list of tokens.
        partners: The same for the nearest word of the other text.
        shares: Each word's share of its text's weight.
        lengths: The number of words in each text.
    """

    features: Floats
    tokens: Ints
    partners: Ints
    shares: Floats
    lengths: Ints


def align(texts: EmbeddedTexts, pairs: Ints, cosines: Floats) -> Alignment:
    """Align pairs of texts, given as rows of two positions in `texts`. No text may be empty.

    `cosines` has the cosine of each pair, calibrated across languages.
    """
    sides = pairs.ravel()
    words = texts.rows.take(sides)
    tokens, lengths, starts, text = words.values, words.lengths, words.offsets[:-1], words.row_numbers()
    other = np.arange(len(sides)) ^ 1  # the two texts of a pair are neighbours
    partner_place, (best, soft, with_own_text, with_other_text) = _compare_words(texts, sides, words)
    place = np.arange(len(tokens)) - starts[text]
    partner = starts[other][text] + partner_place
    is_mutual = partner[partner] == np.arange(len(tokens))
    shares = texts.weights[tokens] / np.add.reduceat(texts.weights[tokens], starts)[text]
    scripts = texts.scripts[sides]
    is_one_script = scripts == scripts[other]

    is_first, is_last = place == 0, place == lengths[text] - 1
    step = partner_place - np.where(is_first, -1, np.roll(partner_place, 1))
    position = (place + 0.5) / lengths[text]
    word_features = [
        best,
        soft,
        is_mutual,
        best[partner],
        with_own_text,
        with_other_text,
        shares,
        np.sqrt(shares * lengths[text]) - 1,
        tokens == tokens[partner],
        np.einsum("ij,ij->i", texts.letters[tokens], texts.letters[tokens[partner]]),
        np.minimum(np.abs(step - 1), 4) / 4 * is_one_script[text],
        *_find_crossings(partner_place, text, is_mutual & (best > _SURE_COSINE)),
        np.where(is_first, 1, np.roll(best, 1)),
        np.where(is_last, 1, np.roll(best, -1)),
        position - 0.5,
        position[partner] - position,
    ]
    negations = np.add.reduceat(texts.negations[tokens], starts)
    text_features = [
        cosines.repeat(2),
        ~is_one_script,
        (negations + negations[other]) % 2,
        np.minimum(negations, 2),
        np.minimum(negations[other], 2),
        np.log(lengths) / 2 - 1,
        np.log(lengths / lengths[other]),
        scripts == SAVED_SCRIPTS.index("japanese"),
        scripts == SAVED_SCRIPTS.index("hangul"),
        scripts[other] == SAVED_SCRIPTS.index("other"),
    ]
    parts = [
        np.array(word_features, np.float32).T,
        texts.traits[tokens],
        texts.traits[tokens[partner]],
        np.array(text_features, np.float32).T.repeat(lengths, axis=0),
    ]
    return Alignment(np.concatenate(parts, axis=1), tokens, tokens[partner], shares, lengths)


def _compare_words(texts: EmbeddedTexts, sides: Ints, words: Ragged) -> tuple[Ints, Floats]:
    """For each word, find the place of its nearest word in the other text, and four cosines.

    They are its cosine with that word, its softmax-weighted cosine with all the words of the other text, and its
    cosines with its own text and with the other text.
    """
    partner_places, found = np.empty(len(words.values), np.int64), np.empty((4, len(words.values)), np.float32)
    lengths, starts = words.lengths.reshape(-1, 2), words.offsets[:-1].reshape(-1, 2)
    widths = -(-lengths // _LENGTH_STEP) * _LENGTH_STEP
    shapes = widths[:, 0] * (MOST_TOKENS + 1) + widths[:, 1]
    order = shapes.argsort()
    for alike in np.split(order, np.flatnonzero(np.diff(shapes[order])) + 1):
        columns = [np.arange(width) for width in widths[alike[0]]]
        size = _TOKENS_AT_A_TIME // widths[alike[0]].sum()
        for batch in (alike[start : start + size] for start in range(0, len(alike), size)):
            # A text is padded with copies of its last word, which cannot change what is nearest.
            places = [np.minimum(columns[side], lengths[batch, side, None] - 1) for side in (0, 1)]
            at = [starts[batch, side, None] + places[side] for side in (0, 1)]
            vectors = [texts.directions.take(words.values[at[side]], axis=0) for side in (0, 1)]
            cosines = vectors[0] @ vectors[1].transpose(0, 2, 1)
            softmax = np.exp(_SHARPNESS * cosines)
            # Of equally near words, such as two of "the", the one in the most similar position is taken.
            positions = [((places[side] + 0.5) / lengths[batch, side, None]).astype(np.float32) for side in (0, 1)]
            first, second = positions[0][:, :, None], positions[1][:, None, :]
            ranks = cosines - 2e-3 * np.abs(first - second) - 2e-4 * (first + second)
            text_vectors = texts.vectors[sides.reshape(-1, 2)[batch]].transpose(0, 2, 1)
            matrices = [cosines, softmax, softmax * cosines, ranks]
            for side in (0, 1):
                cosines, softmax, weighted, ranks = matrices
                is_real = (columns[1 - side] == places[1 - side])[:, :, None].astype(np.float32)
                nearest = ranks.argmax(axis=2)
                with_texts = vectors[side] @ text_vectors
                partner_places[at[side]] = np.minimum(nearest, lengths[batch, 1 - side, None] - 1)
                found[:, at[side]] = (
                    np.take_along_axis(cosines, nearest[:, :, None], axis=2)[:, :, 0],
                    ((weighted @ is_real) / (softmax @ is_real))[:, :, 0],
                    with_texts[:, :, side],
                    with_texts[:, :, 1 - side],
                )
                matrices = [matrix.transpose(0, 2, 1) for matrix in matrices]
    return partner_places, found


def _find_crossings(partner_places: Ints, text: Ints, is_sure: Ints) -> tuple[Floats, Floats]:
    """Measure how far out of order each surely aligned word is, as in "dog bites man" against "man bites dog".

    The first array says how far the partners of earlier words lie beyond this word's partner, and the second how far
    those of later words lie before it.
    """
    floor = text * (MOST_TOKENS + 1)  # rises from text to text, so that one running maximum serves them all
    places = floor + partner_places
    latest = np.maximum.accumulate(np.where(is_sure, places, floor))
    earliest = np.minimum.accumulate(np.where(is_sure, places, floor + MOST_TOKENS)[::-1])[::-1]
    return np.minimum(latest - places, 4) / 4 * is_sure, np.minimum(places - earliest, 4) / 4 * is_sure
