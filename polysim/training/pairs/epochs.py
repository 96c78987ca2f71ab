"""The training loop of the `pairs` method."""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeVar

import numpy as np
import torch

from polysim._utils.devices import check_finite
from polysim._utils.progress import Progress
from polysim._utils.types import Ints
from polysim.training.checkpoints import Checkpoints, digest
from polysim.training.loop import training_loop
from polysim.training.options import Options
from polysim.training.pairs.contrastive import ContrastiveStep
from polysim.training.pairs.distillation import TeacherTargets
from polysim.training.pairs.examples import Examples
from polysim.training.pairs.lexicon import Features

Batch = TypeVar("Batch")


def run_epochs(
    step: ContrastiveStep,
    examples: Examples,
    features: Features,
    teacher_targets: TeacherTargets | None,
    options: Options,
    checkpoints: Checkpoints,
    verbose: bool | None,
) -> list[float]:
    """Update the table of `step` in place, and return the mean loss of each epoch."""
    tokens, spellings, labelled = features.corpus.rows, features.spellings(), examples.labelled
    target_rows = teacher_targets.rows if teacher_targets else np.full(len(examples.texts), -1)
    targets = torch.from_numpy(teacher_targets.targets()) if teacher_targets else torch.empty(0, options.vector_size)

    def data_digest() -> str:
        texts = tokens.values, tokens.offsets, spellings.values
        return digest(*texts, examples.pairs, examples.plain, labelled.pairs, labelled.targets)

    def take_step(batch: tuple[Ints, Ints, Ints], rate: float) -> float:
        pairs, labelled_rows, plain = batch
        texts = np.concatenate([*pairs.T, *labelled.pairs[labelled_rows].T, plain])
        taught = np.flatnonzero(target_rows[texts] >= 0)
        wanted = targets[torch.from_numpy(target_rows[texts[taught]])].to(step.table)
        return step.apply(tokens.take(texts).expand(spellings), pairs, labelled_rows, taught, wanted, rate)

    batches = examples.batches(options.batch_size, np.random.default_rng(options.seed))
    size = examples.epoch_size
    return run_steps("training", take_step, batches, size, step.state(), data_digest, options, checkpoints, verbose)


def run_steps(
    title: str,
    take_step: Callable[[Batch, float], float],
    batches: Iterator[Batch],
    epoch_size: int,
    tables: dict[str, torch.Tensor],
    data_digest: Callable[[], str],
    options: Options,
    checkpoints: Checkpoints,
    verbose: bool | None,
) -> list[float]:
    """Call `take_step` with each batch and its learning rate, and return the mean loss of each epoch.

    `tables` are the tensors that the steps change, which checkpoints keep.
    """
    epoch_steps = math.ceil(epoch_size / options.batch_size)
    steps = options.epochs * epoch_steps
    position = checkpoints.restore(data_digest, tables, {"steps": 0, "loss": 0.0, "losses": []})
    done, epoch_loss = position["steps"], position["loss"]
    losses: list[float] = position["losses"]
    bar = Progress(title, "examples", steps * options.batch_size, verbose=verbose, done=done * options.batch_size)
    with training_loop(checkpoints, options.threads, bar):
        for batch in islice(batches, done, steps):
            rate = options.alpha * min(1, 2 * (1 - done / steps))  # It is constant for half of the run, then falls.
            epoch_loss += take_step(batch, rate)
            check_finite(epoch_loss, options.alpha)
            bar.advance(options.batch_size)
            done += 1
            if done % epoch_steps == 0:
                losses.append(epoch_loss / epoch_steps)
                epoch_loss = 0.0
                bar.finish_epoch(len(losses), options.epochs, losses[-1])
            is_stopping = checkpoints.is_stopping  # Read first, so that a signal never ends the loop unsaved.
            if checkpoints.is_due(is_last=done == steps):
                checkpoints.save({"steps": done, "loss": epoch_loss, "losses": losses}, tables)
            if is_stopping:
                break
    for table in tables.values():
        check_finite(0, options.alpha, table)
    return losses
