"""`evaluate`, which reads a labelled file and hands it to the task that was asked for."""

from collections.abc import Sequence

from polysim._utils.types import StrPath
from polysim.errors import PolysimError, check_choice, check_count
from polysim.evaluation.result import Evaluation
from polysim.evaluation.sentences import evaluate_sts, evaluate_translation, texts_of
from polysim.evaluation.thresholds import evaluate_thresholds
from polysim.evaluation.words import evaluate_analogies, evaluate_words, read_analogies
from polysim.io.files import as_path
from polysim.io.read_options import ReadOptions
from polysim.io.records import read_pairs
from polysim.loading import ModelLike, resolve
from polysim.scoring.metrics import get_metric
from polysim.tokenization.tokenizer import TokenizerLike

TASKS = ("sts", "translation", "words", "analogies", "retrieval", "threshold")


def evaluate(
    task: str,
    file: StrPath | tuple[StrPath, StrPath],
    model: ModelLike | None = None,
    *,
    metric: str | None = None,
    tokenizer: TokenizerLike | None = None,
    columns: Sequence[str | int] = (),
    encoding: str | None = None,
    header: bool | int | None = None,
    restrict_vocab: int = 300_000,
    positive: float | None = None,
    k: int = 10,
) -> Evaluation:
    """Measure a model on a labelled file.

    Args:
        task: "sts" or "words" to correlate scores with the ratings of sentence or word pairs, "threshold" to choose a
            cut-off from such pairs, "translation" to find each text's partner, "analogies" for rows of four words,
            or "retrieval" to search a corpus for queries whose answers are known.
        file: The labelled file. For "retrieval" it is a pair, the corpus and the queries, with ids and texts in both.
        model: A `Model`, anything that `load` opens, "bow" or "tfidf". By default it is the built-in model.
            "retrieval" takes anything that `Index` does, and has the same default.
        metric: For "sts" and "threshold", any metric of `similarity`, whose default it shares.
        tokenizer: How "bow", "tfidf" and the word search of "retrieval" split the texts.
        columns: The columns of the two texts and the score, by name or by number from 1. By default they are guessed.
        encoding: The file's encoding.
        header: Whether the file has a header, or the number of its row. By default this is guessed.
        restrict_vocab: For "words" and "analogies", how many of the model's most frequent words to use.
        positive: For "threshold", the lowest label that counts as a match. By default it is the higher of two labels,
            or 4 on a scale of 0 to 5.
        k: For "retrieval", how many hits of each query are scored.

    Returns:
        The task's scores, and how much of the file the model covered.

    Example:
        >>> polysim.evaluate("sts", "corpora/scored.en.tsv").scores["spearman"] > 0.5
        True
    """
    check_choice("task", task, TASKS)
    check_count("restrict_vocab", restrict_vocab)
    if metric and task not in ("sts", "threshold"):
        raise PolysimError(f"metric applies only to the tasks sts and threshold, not {task}. Leave it out.")
    chosen_metric = get_metric(metric, distance=False) if metric else None
    read_options = ReadOptions(encoding, header)
    if task == "retrieval":
        from polysim.evaluation.retrieval import evaluate_retrieval

        if not isinstance(file, tuple | list) or len(file) != 2 or len(columns) > 1:
            raise PolysimError("retrieval takes two files, a corpus and its queries, and at most one column of texts.")
        corpus, queries, column = as_path(file[0]), as_path(file[1]), columns[0] if columns else None
        return evaluate_retrieval(corpus, queries, model or "hybrid", tokenizer, column, read_options, k)
    file, model = as_path(file), model or "builtin"
    if task == "analogies":
        questions = read_analogies(file, read_options)
        model = resolve(model, tokenizer, lambda: map(" ".join, questions))
        return evaluate_analogies(model, questions, restrict_vocab)
    pairs = list(read_pairs(file, scored=task != "translation", columns=columns, read_options=read_options))
    for pair in pairs:
        if not (pair.a and pair.b):
            raise PolysimError(f"{pair.file}, line {pair.line} lacks one of its two texts. Mend or remove that row.")
    model = resolve(model, tokenizer, lambda: texts_of(pairs))
    if task == "threshold":
        return evaluate_thresholds(model, pairs, positive, chosen_metric)
    if task == "words":
        return evaluate_words(model, pairs, restrict_vocab)
    return evaluate_sts(model, pairs, chosen_metric) if task == "sts" else evaluate_translation(model, pairs)
