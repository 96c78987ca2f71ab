"""One step of the `pairs` method, in plain torch on any device."""

import torch
from torch.nn import functional

from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints
from polysim.training.pairs.sparse_rows import SparseRows, sum_rows

_SCALE = 9.0  # multiplies the cosines in the softmax, as an inverse temperature
_TEACHER_WEIGHT = 3.0  # weighs the teacher's loss against the contrastive one
_ORDER_SCALE = 10.0  # multiplies the differences between cosines in the ordering loss
_ORDER_WEIGHT = 4.0  # weighs the ordering loss against the squared error, which alone ranks held-out pairs less well


class ContrastiveStep(SparseRows):
    """Sums rows of `table` into texts, and updates the rows that a batch touches by row-wise Adagrad.

    For each labelled pair, `labels` has its target from 0 to 1, and `goals` the cosine that it is drawn towards.
    """

    def __init__(self, table: torch.Tensor, labels: Floats, goals: Floats) -> None:
        self._labels, self._goals = torch.from_numpy(labels).to(table), torch.from_numpy(goals).to(table)
        super().__init__(table)

    def apply(
        self, texts: Ragged, pairs: Ints, labelled: Ints, taught: Ints, targets: torch.Tensor, rate: float
    ) -> float:
        """Take one step, and return the mean loss.

        Args:
            texts: The rows of the table that make up each text of the batch. The first texts of `pairs` come first,
                then their second texts, then the same two for the labelled pairs, and then any plain sentences.
            pairs: The matches, as indices into the texts of the whole corpus.
            labelled: The numbers of the labelled pairs in the batch.
            taught: The positions in `texts` that have a vector from the teacher.
            targets: The teacher's unit vectors for those positions.
            rate: The learning rate.
        """
        sums = sum_rows(self.table, texts).requires_grad_()
        vectors = functional.normalize(sums, eps=1e-3)
        loss = _TEACHER_WEIGHT * (len(taught) - (vectors[self._to_device(taught)] * targets).sum())
        if len(pairs):
            loss = loss + self._contrast(vectors[: 2 * len(pairs)], pairs)
        if len(labelled):
            loss = loss + self._fit_labels(vectors[2 * len(pairs) :][: 2 * len(labelled)], labelled)
        self.update(texts, torch.autograd.grad(loss, sums)[0], rate)
        return loss.item() / len(texts)

    def _contrast(self, vectors: torch.Tensor, pairs: Ints) -> torch.Tensor:
        """Return the loss of each text in picking its partner from the whole batch, its own language included."""
        first, second = self._to_device(pairs).T
        related = (first[:, None] == first) | (second[:, None] == second) | (first[:, None] == second)
        related = (related | related.T).repeat(2, 2)  # Pairs that share a text are not each other's negatives.
        texts = torch.arange(len(vectors), device=vectors.device)
        partners = texts.roll(len(pairs))
        related[texts, partners] = False
        scores = (vectors @ (_SCALE * vectors).T).masked_fill_(related, -1e4)
        return functional.cross_entropy(scores, partners, reduction="sum")

    def _fit_labels(self, vectors: torch.Tensor, labelled: Ints) -> torch.Tensor:
        """Return a loss that puts the cosines in the order of their targets, and keeps each near its goal.

        The ordering loss is pairwise logistic, as in RankNet. It does not mind if all cosines rise or fall together,
        and has nothing to compare if all targets are equal. The squared error sees to both.
        """
        first, second = vectors.chunk(2)
        cosines = (first * second).sum(dim=1)
        rows = self._to_device(labelled)
        targets, goals = self._labels[rows], self._goals[rows]
        should_be_lower = targets[:, None] < targets
        disorder = functional.softplus(_ORDER_SCALE * (cosines[:, None] - cosines)) * should_be_lower
        # A negative pair that is already below its goal is never pulled closer.
        errors = torch.where(targets == 0, (cosines - goals).relu(), cosines - goals)
        return _ORDER_WEIGHT * disorder.sum() / len(targets) + errors.square().sum()
