"""One step of the `pairs` method, in plain torch on any device."""

import numpy as np
import torch
from torch.nn import functional

from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints

_SCALE = 9.0  # of the cosines in the softmax
_TEACHER_WEIGHT = 3.0  # of the teacher's loss against the contrastive one
_ORDER_SCALE = 10.0  # of the differences between cosines in the ordering loss
_ORDER_WEIGHT = 4.0  # of the ordering loss against the squared error, which alone ranks held-out pairs less well
_ADAGRAD_FLOOR = 1e-2  # keeps a row's first tiny gradient from being a full step


class ContrastiveStep:
    """Sums rows of `table` into texts, and updates the rows that a batch touches by row-wise Adagrad.

    For each labelled pair, `labels` has its target from 0 to 1, and `goals` the cosine that it is drawn towards.
    """

    def __init__(self, table: torch.Tensor, labels: Floats, goals: Floats) -> None:
        self._labels, self._goals = torch.from_numpy(labels).to(table), torch.from_numpy(goals).to(table)
        self.table = table
        self.squared_gradients = torch.full((len(table),), _ADAGRAD_FLOOR, device=table.device)

    def apply(
        self, texts: Ragged, pairs: Ints, labelled: Ints, taught: Ints, targets: torch.Tensor, rate: float
    ) -> float:
        """Take one step, and return the mean loss.

        `texts` are the first texts of `pairs`, their second texts, the same for the labelled pairs whose numbers
        are in `labelled`, then any others.
        The texts at `taught` are pulled towards `targets`, the teacher's unit vectors.
        """
        sums = self._sum(self.table, texts).requires_grad_()
        vectors = functional.normalize(sums, eps=1e-3)
        loss = _TEACHER_WEIGHT * (len(taught) - (vectors[self._put(taught)] * targets).sum())
        if len(pairs):
            loss = loss + self._contrast(vectors[: 2 * len(pairs)], pairs)
        if len(labelled):
            loss = loss + self._fit_labels(vectors[2 * len(pairs) :][: 2 * len(labelled)], labelled)
        (text_gradients,) = torch.autograd.grad(loss, sums)

        # Autograd's sparse gradient would have a row for each occurrence. This has one for each row touched.
        touched, texts_of_rows = _invert(texts)
        rows, gradients = self._put(touched), self._sum(text_gradients, texts_of_rows)
        squares = self.squared_gradients[rows] + torch.linalg.vector_norm(gradients, dim=1).square()
        self.squared_gradients[rows] = squares
        self.table.index_add_(0, rows, gradients.mul_(-rate * squares.rsqrt()[:, None]))
        return loss.item() / len(texts)

    def _contrast(self, vectors: torch.Tensor, pairs: Ints) -> torch.Tensor:
        """Each text must pick its partner from the whole batch, texts of its own language included."""
        first, second = self._put(pairs).T
        related = (first[:, None] == first) | (second[:, None] == second) | (first[:, None] == second)
        related = (related | related.T).repeat(2, 2)  # pairs that share a text are no counter-examples
        texts = torch.arange(len(vectors), device=vectors.device)
        partners = texts.roll(len(pairs))
        related[texts, partners] = False
        scores = (vectors @ (_SCALE * vectors).T).masked_fill_(related, -1e4)
        return functional.cross_entropy(scores, partners, reduction="sum")

    def _fit_labels(self, vectors: torch.Tensor, labelled: Ints) -> torch.Tensor:
        """Put the cosines in the order of their targets, and keep each near its goal.

        The ordering loss is pairwise logistic, as in RankNet. It does not mind if all cosines rise or fall together,
        and has nothing to compare if all targets are equal. The squared error sees to both.
        """
        first, second = vectors.chunk(2)
        cosines = (first * second).sum(dim=1)
        rows = self._put(labelled)
        targets, goals = self._labels[rows], self._goals[rows]
        should_be_lower = targets[:, None] < targets
        disorder = functional.softplus(_ORDER_SCALE * (cosines[:, None] - cosines)) * should_be_lower
        errors = torch.where(
            targets == 0, (cosines - goals).relu(), cosines - goals
        )  # a negative is never pulled closer
        return _ORDER_WEIGHT * disorder.sum() / len(targets) + errors.square().sum()

    def _sum(self, table: torch.Tensor, rows: Ragged) -> torch.Tensor:
        return functional.embedding_bag(self._put(rows.values), table, self._put(rows.offsets[:-1]), mode="sum")

    def _put(self, array: Ints) -> torch.Tensor:
        return torch.from_numpy(array).to(self.table.device, torch.int64)


def _invert(texts: Ragged) -> tuple[Ints, Ragged]:
    """The distinct rows, and for each the texts that have it."""
    keys = np.sort(texts.values.astype(np.int64) << 32 | texts.row_numbers())
    starts = np.flatnonzero(np.diff(keys >> 32, prepend=-1))
    return keys[starts] >> 32, Ragged(keys & 0xFFFFFFFF, np.append(starts, len(keys)))
