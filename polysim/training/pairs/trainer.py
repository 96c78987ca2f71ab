"""The `pairs` method: learns one space from pairs of texts, labelled or not, a teacher, or both."""

import math
from dataclasses import replace
from itertools import combinations, islice

import numpy as np
import torch
from scipy.sparse import csr_array

from polysim._utils.devices import allocate, check_finite, report_training_on, torch_threads, training_device
from polysim._utils.memory import SMALLER_TABLES, check_fits
from polysim._utils.progress import Progress, say
from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints
from polysim.corpus.labels import LEAST_MATCH
from polysim.corpus.sparse_counts import count_tokens
from polysim.corpus.token_ids import TokenIds, fit_if_needed, to_token_ids
from polysim.corpus.vocabulary import check_has_tokens, check_min_count
from polysim.errors import PolysimError
from polysim.languages import Script
from polysim.models.pooling import gather, sif_weights
from polysim.models.quantization import PackedTable
from polysim.models.sentence.lexicon import Lexicon
from polysim.models.sentence.model import SentenceModel
from polysim.scoring.metrics import unit_rows
from polysim.tokenization.tokenizer import Tokenizer
from polysim.training.checkpoints import Checkpoints, digest
from polysim.training.options import PairsOptions
from polysim.training.pairs.contrastive import ContrastiveStep
from polysim.training.pairs.distillation import TeacherTargets
from polysim.training.pairs.examples import Examples, merge_links
from polysim.training.pairs.held_out import Split, pair_cosines
from polysim.training.pairs.lexicon import choose_lexicon, fallbacks, folding, token_rows
from polysim.training.pairs.teacher import Teacher

_NOISE = 0.1  # the length of a row's random start, before its weight
_NEGATIVE_PUSH = 0.3  # by which adapting aims to lower the cosine of a negative
_OFFSET_SAMPLE = 20_000  # texts of each script
_LEAST_TRANSLATION_COSINE = 0.5  # a model that is worse than this should not have its noise magnified


def train_pairs(
    examples: Examples,
    tokenizer: Tokenizer,
    options: PairsOptions,
    start: SentenceModel | None,
    checkpoints: Checkpoints,
    verbose: bool | None,
) -> SentenceModel:
    _check_enough(examples, options, start)
    if labelled := examples.labelled:
        ratings, matches = labelled.is_rating.sum(), (labelled.targets >= LEAST_MATCH).sum()
        say(
            f"read {len(labelled) - ratings:,} labelled and {ratings:,} rated pairs; {matches:,} of them match", verbose
        )
    tokenizer, _ = fit_if_needed(tokenizer, examples.texts)
    corpus = to_token_ids(examples.texts, tokenizer)
    options = _suit_to_size(options, examples, start)
    check_has_tokens(corpus)
    if not start:  # a model to adapt has words already
        check_min_count(corpus.counts(), options.min_count or 1)
    examples, unseen = examples.set_aside(corpus.rows.lengths, options.seed)
    lexicon = choose_lexicon(corpus, options.min_count or 1, options.max_vocab_size, start.lexicon if start else None)
    size = options.vector_size or 0
    check_fits(f"Tables of {len(lexicon):,} x {size:,}", 3 * 4 * size * len(lexicon), SMALLER_TABLES)
    fold = folding(lexicon)
    token_parameters = token_rows(lexicon, corpus.tokens) @ fold

    with torch_threads(options.threads):
        teacher = Teacher(options.teacher, options.device, verbose) if options.teacher else None
        teacher_targets = TeacherTargets(teacher, examples) if teacher else None
        if start:
            parameters = _continue_from(start, lexicon)
            if teacher_targets:
                teacher_targets.project_like(start, examples)
        else:
            parameters = _start_afresh(lexicon, corpus, token_parameters, teacher_targets, options)
        links = merge_links(
            examples.script_links() + (start.linked_scripts if start else []) + _taught_links(teacher, examples)
        )

        device = training_device(options.device, options.workers)
        report_training_on(device, verbose)

        def fit(parameters: Floats, examples: Examples, checkpoints: Checkpoints) -> SentenceModel:
            # A model that has a space learns more from the user's negatives than from the other texts of a batch,
            # many of which, in labelled data, are as close to a text as its partner is.
            if start and examples.labelled.has_mismatches:
                examples = examples.without_labelled_matches()
            step = ContrastiveStep(
                torch.from_numpy(parameters).to(device), examples.labelled.targets, _goal_cosines(examples, start)
            )
            losses = _fit(step, examples, corpus.rows, token_parameters, teacher_targets, options, checkpoints, verbose)
            parameters[:] = step.table.cpu().numpy()
            table = fold @ parameters
            if start:
                unknown_length, cosines = start.unknown_length, start.translation_cosines
            else:
                _remove_offsets(table, parameters, examples, corpus, token_parameters, links)
                unknown_length, cosines = float(np.median(np.linalg.norm(table[: len(lexicon.words)], axis=1))), {}
            stored = PackedTable.pack(table) if options.precision == "int4" else table
            return SentenceModel(lexicon, stored, tokenizer, unknown_length, links, options.recorded(), losses, cosines)

        split, scores = None, None
        if start and options.held_out != 0 and len(examples.pairs) + len(examples.labelled):
            split = Split.of(examples, options.held_out, options.seed)
        # A trial run is measured, and the model is then trained on every row, so that none of a glossary is lost.
        if start and split and split.training:
            say("a trial run, with some pairs held out", verbose)
            scores = split.report(start, fit(parameters.copy(), split.training, Checkpoints()), verbose)
            say("training on all pairs", verbose)
        model = fit(parameters, examples, checkpoints)
        if start and split and not split.training:
            scores = split.report(start, model, verbose)

    if scores:
        model.options["scores"] = scores
    measured = {link: _mean_cosine(model, examples, pairs) for link, pairs in unseen.items()}
    return replace(model, translation_cosines=model.translation_cosines | measured)


