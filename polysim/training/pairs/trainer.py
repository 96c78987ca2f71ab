"""Trains a sentence model on pairs of texts, labelled or not, on a teacher's vectors, or on both."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from polysim._utils.devices import torch_threads
from polysim._utils.progress import say
from polysim._utils.types import Floats, Ints
from polysim.corpus.token_ids import fit_if_needed, to_token_ids
from polysim.errors import PolysimError
from polysim.models.quantization import PackedTable
from polysim.models.sentence.alignment import MOST_TOKENS
from polysim.models.sentence.model import SentenceModel
from polysim.tokenization.factory import get_tokenizer
from polysim.training.checkpoints import Checkpoints
from polysim.training.job import Job
from polysim.training.loop import choose_and_report_device
from polysim.training.pairs import defaults, initialization, languages
from polysim.training.pairs.contrastive import ContrastiveStep
from polysim.training.pairs.distillation import TeacherTargets
from polysim.training.pairs.epochs import run_epochs
from polysim.training.pairs.examples import Examples
from polysim.training.pairs.held_out import Split, pair_cosines
from polysim.training.pairs.lexicon import Features
from polysim.training.pairs.names.trainer import NamesTrainer, read_names
from polysim.training.pairs.scorer import FEWEST_PAIRS, fit_scorer, usable_pairs
from polysim.training.pairs.teacher import Teacher

_NEGATIVE_PUSH = 0.3  # how far adapting a model aims to lower the cosine of a negative pair


def train_pairs(job: Job[SentenceModel], examples: Examples) -> SentenceModel:
    """Train a new sentence model on the examples, or adapt `job.start` to them."""
    defaults.check_enough(examples, job.options, job.start)
    if examples.labelled:
        say(f"read {examples.labelled.summary()}", job.verbose)
    tokenizer, _ = fit_if_needed(job.tokenizer, examples.texts)
    names = read_names(job.options) if job.options.names else None
    if names:
        tokenizer = get_tokenizer(tokenizer, fold_spellings=True)
    corpus = to_token_ids(examples.texts + names.texts if names else examples.texts, tokenizer)
    job = replace(job, tokenizer=tokenizer, options=defaults.suited_options(examples, job.options, job.start))
    options, start = job.options, job.start
    features = None
    translations: dict[str, Ints] = {}
    if options.fit != "scorer":
        features = None if names else Features.of(corpus, options, start.lexicon if start else None)
        examples, translations = examples.set_aside(corpus.rows.lengths, options.seed)
    elif usable_pairs(examples, corpus.rows.lengths) is None:
        raise PolysimError(
            f"A scorer needs at least {FEWEST_PAIRS} labelled or rated pairs of up to {MOST_TOKENS} tokens a text, of "
            "which some match and some do not. Add more."
        )

    def fit(chosen: Examples, is_trial: bool) -> SentenceModel:
        """Fit the table and then the scorer, or only the one that the option `fit` names."""
        if trainer:
            model = trainer.fit(chosen, Checkpoints() if is_trial else job.checkpoints, is_trial=is_trial)
        else:
            assert start
            model = replace(start, options=options.recorded() | {"precision": start.options.get("precision")})
        measured = {link: languages.translation_cosine(model, examples, pairs) for link, pairs in translations.items()}
        scorer = start.scorer if start else None
        model = replace(model, translation_cosines=model.translation_cosines | measured, scorer=scorer)
        if options.fit != "table":
            model.scorer = fit_scorer(model, chosen, corpus, options.epochs, options.seed, job.verbose)
        return model

    with torch_threads(options.threads):
        trainer: PairsTrainer | NamesTrainer | None = None
        if names:
            trainer = NamesTrainer(job, corpus, examples, names)
        elif features:
            trainer = PairsTrainer(job, features, examples)
        if start and options.held_out and (examples.groups or examples.labelled):
            return _adapt_and_measure(job, start, fit, examples)
        return fit(examples, False)


class PairsTrainer:
    """Prepares the teacher's targets and the starting parameters, and fits a model from them."""

    def __init__(self, job: Job[SentenceModel], features: Features, examples: Examples) -> None:
        self._job, self._features = job, features
        options, start = job.options, job.start
        teacher = Teacher(options.teacher, options.device, job.verbose) if options.teacher else None
        self._targets = TeacherTargets(teacher, examples) if teacher else None
        if start:
            self._parameters = initialization.from_model(start, features.lexicon)
            if self._targets:
                self._targets.project_like(start, examples)
        else:
            self._parameters = initialization.from_scratch(features, self._targets, options)
        self._links = languages.linked_scripts(examples, teacher, start.linked_scripts if start else [])
        self._device = choose_and_report_device(options, job.verbose)

    def fit(self, examples: Examples, checkpoints: Checkpoints, *, is_trial: bool = False) -> SentenceModel:
        """Return a model trained on the examples. Only a trial leaves the starting parameters for another run."""
        job, features, start = self._job, self._features, self._job.start
        parameters = self._parameters.copy() if is_trial else self._parameters
        # A trained model learns more from the user's negatives than from the other texts of a batch. In labelled
        # data, many of those are as close to a text as its partner is.
        if start and examples.labelled.has_mismatches:
            examples = examples.without_labelled_matches()
        goals = _goal_cosines(examples, start)
        step = ContrastiveStep(torch.from_numpy(parameters).to(self._device), examples.labelled.targets, goals)
        losses = run_epochs(step, examples, features, self._targets, job.options, checkpoints, job.verbose)
        parameters[:] = step.table.cpu().numpy()

        lexicon, recorded = features.lexicon, job.options.recorded()
        table = features.folding @ parameters
        letters = None
        if start:
            unknown_length = start.unknown_length
            table, letters = initialization.carry_letters(start, lexicon, table)
        else:
            languages.remove_offsets(table, parameters, examples, features, self._links)
            unknown_length = float(np.median(np.linalg.norm(table[: len(lexicon.words)], axis=1)))
        stored = PackedTable.pack(table) if job.options.precision == "int4" else table
        cosines = start.translation_cosines if start else {}
        return SentenceModel(
            lexicon, stored, job.tokenizer, unknown_length, self._links, recorded, losses, cosines, letters=letters
        )


def _adapt_and_measure(
    job: Job[SentenceModel], start: SentenceModel, fit: Callable[[Examples, bool], SentenceModel], examples: Examples
) -> SentenceModel:
    """Adapt `start`, and record its scores before and after in the options of the new model.

    The scores come from a trial run with some pairs held out. The model that is returned is then trained on every
    pair, so that no entry of a glossary is lost. `fit` trains on some examples, and is told whether it is the trial.
    """
    split = Split.of(examples, job.options.held_out, job.options.seed)
    if split.training:
        say("a trial run, with some pairs held out", job.verbose)
        scores = split.report(start, fit(split.training, True), job.verbose)
        say("training on all pairs", job.verbose)
    model = fit(examples, False)
    model.options["scores"] = scores if split.training else split.report(start, model, job.verbose)
    return model


def _goal_cosines(examples: Examples, start: SentenceModel | None) -> Floats:
    """Return the cosine that each labelled pair is drawn towards.

    In adapting, a negative moves only so far from where it starts. Forcing a sentence and its negation all the way
    to 0 would make the word "not" drown every other.
    """
    goals = examples.labelled.targets.copy()
    if start:
        is_negative = goals == 0
        goals[is_negative] = pair_cosines(start, examples, examples.labelled.pairs[is_negative]) - _NEGATIVE_PUSH
    return goals
