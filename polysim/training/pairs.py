"""The `pairs` method: learns one space from translations and paraphrases, a teacher, or both."""

import math
from dataclasses import replace
from itertools import combinations, islice

import numpy as np
import torch
from scipy.sparse import csr_array

from polysim.corpus.counting import count_tokens
from polysim.corpus.token_ids import TokenIds, fit_if_needed, to_token_ids
from polysim.corpus.vocabulary import check_has_tokens, check_min_count
from polysim.devices import allocate, check_finite, choose_device, describe, torch_threads
from polysim.embeddings.lexicon import Lexicon
from polysim.embeddings.pooling import gather, sif_weights
from polysim.embeddings.quantizing import PackedTable
from polysim.embeddings.sentence_model import SentenceModel
from polysim.errors import PolysimError
from polysim.memory import SMALLER_TABLES, check_fits
from polysim.metrics import unit_rows
from polysim.progress import Progress, say
from polysim.ragged import Floats, Ints, Ragged
from polysim.text import Script
from polysim.tokenization.tokenizer import Tokenizer
from polysim.training.checkpoints import Checkpoints, digest
from polysim.training.contrastive import ContrastiveStep
from polysim.training.distilling import Lessons
from polysim.training.examples import Examples, merge_links
from polysim.training.lexicon import choose_lexicon, fallbacks, folding, token_rows
from polysim.training.options import PairsOptions
from polysim.training.teacher import Teacher

_NOISE = 0.1  # the length of a row's random start, before its weight
_OFFSET_SAMPLE = 20_000  # texts of each script
_LEAST_TRANSLATION_COSINE = 0.5  # a model that is worse than this should not have its noise magnified


def train_pairs(
    examples: Examples,
    tokenizer: Tokenizer,
    options: PairsOptions,
    start: SentenceModel | None,
    checkpoints: Checkpoints,
    shown: bool | None,
) -> SentenceModel:
    _check_enough(examples, options)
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
        teacher = Teacher(options.teacher, options.device, shown) if options.teacher else None
        lessons = Lessons(teacher, examples) if teacher else None
        if start:
            parameters = _continue_from(start, lexicon)
            if lessons:
                lessons.project_like(start, examples)
        else:
            parameters = _start_afresh(lexicon, corpus, token_parameters, lessons, options)
        losses = _fit(parameters, examples, corpus.rows, token_parameters, lessons, options, checkpoints, shown)

    links = merge_links(
        examples.script_links() + (start.linked_scripts if start else []) + _taught_links(teacher, examples)
    )
    table = fold @ parameters
    if not start:
        _remove_offsets(table, parameters, examples, corpus, token_parameters, links)
    unknown_length = (
        start.unknown_length if start else float(np.median(np.linalg.norm(table[: len(lexicon.words)], axis=1)))
    )
    recorded = options.recorded()
    stored = PackedTable.pack(table) if options.precision == "int4" else table
    model = SentenceModel(lexicon, stored, tokenizer, unknown_length, links, recorded, losses)
    measured = {link: _mean_cosine(model, examples, pairs) for link, pairs in unseen.items()}
    return replace(model, translation_cosines=(start.translation_cosines if start else {}) | measured)


def _mean_cosine(model: SentenceModel, examples: Examples, pairs: Ints) -> float:
    first, second = (model.encode(examples.texts[at] for at in side) for side in pairs.T)
    return round(max(_LEAST_TRANSLATION_COSINE, float((first * second).sum(axis=1).mean())), 3)


def _check_enough(examples: Examples, options: PairsOptions) -> None:
    if len(examples.plain) and not options.teacher:
        raise PolysimError(
            f"{examples.texts[examples.plain[0]]!r:.60} is plain text, but a pair is two texts, separated by a tab "
            "in a file. To learn from plain text, add a teacher (--teacher hf:NAME)."
        )
    if len(examples.pairs) + len(examples.plain) < 2:
        raise PolysimError("The pairs method learns by telling pairs apart, so it needs at least two. Add more.")