def _mean_cosine(model: SentenceModel, examples: Examples, pairs: Ints) -> float:
    first, second = (model.encode(examples.texts[at] for at in side) for side in pairs.T)
    return round(max(_LEAST_TRANSLATION_COSINE, float((first * second).sum(axis=1).mean())), 3)


def _check_enough(examples: Examples, options: PairsOptions, start: SentenceModel | None) -> None:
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


def _suit_to_size(options: PairsOptions, examples: Examples, start: SentenceModel | None) -> PairsOptions:
    """Fill in what was left open. Few examples get more passes, and adapting a model gets gentler ones."""
    size = examples.epoch_size
    if options.held_out and not start:
        raise PolysimError("held_out compares a model before and after adapting it. Give init, or leave it out.")
    if start and options.vector_size not in (None, start.table.shape[1]):
        raise PolysimError(f"The model given as init has a vector_size of {start.table.shape[1]}. Leave it out.")
    vector_size = start.table.shape[1] if start else options.vector_size or 256
    if options.precision == "int4" and vector_size % 2:
        raise PolysimError(f"int4 packs two numbers in a byte, so vector_size must be even, not {vector_size}.")
    most_epochs = 10 if start else 40
    if start and examples.labelled.has_mismatches:  # thousands of labels are soon learnt by heart
        most_epochs = min(most_epochs, max(4, round(200 / math.sqrt(size))))
    return replace(
        options,
        vector_size=vector_size,
        alpha=options.alpha or (0.1 if start else 0.3),
        min_count=options.min_count or (3 if size >= 100_000 else 1),
        epochs=options.epochs or min(most_epochs, max(3, round(3 * math.sqrt(500_000 / size)))),
    )


def _start_afresh(
    lexicon: Lexicon,
    corpus: TokenIds,
    token_parameters: csr_array,
    teacher_targets: TeacherTargets | None,
    options: PairsOptions,
) -> Floats:
    size = options.vector_size or 0
    parameters = allocate(len(lexicon), size, torch.device("cpu")).numpy()
    np.random.default_rng(options.seed).standard_normal(dtype=np.float32, out=parameters)
    parameters *= _NOISE / math.sqrt(size)
    if teacher_targets:
        teacher_targets.project_onto_principal_axes(size)
        rows, vectors = teacher_targets.starting_rows(lexicon)
        parameters[rows] += vectors
    parameters *= sif_weights(corpus.counts() @ token_parameters, len(corpus.rows.values))[:, None]
    return parameters


def _continue_from(start: SentenceModel, lexicon: Lexicon) -> Floats:
    """Parameters under which every word has the vector that `start` gives it."""
    inherited = start.lexicon.longest_matches(lexicon.ngrams)
    ngrams = gather(start.table, inherited) * (inherited >= 0)[:, None]
    table = np.concatenate([start.token_vectors(lexicon.words), ngrams])
    return table - fallbacks(lexicon) @ table  # type: ignore[no-any-return]


def _goal_cosines(examples: Examples, start: SentenceModel | None) -> Floats:
    """The cosine that each labelled pair is drawn towards.

    In adapting, a negative moves only so far from where it starts. Forcing a sentence and its negation all the way
    to 0 would make the word "not" drown every other.
    """
    goals = examples.labelled.targets.copy()
    if start:
        is_negative = goals == 0
        goals[is_negative] = pair_cosines(start, examples, examples.labelled.pairs[is_negative]) - _NEGATIVE_PUSH
    return goals


