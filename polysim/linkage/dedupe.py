"""`dedupe`: finds the rows of a collection that repeat an earlier one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polysim._utils.progress import Progress
from polysim._utils.types import Floats, Ints
from polysim.errors import check_number
from polysim.linkage.differences import Details, difference
from polysim.linkage.spelling import letters_and_digits, normalize_keeping_numbers, signs_in, spelling_of
from polysim.linkage.translations import Translations
from polysim.loading import ModelLike, default_model, resolve
from polysim.models.base import Model
from polysim.scoring.top_k import best_of
from polysim.search.dense import DenseVectors
from polysim.tokenization.inputs import list_texts
from polysim.tokenization.tokenizer import TokenizerLike

THRESHOLD = 0.9

_BLOCK = 2048  # rows that are compared with all the earlier ones together
# Added to the score of a pair that may be translations, and twice to that of a pair with the same spelling. A row's
# best match is then the one that it repeats, if there is one, however many near misses score higher.
_BONUS = 2
_ROUNDING = 1e-6


class Duplicate(NamedTuple):
    """A text that is near an earlier one.

    Attributes:
        row: Its position in the texts.
        score: Its similarity to the earlier text.
        differs: For a row to review, what it differs in: "code", "number", "negation", "order", "sign",
            "unknown word" or "wording". None for a row that was dropped.

    Example:
        >>> polysim.dedupe(["Green tea", "Green tea"]).groups[0].dropped
        [Duplicate(row=1, score=1.0, differs=None)]
    """

    row: int
    score: float
    differs: str | None = None


class Group(NamedTuple):
    """A kept text and the later ones that are near it.

    Attributes:
        kept: The position of the kept text.
        dropped: The texts that repeat it, and were dropped.
        review: The texts that are as near but differ from it, and were kept for review.

    Example:
        >>> group = polysim.dedupe(["Green tea", "Coffee", "Green tea"]).groups[0]
        >>> group.kept, [duplicate.row for duplicate in group.dropped]
        (0, [2])
    """

    kept: int
    dropped: list[Duplicate]
    review: list[Duplicate]


@dataclass(frozen=True)
class Deduplication:
    """What `dedupe` returns.

    Attributes:
        groups: A group for each kept text that has later ones near it.
        kept: The positions of the texts that remain, including those for review.
        texts: The texts at those positions.

    Example:
        >>> polysim.dedupe(["Green tea", "Coffee", "Green tea"]).kept
        [0, 1]
    """

    groups: list[Group]
    kept: list[int]
    texts: list[str]

    def __repr__(self) -> str:
        dropped = sum(len(group.dropped) for group in self.groups)
        review = sum(len(group.review) for group in self.groups)
        return f"<Deduplication: {len(self.kept):,} kept, {dropped:,} dropped, {review:,} to review>"


def dedupe(
    texts: Iterable[str],
    threshold: float = THRESHOLD,
    *,
    model: ModelLike | None = None,
    tokenizer: TokenizerLike | None = None,
    review: bool = True,
    progress: bool | None = None,
) -> Deduplication:
    """Drop each text that repeats an earlier one, and list for review those that only come near one.

    A text is near an earlier kept one if their similarity reaches `threshold`. It is dropped if the two also have the
    same letters, digits and signs, or are translations with the same numbers, codes and negations. Blank texts are
    always kept.

    Args:
        texts: The texts, in the order in which they are to be kept.
        threshold: The similarity from which two texts are near.
        model: The model that scores them; by default, the built-in one.
        tokenizer: The tokenizer for the models "bow" and "tfidf".
        review: If false, every near text is dropped, whatever it differs in.
        progress: Whether to report on standard error; by default, only if that is a terminal.

    Returns:
        The texts that remain, and the groups of kept, dropped and reviewed rows.

    Example:
        >>> polysim.dedupe(["Green tea", "Coffee", "GREEN TEA"]).texts
        ['Green tea', 'Coffee']
    """
    check_number("threshold", threshold, 0.01, 1)
    listed = list_texts(texts)
    first_of: dict[str, int] = {}
    spellings = (" ".join(text.split()) for text in normalize_keeping_numbers(listed))
    originals = {row: first_of.setdefault(spelling, row) for row, spelling in enumerate(spellings) if spelling}
    rows = list(first_of.values())
    found: dict[int, tuple[int, Duplicate]] = {}
    if rows:
        resolved = resolve(model or default_model(tokenizer), tokenizer, lambda: listed)
        near = _Finder([listed[row] for row in rows], resolved, threshold, review, progress).find()
        found = {rows[one.row]: (rows[kept], one._replace(row=rows[one.row])) for kept, one in near}

    groups: dict[int, Group] = {}
    for row, original in originals.items():
        kept, duplicate = found.get(original, (original, None))
        if row != original:  # an exact copy joins its original or, if that was dropped, the text it was dropped for
            if duplicate and not duplicate.differs:
                duplicate = Duplicate(row, duplicate.score)
            else:
                kept, duplicate = original, Duplicate(row, 1.0)
        if duplicate:
            group = groups.setdefault(kept, Group(kept, [], []))
            (group.review if duplicate.differs else group.dropped).append(duplicate)
    dropped = {duplicate.row for group in groups.values() for duplicate in group.dropped}
    remaining = [row for row in range(len(listed)) if row not in dropped]
    return Deduplication(sorted(groups.values()), remaining, [listed[row] for row in remaining])


class _Finder:
    """Finds for each text the earlier one that it is nearest to.

    Texts are taken in order and compared only with kept ones, so that no chain of small steps drops a text.
    """

    def __init__(self, texts: list[str], model: Model, threshold: float, review: bool, verbose: bool | None) -> None:
        self._texts, self._model, self._review, self._verbose = texts, model, review, verbose
        self._floor = threshold - _ROUNDING
        with Progress("encoding", "texts", len(texts), verbose=verbose) as progress:
            self._encoded = DenseVectors.of(model, texts, progress.advance)
        self._encoded.script_pairs(self._encoded).check_shared(model.shares_space)
        self._alive = np.ones(len(texts), bool)
        self._spellings, self._details = _Hashes(texts, spelling_of), _Hashes(texts, Details.of)
        self._translations = Translations(model, self._floor)
        # For a kept row and a script, the spelling of the translation that was dropped in its favour.
        self._translated_as: dict[tuple[int, int], str] = {}

    def find(self) -> list[tuple[int, Duplicate]]:
        found, size = [], len(self._texts)
        with Progress("comparing", "pairs", size * size // 2, verbose=self._verbose) as progress:
            for start in range(0, size, _BLOCK):
                block = slice(start, min(start + _BLOCK, size))
                found += self._find_in(block)
                progress.advance((block.stop**2 - start**2) // 2)
        return found

    def _find_in(self, block: slice) -> list[tuple[int, Duplicate]]:
        def score(rows: slice, others: slice) -> Floats:
            return self._score(slice(block.start + rows.start, block.start + rows.stop), others)

        earlier = best_of(score, block.stop - block.start, block.start, 1, floor=self._floor)
        within, found = np.tril(self._score(block, block), -1), []
        for place in np.flatnonzero((earlier.rows >= 0).any(axis=1) | (within.max(axis=1) > self._floor)).tolist():
            scores = within[place] * self._alive[block]
            best, best_score = block.start + int(scores.argmax()), float(scores.max())
            if block.start and earlier.rows[place, 0] >= 0 and earlier.scores[place, 0] >= best_score:
                best, best_score = int(earlier.rows[place, 0]), float(earlier.scores[place, 0])
            if best_score > self._floor:
                row = block.start + place
                differs = self._differs(best, row) if self._review else None
                self._alive[row] = differs is not None
                found.append((best, Duplicate(row, round(min(best_score % _BONUS, 1.0), 6), differs)))
        return found

    def _score(self, rows: slice, others: slice) -> Floats:
        """The similarities, with the bonuses. Only those of near pairs are above the floor."""
        scores = self._encoded.take(rows).cosines(self._encoded.take(others), self._model)
        if rows == others:
            np.fill_diagonal(scores, 0)  # or else every row would be near one, and need its spelling
        near = np.flatnonzero(scores.max(axis=1) > self._floor)
        if len(near):
            reached = (scores[near] > self._floor) & self._alive[others]
            if self._review:
                scores[near] += self._bonuses(rows.start + near, np.arange(others.start, others.stop), reached)
            scores[near] *= reached
        return scores

    def _bonuses(self, rows: Ints, others: Ints, reached: NDArray[np.bool_]) -> NDArray[np.uint8]:
        bonuses = self._spellings.equal(rows, others, reached) * np.uint8(2 * _BONUS)
        crossing = reached & (self._encoded.scripts[rows, None] != self._encoded.scripts[others])
        if crossing.any():
            bonuses += self._details.equal(rows, others, crossing) * np.uint8(_BONUS)
        return bonuses

    def _differs(self, kept: int, row: int) -> str | None:
        """How a row differs from the kept one that it is near, or None if it repeats that one."""
        a, b = self._texts[kept], self._texts[row]
        spelling_a, spelling_b = spelling_of(a), spelling_of(b)
        if spelling_a == spelling_b:
            return None
        if differs := difference(a, b):
            return differs
        if letters_and_digits(spelling_a) == letters_and_digits(spelling_b):
            return "sign"
        if self._has_unknown_word(a, b):
            return "unknown word"
        script = int(self._encoded.scripts[row])
        if script == self._encoded.scripts[kept]:
            return "wording"
        if signs_in(spelling_a) != signs_in(spelling_b):
            return "sign"
        # Two rows in one language that differ from each other cannot both go as translations of a third.
        if self._translated_as.get((kept, script), spelling_b) != spelling_b:
            return "wording"
        if not self._translations.are_translations(a, b):
            return "wording"
        self._translated_as[kept, script] = spelling_b
        return None

    def _has_unknown_word(self, a: str, b: str) -> bool:
        """Whether the texts differ in a word that does not count in their score."""
        if not self._model.ignores_unknown_tokens:
            return False
        unshared = set(self._model.tokens(a)) ^ set(self._model.tokens(b))
        return bool(unshared) and not self._model.coverage([[token] for token in unshared]).all()


class _Hashes:
    """A hash of some feature of each text, worked out only for the texts that are near another."""

    def __init__(self, texts: list[str], feature: Callable[[str], object]) -> None:
        self._texts, self._feature = texts, feature
        self._hashes = np.zeros(len(texts), np.int64)  # 0 until it is needed

    def equal(self, rows: Ints, others: Ints, asked: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which of the `asked` pairs, in a matrix of `rows` by `others`, have the same feature."""
        needed = np.union1d(rows[asked.any(axis=1)], others[asked.any(axis=0)])
        for row in needed[self._hashes[needed] == 0].tolist():
            self._hashes[row] = hash(self._feature(self._texts[row])) | 1
        return asked & (self._hashes[rows, None] == self._hashes[others])  # type: ignore[no-any-return]
