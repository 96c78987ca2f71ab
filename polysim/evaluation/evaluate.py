"""`evaluate`: one entry for every task."""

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
from polysim.tokenization.tokenizer import TokenizerLike

TASKS = ("sts", "translation", "words", "analogies", "retrieval", "threshold")


def evaluate(
    task: str,
    file: StrPath | tuple[StrPath, StrPath],
    model: ModelLike | None = None,
    *,
    tokenizer: TokenizerLike | None = None,
    columns: Sequence[str | int] = (),
    encoding: str | None = None,
    header: bool | int | None = None,
    restrict_vocab: int = 300_000,
    positive: float | None = None,
    k: int = 10,
) -> Evaluation:
    """Measure a model, by default the built-in one, on a file.

    `retrieval` takes two files, the corpus and the queries, and anything that an `Index` does; it scores `k` hits.

    `sts`, `words` and `threshold` read two texts and a score from each row, `translation` two texts, and `analogies`
    four words. The word tasks use only the `restrict_vocab` most frequent words. For `threshold`, a pair is a
    match from the label `positive` up: by default the higher of two labels, or 4 on a scale of 0 to 5.
    """
    check_choice("task", task, TASKS)
    check_count("restrict_vocab", restrict_vocab)
    read_options = ReadOptions(encoding, header)
    if task == "retrieval":
        from polysim.evaluation.retrieval import evaluate_retrieval

        if not isinstance(file, tuple | list) or len(file) != 2 or columns:
            raise PolysimError("retrieval takes two files, a corpus and its queries, and finds their columns itself.")
        return evaluate_retrieval(as_path(file[0]), as_path(file[1]), model or "hybrid", tokenizer, read_options, k)
    file, model = as_path(file), model or "builtin"
    if task == "analogies":
        questions = read_analogies(file, read_options)
        model = resolve(model, tokenizer, lambda: map(" ".join, questions))
        return evaluate_analogies(model, questions, restrict_vocab)
    pairs = list(read_pairs(file, scored=task != "translation", columns=columns, read_options=read_options))
    if half := next((pair for pair in pairs if not (pair.a and pair.b)), None):
        raise PolysimError(f"{half.file}, line {half.line} lacks one of its two texts. Mend or remove that row.")
    model = resolve(model, tokenizer, lambda: texts_of(pairs))
    if task == "threshold":
        return evaluate_thresholds(model, pairs, positive)
    if task == "words":
        return evaluate_words(model, pairs, restrict_vocab)
    return evaluate_sts(model, pairs) if task == "sts" else evaluate_translation(model, pairs)