def _suit_to_size(options: PairsOptions, examples: Examples, start: SentenceModel | None) -> PairsOptions:
    """Fill in what was left open. Few examples get more passes, and adapting a model gets gentler ones."""
    size = max(len(examples.pairs), len(examples.plain))
    if start and options.vector_size not in (None, start.table.shape[1]):
        raise PolysimError(f"The model given as init has a vector_size of {start.table.shape[1]}. Leave it out.")
    vector_size = start.table.shape[1] if start else options.vector_size or 256
    if options.precision == "int4" and vector_size % 2:
        raise PolysimError(f"int4 packs two numbers in a byte, so vector_size must be even, not {vector_size}.")
    return replace(
        options,
        vector_size=vector_size,
        alpha=options.alpha or (0.1 if start else 0.3),
        min_count=options.min_count or (3 if size >= 100_000 else 1),
        epochs=options.epochs or min(10 if start else 40, max(3, round(3 * math.sqrt(500_000 / size)))),
    )


def _start_afresh(
    lexicon: Lexicon, corpus: TokenIds, token_parameters: csr_array, lessons: Lessons | None, options: PairsOptions
) -> Floats:
    size = options.vector_size or 0
    parameters = allocate(len(lexicon), size, torch.device("cpu")).numpy()
    np.random.default_rng(options.seed).standard_normal(dtype=np.float32, out=parameters)
    parameters *= _NOISE / math.sqrt(size)
    if lessons:
        lessons.project_onto_principal_axes(size)
        rows, vectors = lessons.starting_rows(lexicon)
        parameters[rows] += vectors
    parameters *= sif_weights(corpus.counts() @ token_parameters, len(corpus.rows.values))[:, None]
    return parameters


def _continue_from(start: SentenceModel, lexicon: Lexicon) -> Floats:
    """Parameters under which every word has the vector that `start` gives it."""
    inherited = start.lexicon.longest_matches(lexicon.ngrams)
    ngrams = gather(start.table, inherited) * (inherited >= 0)[:, None]
    table = np.concatenate([start.token_vectors(lexicon.words), ngrams])
    return table - fallbacks(lexicon) @ table  # type: ignore[no-any-return]


def _fit(
    parameters: Floats,
    examples: Examples,
    text_tokens: Ragged,
    token_parameters: csr_array,
    lessons: Lessons | None,
    options: PairsOptions,
    checkpoints: Checkpoints,
    shown: bool | None,
) -> list[float]:
    """Update `parameters` in place, and return the mean loss of each epoch."""
    repeats = token_parameters.data.astype(np.int64)
    spelling = Ragged(token_parameters.indices.repeat(repeats), np.append(0, repeats.cumsum())[token_parameters.indptr])
    device = choose_device(options.device, prefer_gpu=options.workers != 1, to_train=True)
    if device.type != "cpu":
        say(f"training on {describe(device)}", shown)
    table = torch.from_numpy(parameters).to(device)
    step = ContrastiveStep(table)
    places = lessons.places if lessons else np.full(len(examples.texts), -1)
    targets = torch.from_numpy(lessons.targets()) if lessons else torch.empty(0, table.shape[1])

    size, epochs, alpha = (max(len(examples.pairs), len(examples.plain)), options.epochs or 1, options.alpha or 0)
    steps = -(-size // options.batch_size)
    state, done, total, losses = {"table": table, "squares": step.squared_gradients}, 0, 0.0, []
    data = text_tokens.values, text_tokens.offsets, spelling.values, examples.pairs, examples.plain
    if saved := checkpoints.restore(lambda: digest(*data), {name: tensor.shape for name, tensor in state.items()}):
        done, total, losses = (saved.settings["position"][name] for name in ("steps", "loss", "losses"))
        for name, tensor in state.items():
            tensor.copy_(torch.tensor(saved.arrays[name]))
    batches = islice(examples.batches(options.batch_size, np.random.default_rng(options.seed)), done, epochs * steps)
    with (
        checkpoints.watching(),
        Progress(
            "training", "examples", epochs * steps * options.batch_size, shown=shown, done=done * options.batch_size
        ) as progress,
    ):
        for number, (pairs, plain) in enumerate(batches, done):
            texts = np.concatenate([*pairs.T, plain])
            taught = np.flatnonzero(places[texts] >= 0)
            wanted = targets[torch.from_numpy(places[texts[taught]])].to(table)
            rate = alpha * min(1, 2 * (1 - number / (epochs * steps)))
            total += step.apply(text_tokens.take(texts).expand(spelling), pairs, taught, wanted, rate)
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
    parameters[:] = table.cpu().numpy()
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
