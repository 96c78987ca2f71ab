"""Times every feature through the command line and through Python, small and large, beside its best peer."""

import functools
import os
import random
import shlex
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import polysim
from features import FEATURES, Feature
from harness import POLYSIM, Measurement, parser, print_header, print_row, run_process, split_sentences, static_peer
from polysim.io.records import read_pairs

SMALL = 1000  # sentences
# None of these was used for tuning speed, which was done on Wikipedia.
TEXTS = {
    "en": ["pairs/wikisplit.en.tsv.xz", "pairs/wordnet-def.en.tsv.xz"],
    "ja": ["text/ja.aozora.txt.xz", "text/ja.wikinews.txt.xz"],
    "ko": ["text/ko.nsmc.txt.xz", "text/ko.krdict-examples.txt.xz"],
}
# The call is made once on a few texts first, so that neither side's imports count in its time.
PROGRAM = """
import sys, time
read = lambda name: open(name, encoding="utf-8").read().splitlines()
language, texts, others, queries = sys.argv[1], read("texts.txt"), read("others.txt"), read("queries.txt")
{setup}
def call(texts, others):
    exec({call!r}, globals() | locals())
warming = time.perf_counter()
call(texts[:300], others[:300])
start = time.perf_counter()
call(texts, others)
print(time.perf_counter() - start, start - warming, file=open("seconds", "w"))
"""


def read_sentences(data: Path, language: str) -> list[str]:
    files = [data / "train" / name for name in TEXTS[language]]
    if language == "en":
        texts = [pair.b for file in files for pair in read_pairs(file)]
    else:
        texts = [record.text for file in files for record in polysim.read_records(file)]
    # polyglot's language detector refuses what is not printable.
    sentences = list(dict.fromkeys(filter(str.isprintable, split_sentences(texts))))
    random.Random(0).shuffle(sentences)
    return sentences


def write_lines(name: str, lines: list[str]) -> None:
    Path(name).write_text("".join(f"{line}\n" for line in lines), "utf-8")


@functools.cache
def compile_kernels() -> None:
    """Compile the Numba kernels now, so that compiling is not part of any command's time."""
    for method, options in ("skipgram", {"subwords": True}), ("glove", {}):
        polysim.train(["a b c"] * 999, method, workers=2, **options)
    polysim.load("builtin").encode(["word " * 1000] * 1000)


def prepare(sentences: list[str], size: int) -> list[str]:
    """Write the files that the features read. Returns some frequent words."""
    texts, others = sentences[:size], sentences[::-1][:size]
    write_lines("texts.txt", texts)
    write_lines("others.txt", others)
    write_lines("queries.txt", others[: size // 50])
    write_lines("pairs.tsv", list(map("\t".join, zip(texts, others, strict=True))))
    compile_kernels()
    model = polysim.train(texts, min_count=1, epochs=1, subwords=False, progress=False)
    model.save("model")
    polysim.export(model, "vectors.bin")
    words = [word for word in model.words if word.isalpha()]
    draw = random.Random(0)
    write_lines("questions.txt", [": all", *(" ".join(draw.sample(words, 4)) for _ in range(size // 20))])
    write_lines("relations.tsv", ["\t".join(draw.sample(words, 2)) for _ in range(size // 2)])
    return words[:100]


def time_code(setup: str, call: str, language: str) -> tuple[float, float]:
    """Return the seconds that the whole process takes without its warm-up, and that the call alone takes."""
    whole = run_process(sys.executable, "-c", PROGRAM.format(setup=setup, call=call), language).seconds
    calling, warming = map(float, Path("seconds").read_text().split())
    return whole - warming, calling


def run_commands(feature: Feature, words: list[str]) -> Measurement:
    commands = filter(None, feature.command.format(words=" ".join(words)).split(" && "))
    runs = [run_process(*POLYSIM, *shlex.split(command)) for command in commands]
    return Measurement(sum(run.seconds for run in runs), max((run.megabytes for run in runs), default=0))


def speed_cell(ours: float, theirs: float) -> str:
    """Return our speed as a multiple of the peer's, or our time if there is no peer. A time of 0 was not measured."""
    if not ours:
        return ""
    return f"{theirs / ours:.1f}x" if theirs else f"{ours:.2f} s"


def race(feature: Feature, language: str, words: list[str]) -> list[str]:
    """Return the table's two cells for a feature: as a command, and as a call."""
    command = run_commands(feature, words).seconds
    _, call = time_code("import polysim", feature.call, language)
    peer_script, peer_call = time_code(feature.peer_setup, feature.peer_call, language) if feature.peer else (0, 0)
    return [speed_cell(command, peer_script), speed_cell(call, peer_call)]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", default=list(FEATURES), choices=FEATURES)
    arguments.add_argument("--languages", nargs="+", default=list(TEXTS), choices=TEXTS)
    options = arguments.parse_args()
    data = options.data.resolve()
    cells = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        static_peer(data).save_pretrained("static")
        for language in options.languages:
            sentences = read_sentences(data, language)
            for size in sorted({SMALL, *(FEATURES[name].large for name in options.only)}):
                words = prepare(sentences, size)
                for name in options.only:
                    if size in (SMALL, FEATURES[name].large):
                        cells[name, size] += race(FEATURES[name], language, words)
                        print(name, language, size, *cells[name, size][-2:], file=sys.stderr)
    columns = [f"{language} {way}" for language in options.languages for way in ("command", "call")]
    print_header("Feature", "Peer", "Sentences", *columns)
    for name in options.only:
        for size in (SMALL, FEATURES[name].large):
            print_row([name, FEATURES[name].peer, f"{size:,}", *cells[name, size]])


if __name__ == "__main__":
    main()
