"""`dedupe`: finds the rows of a collection that repeat an earlier one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polysim.errors import check_number
from polysim.loading import ModelLike, default_model, resolve
from polysim.model import Model
from polysim.progress import Progress
from polysim.ragged import Floats
from polysim.search.details import Details, difference
from polysim.search.encoded import Encoded
from polysim.text import normalize_all
from polysim.tokenization.tokenizer import TokenizerLike, list_texts
from polysim.topk import Best, best_of

THRESHOLD = 0.9

_BLOCK = 2048  # rows that are compared with all the earlier ones together
_CANDIDATES = 8
_AGREEING = 2  # added to the score of a pair with equal details, so that near misses cannot crowd it out
_ROUNDING = 1e-6


class Duplicate(NamedTuple):
    """`row` is a position in the texts. For a row to review, `differs` says how it is unlike the kept one."""

    row: int
    score: float
    differs: str | None = None


class Group(NamedTuple):
    """A kept row, the rows dropped in its favour, and rows that are as near but were kept for review."""

    kept: int
    dropped: list[Duplicate]
    review: list[Duplicate]


@dataclass(frozen=True)
class Deduplication:
    groups: list[Group]
    kept: list[int]  # the positions that remain, those for review among them
    texts: list[str]  # at those positions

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
    """Drop each text whose similarity to an earlier kept one reaches `threshold`.

    With `review`, a text that differs from that one in a number, a code, a negation or its order is kept and listed.
    Blank texts are always kept.
    """
    check_number("threshold", threshold, 0.01, 1)
    listed = list_texts(texts)
    first_of: dict[str, int] = {}
    spellings = (" ".join(text.split()) for text in normalize_all(listed))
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
        if row != original:  # a copy goes with its original, or where that went
            is_dropped = duplicate and not duplicate.differs
            kept, duplicate = (
                (kept, Duplicate(row, duplicate.score)) if duplicate and is_dropped else (original, Duplicate(row, 1.0))
            )
        if duplicate:
            group = groups.setdefault(kept, Group(kept, [], []))
            (group.review if duplicate.differs else group.dropped).append(duplicate)
    dropped = {duplicate.row for group in groups.values() for duplicate in group.dropped}
    remaining = [row for row in range(len(listed)) if row not in dropped]
    return Deduplication(sorted(groups.values()), remaining, [listed[row] for row in remaining])


class _Finder:
    """Rows are taken in order, and compared only with kept ones, so that no chain of small steps drops a row."""

    def __init__(self, texts: list[str], model: Model, threshold: float, review: bool, shown: bool | None) -> None:
        self._texts, self._model, self._review, self._shown = texts, model, review, shown
        self._floor = threshold - _ROUNDING
        with Progress("encoding", "texts", len(texts), shown=shown) as progress:
            self._encoded = Encoded.of(model, texts, progress.advance)
        self._encoded.crossings(self._encoded).check_shared(model.shares_space)
        self._alive = np.ones(len(texts), bool)
        self._details = np.zeros(len(texts), np.int64)  # a hash of each row's, or 0 until it is needed

    def find(self) -> list[tuple[int, Duplicate]]:
        found, size = [], len(self._texts)
        with Progress("comparing", "pairs", size * size // 2, shown=self._shown) as progress:
            for start in range(0, size, _BLOCK):
                block = slice(start, min(start + _BLOCK, size))
                found += self._find_in(block)
                progress.advance((block.stop**2 - start**2) // 2)
        return found

    def _find_in(self, block: slice) -> list[tuple[int, Duplicate]]:
        def score(rows: slice, others: slice) -> Floats:
            return self._score(slice(block.start + rows.start, block.start + rows.stop), others)

        earlier: Best = best_of(score, block.stop - block.start, block.start, _CANDIDATES, floor=self._floor)
        within, found = np.tril(self._score(block, block), -1), []
        for place in np.flatnonzero((earlier.rows >= 0).any(axis=1) | (within.max(axis=1) > self._floor)).tolist():
            others = np.flatnonzero((within[place] > self._floor) & self._alive[block])
            scores = np.concatenate([earlier.scores[place], within[place, others]])
            rows = np.concatenate([earlier.rows[place], block.start + others])
            order = [at for at in np.argsort(-scores, kind="stable")[:_CANDIDATES].tolist() if rows[at] >= 0]
            if order:
                found.append(self._judge(block.start + place, rows[order].tolist(), scores[order].tolist()))
        return found

    def _score(self, rows: slice, others: slice) -> Floats:
        scores = self._encoded.take(rows).cosines(self._encoded.take(others), self._model)
        near = np.flatnonzero(scores.max(axis=1) > self._floor)
        if len(near):
            reached = (scores[near] > self._floor) & self._alive[others]
            if self._review:
                self._hash_details(
                    [*(rows.start + near).tolist(), *(others.start + np.flatnonzero(reached.any(axis=0))).tolist()]
                )
            agreeing = self._details[rows][near, None] == self._details[others]
            scores[near] = (scores[near] + agreeing * np.float32(_AGREEING)) * reached
        return scores

    def _hash_details(self, rows: list[int]) -> None:
        for row in np.array(rows)[self._details[rows] == 0].tolist():
            self._details[row] = hash(Details.of(self._texts[row])) | 1

    def _judge(self, row: int, others: list[int], scores: list[float]) -> tuple[int, Duplicate]:
        """The best of `others` that the row repeats or, failing that, the best of all, for review."""
        verdicts: list[tuple[int, Duplicate]] = []
        for other, score in zip(others, scores, strict=True):
            if verdicts and score < _AGREEING:
                break
            differs = self._differs(self._texts[other], self._texts[row]) if self._review else None
            verdicts.append((other, Duplicate(row, round(min(score % _AGREEING, 1.0), 6), differs)))
            if not differs:
                self._alive[row] = False
                return verdicts[-1]
        return verdicts[0]

    def _differs(self, a: str, b: str) -> str | None:
        if differs := difference(a, b):
            return differs
        if self._model.ignores_unknown_tokens:
            unshared = set(self._model.tokens(a)) ^ set(self._model.tokens(b))
            if unshared and not self._model.coverage([[token] for token in unshared]).all():
                return "unknown word"
        return None
