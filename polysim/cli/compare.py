"""Score texts against each other, or the two texts in each row of a file."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import numpy as np

from polysim.cli import arguments
from polysim.cli.output import check_output, emit, print_table, printable, to_json
from polysim.compare.comparer import Comparer
from polysim.compare.explain import Explanation, explain
from polysim.errors import PolysimError
from polysim.io.files import can_reread
from polysim.io.records import Pair, read_pairs
from polysim.loading import FITTED_ON_THE_SPOT, ModelLike, default_model, load, resolve
from polysim.scoring.metrics import METRICS, get_metric

_BATCH_ROWS = 8192


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("texts", nargs="*", metavar="TEXT")
    parser.add_argument("--pairs", type=Path, metavar="FILE", help="score the two texts in each row of a table")
    arguments.add_model(parser)
    parser.add_argument(
        "--metric", metavar="NAME", help=f"{', '.join(METRICS)} (default: meaning if the model has a scorer, or cosine)"
    )
    parser.add_argument("--explain", action="store_true", help="show which words differ, and which drove each score")
    arguments.add_device(parser)
    arguments.add_file_options(parser)
    arguments.add_results(parser)
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the scores as a heat map: .html, .svg or .png")


def run(options: Namespace) -> None:
    if options.explain and options.metric not in (None, "meaning", "same", "cosine"):
        raise PolysimError(
            f"--explain breaks down meaning, same or a cosine, not {options.metric}. Leave one of them out."
        )
    if (options.explain and options.output) or (options.plot and options.pairs):
        raise PolysimError(
            "--explain only prints, and --plot draws only texts that are given here. Leave one option out."
        )
    check_output(options, [options.pairs] if options.pairs else [])
    if options.pairs and not options.texts:
        _compare_pairs(options)
    elif len(options.texts) >= 2 and not options.pairs:
        _compare_texts(options)
    else:
        raise PolysimError('Give two or more texts, as in `polysim compare "a cat" "a dog"`, or else --pairs FILE.')


def _prepare(options: Namespace, all_texts: Callable[[], Iterable[str]]) -> tuple[Comparer, ModelLike | None]:
    """Return the comparer and the model for `explain`, so that a model is loaded or fitted only once for both."""
    model, tokenizer = options.model, options.tokenizer
    if model is not None and model not in FITTED_ON_THE_SPOT:
        model, tokenizer = load(model, tokenizer=tokenizer, device=options.device), None
    elif options.explain:
        model, tokenizer = resolve(model or default_model(tokenizer), tokenizer, all_texts), None
    return Comparer(get_metric(options.metric) if options.metric else None, model, tokenizer, all_texts), model


def _compare_texts(options: Namespace) -> None:
    texts = options.texts
    comparer, model = _prepare(options, lambda: texts)
    scores = comparer.score(texts, None, paired=False).tolist()
    pairs = combinations(range(len(texts)), 2)
    explained = (
        {(a, b): explain(texts[a], texts[b], model=model, metric=options.metric) for a, b in pairs}
        if options.explain
        else {}
    )
    if options.plot:
        from polysim.plotting.heat_maps import draw_heat_map

        draw_heat_map(texts, np.array(scores), comparer.metric, options.plot)
    if options.output:
        emit([{"a": texts[a], "b": texts[b], "score": scores[a][b]} for a, b in pairs], options)
        return
    if options.json:
        more = [{"pair": pair, **_as_json(explanation)} for pair, explanation in explained.items()]
        print(to_json({"texts": texts, "scores": scores} | ({"explanations": more} if more else {})))
        return
    numbers = range(1, len(texts) + 1)
    print_table(["", *map(str, numbers), ""], [[n, *scores[n - 1], texts[n - 1]] for n in numbers])
    for (a, b), explanation in explained.items():
        print()
        _print_explanation(explanation, a + 1, b + 1)


def _compare_pairs(options: Namespace) -> None:
    pairs = iter(_read(options))

    def all_texts() -> Iterable[str]:
        nonlocal pairs
        if can_reread(options.pairs):
            to_fit = _read(options)
        else:  # a pipe can be read only once, so its rows are kept for scoring
            to_fit = list(pairs)
            pairs = iter(to_fit)
        return (text for pair in to_fit for text in (pair.a, pair.b))

    comparer, model = _prepare(options, all_texts)
    scored = _scored(comparer, pairs)
    if options.output:
        from polysim.io.writers import write_records

        names = ["line", "a", "b", "score"]
        if options.pairs.is_dir():
            names.insert(0, "file")
        rows = (pair._asdict() | {"file": str(pair.file), "score": score} for pair, score in scored)
        write_records(options.output, names, ({name: row[name] for name in names} for row in rows))
        return
    for pair, score in scored:
        explanation = explain(pair.a, pair.b, model=model, metric=options.metric) if options.explain else None
        _print_pair(pair, score, explanation, options.json)


def _scored(comparer: Comparer, pairs: Iterator[Pair]) -> Iterator[tuple[Pair, float]]:
    while batch := list(islice(pairs, _BATCH_ROWS)):
        scores = comparer.score([pair.a for pair in batch], [pair.b for pair in batch], paired=True).tolist()
        yield from zip(batch, scores, strict=True)


def _read(options: Namespace) -> Iterable[Pair]:
    return read_pairs(options.pairs, columns=options.columns, read_options=arguments.read_options(options))


def _print_pair(pair: Pair, score: float, explanation: Explanation | None, as_json: bool) -> None:
    if as_json:
        print(to_json({"a": pair.a, "b": pair.b, "score": score} | (_as_json(explanation) if explanation else {})))
        return
    print(f"{score:z.3f}\t{printable(pair.a)}\t{printable(pair.b)}")
    if explanation:
        _print_explanation(explanation, 1, 2)
        print()


def _print_explanation(explanation: Explanation, a: int, b: int) -> None:
    """Print a row for each word. `a` and `b` are the numbers by which the two texts are shown."""
    rows = [
        [text, word.word, word.contribution, word.match or "", word.cosine if word.match else None]
        for text, words in ((a, explanation.a), (b, explanation.b))
        for word in words
    ]
    print_table(["text", "word", "adds", "matches", "cosine"], rows)
    if explanation.differences:
        print("differs:", printable(", ".join(map(str, explanation.differences))))


def _as_json(explanation: Explanation) -> dict[str, Any]:
    return {
        "a_words": [word._asdict() for word in explanation.a],
        "b_words": [word._asdict() for word in explanation.b],
        "differences": [difference._asdict() for difference in explanation.differences],
    }
