"""Measure models against labelled files, side by side.

Each row of a file has, for sts, words and threshold, two texts and a score; for translation, two texts; for analogies,
four words. retrieval takes files in twos: a corpus (id, text), then its queries (the relevant id, a query).
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from polysim.cli import arguments
from polysim.cli.output import check_output, emit, print_records
from polysim.errors import PolysimError, check_choice
from polysim.evaluation.evaluate import TASKS, evaluate
from polysim.evaluation.result import Evaluation
from polysim.io.files import can_reread, files_in
from polysim.loading import FITTED_ON_THE_SPOT, load, names_transformer
from polysim.models.base import Model
from polysim.models.transformer.prompts import takes_no_prompts


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument(
        "-m",
        "--model",
        action="append",
        help="builtin (the default), hf:NAME, a folder, bow or tfidf; "
        "for retrieval also bm25 and hybrid (its default); may be repeated",
    )
    parser.add_argument("-k", type=int, default=10, metavar="N", help="retrieval: hits to score (default: 10)")
    parser.add_argument("--metric", metavar="NAME", help="sts and threshold: as for compare, such as same or cosine")
    parser.add_argument("--positive", type=float, metavar="X", help="threshold: the label from which a pair is a match")
    arguments.add_tokenizer(parser, "ngram; for bow and tfidf")
    parser.add_argument(
        "--restrict-vocab",
        type=int,
        default=300_000,
        metavar="N",
        help="word tasks use only this many of the most frequent words (default: 300000)",
    )
    arguments.add_file_options(parser)
    arguments.add_device(parser)
    arguments.add_prompts(parser)
    arguments.add_results(parser)


def run(options: Namespace) -> None:
    check_choice("task", options.task, TASKS)
    files = options.files
    names = options.model or ["hybrid" if options.task == "retrieval" else "builtin"]
    needs_no_loading: Callable[[str], bool] = FITTED_ON_THE_SPOT.__contains__
    if options.task == "retrieval":
        from polysim.search.factory import names_retriever as needs_no_loading

        if len(files) % 2:
            raise PolysimError("retrieval takes files in twos: a corpus, then its queries.")
        files = list(zip(files[::2], files[1::2], strict=True))
    else:
        files = files_in(*files)
    if (options.query_prompt, options.document_prompt) != (None, None):
        if options.task != "retrieval":
            raise PolysimError(f"Prompts are for retrieval, and {options.task} has no queries. Leave them out.")
        if not any(map(_has_transformer, names)):
            raise takes_no_prompts(names[0])
    check_output(options, options.files)
    if len(names) > 1 and not all(map(can_reread, options.files)):
        raise PolysimError("A pipe can be read only once, and each model reads it. Save it as a file first.")
    loaded = {name: _load(name, options) for name in names if not needs_no_loading(name)}
    if options.tokenizer and loaded.keys() == set(names):
        raise PolysimError("-t applies to bow and tfidf, and a trained model brings its own tokenizer. Leave it out.")
    loaded |= {name: _load_hybrid(name, options) for name in names if needs_no_loading(name) and _has_transformer(name)}
    results = []
    for file in files:
        for name in names:
            source = {"file": str(file[-1] if isinstance(file, tuple) else file), "model": name}
            results.append((source, _evaluate(file, loaded.get(name, name), options)))
    records: list[dict[str, Any]] = [
        source | result.scores | {"coverage": result.coverage, "rows": result.rows} for source, result in results
    ]
    if options.task == "threshold" and (options.json or options.output):
        for record, (_, result) in zip(records, results, strict=True):
            record["curve"] = [point._asdict() for point in result.curve]
    elif options.task == "threshold":
        print_records([source | point._asdict() for source, result in results for point in result.curve], False)
        print("\nBest F1:")
    emit(records, options)


def _has_transformer(name: str) -> bool:
    return names_transformer(name.removeprefix("hybrid:"))


def _load(name: str, options: Namespace) -> Model:
    """Load a model. Only a transformer gets the prompts, so that it can be measured beside other models."""
    if not names_transformer(name):
        return load(name, device=options.device)
    return load(name, device=options.device, query_prompt=options.query_prompt, document_prompt=options.document_prompt)


def _load_hybrid(name: str, options: Namespace) -> Any:
    """Build the retriever that `evaluate` hands to its index. The name alone would lose the device and the prompts."""
    from polysim.search.factory import hybrid_with

    return hybrid_with(_load(name.removeprefix("hybrid:"), options), options.tokenizer)


def _evaluate(file: Path | tuple[Path, Path], model: Model | str, options: Namespace) -> Evaluation:
    tokenizer = options.tokenizer if isinstance(model, str) else None  # a loaded model has its own
    chosen = {
        name: getattr(options, name)
        for name in ("metric", "columns", "encoding", "header", "restrict_vocab", "positive")
    }
    return evaluate(options.task, file, model, tokenizer=tokenizer, k=options.k, **chosen)