def _fit(
    step: ContrastiveStep,
    examples: Examples,
    text_tokens: Ragged,
    token_parameters: csr_array,
    teacher_targets: TeacherTargets | None,
    options: PairsOptions,
    checkpoints: Checkpoints,
    verbose: bool | None,
) -> list[float]:
    """Update the table of `step` in place, and return the mean loss of each epoch."""
    repeats = token_parameters.data.astype(np.int64)
    spelling = Ragged(token_parameters.indices.repeat(repeats), np.append(0, repeats.cumsum())[token_parameters.indptr])
    table = step.table
    places = teacher_targets.places if teacher_targets else np.full(len(examples.texts), -1)
    targets = torch.from_numpy(teacher_targets.targets()) if teacher_targets else torch.empty(0, table.shape[1])

    size, epochs, alpha = examples.epoch_size, options.epochs or 1, options.alpha or 0
    steps = -(-size // options.batch_size)
    state, done, total, losses = {"table": table, "squares": step.squared_gradients}, 0, 0.0, []
    data: list[Ints | Floats] = [
        text_tokens.values,
        text_tokens.offsets,
        spelling.values,
        examples.pairs,
        examples.plain,
    ]
    data += [examples.labelled.pairs, examples.labelled.targets]
    if saved := checkpoints.restore(
        lambda: digest(*data),
        {name: tensor.shape for name, tensor in state.items()},
        {"steps": 0, "loss": 0.0, "losses": []},
    ):
        done, total, losses = (saved.settings["position"][name] for name in ("steps", "loss", "losses"))
        for name, tensor in state.items():
            tensor.copy_(torch.tensor(saved.arrays[name]))
    batches = islice(examples.batches(options.batch_size, np.random.default_rng(options.seed)), done, epochs * steps)
    with (
        checkpoints.watching(),
        Progress(
            "training", "examples", epochs * steps * options.batch_size, verbose=verbose, done=done * options.batch_size
        ) as progress,
    ):
        for number, (pairs, labelled, plain) in enumerate(batches, done):
            texts = np.concatenate([*pairs.T, *examples.labelled.pairs[labelled].T, plain])
            taught = np.flatnonzero(places[texts] >= 0)
            wanted = targets[torch.from_numpy(places[texts[taught]])].to(table)
            rate = alpha * min(1, 2 * (1 - number / (epochs * steps)))
            total += step.apply(text_tokens.take(texts).expand(spelling), pairs, labelled, taught, wanted, rate)
            check_finite(total, alpha)
            progress.advance(options.batch_size)
            if not (number + 1) % steps:
                losses, total = [*losses, total / steps], 0.0
                progress.finish_epoch(len(losses), epochs, losses[-1])
            is_stopping = checkpoints.is_stopping
            if checkpoints.is_due(is_last=number + 1 == epochs * steps):
                position = {"steps": number + 1, "loss": total, "losses": losses}
                checkpoints.save(position, {name: tensor.cpu().numpy() for name, tensor in state.items()})
            if is_stopping:
                break
    check_finite(0, alpha, table)
    return losses


def _taught_links(teacher: Teacher | None, examples: Examples) -> list[list[Script]]:
    """A multilingual teacher puts all the scripts of the text into its one space."""
    scripts, counts = np.unique(examples.scripts[examples.scripts != ""], return_counts=True)
    present = scripts[counts >= 0.02 * counts.sum()].tolist()
    return [[a, b] for a, b in combinations(present, 2) if teacher and teacher.shares_space(a, b)]


def _remove_offsets(
    table: Floats,
    parameters: Floats,
    examples: Examples,
    corpus: TokenIds,
    token_parameters: csr_array,
    links: list[list[Script]],
) -> None:
    """Project out each language's mean vector, which would make texts in one language seem closer."""
    means = []
    for script in (script for group in links for script in group):
        texts = np.flatnonzero(examples.scripts == script)
        counts = count_tokens(corpus.rows.take(texts[:: 1 + len(texts) // _OFFSET_SAMPLE]), len(corpus.tokens))
        means.append(unit_rows(counts @ token_parameters @ parameters).mean(axis=0))
    if 0 < 8 * len(means) <= table.shape[1]:  # a tiny space has no dimensions to spare
        directions, _ = np.linalg.qr(np.array(means).T)
        table -= (table @ directions) @ directions.T
