"""Checks that there are enough examples for the `pairs` method, and chooses the defaults that depend on them."""

import math

from polysim.errors import PolysimError
from polysim.models.sentence.model import SentenceModel
from polysim.training.options import Options
from polysim.training.pairs.examples import Examples


def check_enough(examples: Examples, options: Options, start: SentenceModel | None) -> None:
    """Raise a PolysimError if nothing can be learnt from the examples."""
    if options.fit == "scorer" and (not start or options.teacher):
        raise PolysimError("fit=scorer fits only the scorer of the model given as init. Give init, and no teacher.")
    if len(examples.plain) and not options.teacher:
        raise PolysimError(
            f"{examples.texts[examples.plain[0]]!r:.60} is plain text, but a pair is two texts, separated by a tab "
            "in a file. To learn from plain text, add a teacher (--teacher hf:NAME)."
        )
    if len(examples.labelled) and not (start or options.teacher or examples.labelled.targets.any() or examples.groups):
        raise PolysimError(
            "No pair is labelled as a match, and a new model cannot be learnt from negatives alone. Add matches, or "
            "adapt a model with --init builtin."
        )
    if len(examples.pairs) + len(examples.plain) < 2 and len(examples.labelled) < (1 if start else 2):
        raise PolysimError("The pairs method learns by telling pairs apart, so it needs at least two. Add more.")


def suited_options(examples: Examples, options: Options, start: SentenceModel | None) -> Options:
    """Fill in the unset options. Few examples get more passes, and adapting a model gets fewer and gentler ones."""
    size = examples.epoch_size
    most_epochs = 10 if start else 40
    if start and examples.labelled.has_mismatches:  # Thousands of labels are soon learnt by heart.
        most_epochs = min(most_epochs, max(4, round(200 / math.sqrt(size))))
    options = options.fill(
        vector_size=start.table.shape[1] if start else 256,
        alpha=0.1 if start else 0.3,
        min_count=3 if size >= 100_000 else 1,
        epochs=min(most_epochs, max(3, round(3 * math.sqrt(500_000 / size)))),
    )
    if not start and "held_out" not in options.unset and options.held_out:
        raise PolysimError("held_out compares a model before and after adapting it. Give init, or leave it out.")
    if start and options.vector_size != start.table.shape[1]:
        raise PolysimError(f"The model given as init has a vector_size of {start.table.shape[1]}. Leave it out.")
    if options.precision == "int4" and options.vector_size % 2:
        raise PolysimError(f"int4 packs two numbers in a byte, so vector_size must be even, not {options.vector_size}.")
    return options
