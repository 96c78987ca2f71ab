"""Score texts against each other, or the two texts in each row of a file."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from polysim.cli import arguments
from polysim.cli.output import print_table, printable, to_json
from polysim.comparing import Comparer
from polysim.corpus.reader import Pair, read_pairs
from polysim.errors import PolysimError
from polysim.metrics import METRICS, get_metric

_BATCH_ROWS = 8192


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("texts", nargs="*", metavar="TEXT")
    parser.add_argument(
        "--pairs", type=Path, metavar="FILE", help="score each row of a .tsv, .csv or .jsonl file"
    )
    parser.add_argument("-m", "--model", help="a model's folder, bow or tfidf (default: tfidf)")
    arguments.add_tokenizer(parser, "the model's own")
    parser.add_argument(
        "--metric", default="cosine", metavar="NAME", help=f"{', '.join(METRICS)} (default: cosine)"
    )
    arguments.add_file_options(parser)
    arguments.add_json(parser)


def run(options: Namespace) -> None:
    if options.pairs and not options.texts:
        _compare_pairs(options)
    elif len(options.texts) >= 2 and not options.pairs:
        _compare_texts(options)
    else:
        raise PolysimError(
            'Give two or more texts, as in `polysim compare "a cat" "a dog"`, or else --pairs FILE.'
        )


def _compare_texts(options: Namespace) -> None:
    texts = options.texts
    comparer = Comparer(get_metric(options.metric), options.model, options.tokenizer, lambda: texts)
    scores = comparer.score(texts, None, paired=False).tolist()
    if options.json:
        print(to_json({"texts": texts, "scores": scores}))
    else:
        numbers = range(1, len(texts) + 1)
        print_table(["", *map(str, numbers), ""], [[n, *scores[n - 1], texts[n - 1]] for n in numbers])


def _compare_pairs(options: Namespace) -> None:
    pairs = iter(_read(options))

    def all_texts() -> Iterable[str]:
        nonlocal pairs
        if options.pairs.is_file():
            return (text for pair in _read(options) for text in pair[:2])
        held = list(pairs)  # a pipe can be read only once
        pairs = iter(held)
        return (text for pair in held for text in pair[:2])

    comparer = Comparer(get_metric(options.metric), options.model, options.tokenizer, all_texts)
    while batch := list(islice(pairs, _BATCH_ROWS)):
        scores = comparer.score([pair.a for pair in batch], [pair.b for pair in batch], paired=True).tolist()
        print("\n".join(_line(pair, score, options.json) for pair, score in zip(batch, scores, strict=True)))


def _read(options: Namespace) -> Iterable[Pair]:
    return read_pairs(options.pairs, columns=options.columns, encoding=options.encoding)


def _line(pair: Pair, score: float, as_json: bool) -> str:
    if as_json:
        return to_json({"a": pair.a, "b": pair.b, "score": score})
    return f"{score:z.3f}\t{printable(pair.a)}\t{printable(pair.b)}"
