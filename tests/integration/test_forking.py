"""A forked child can do whatever its parent has done, though it has none of the parent's threads."""

import os

import pytest

from conftest import CORPORA, SMALL_TRANSFORMER, run_python

PROGRAM = """
import multiprocessing, signal, sys
import polysim, polysim.corpus.parallel_tokenization

en, ko = (open(f"{sys.argv[1]}/{name}.txt", encoding="utf-8").read().splitlines() for name in ("en", "ko"))
builtin, transformer, kiwi = polysim.load("builtin"), polysim.load(sys.argv[2]), polysim.get_tokenizer("kiwi")
documents = polysim.train(en, "pv-dm", epochs=1, workers=2)
words = polysim.train(en, epochs=1, vector_size=16, workers=1)
polysim.corpus.parallel_tokenization._HELP_AFTER = 0


def approximate():
    index = polysim.Index(words, approximate=True)
    index.add([f"{text} {number}" for number in range(14) for text in en])
    return len(index.search_each(en[:50]))


JOBS = {
    "skipgram": lambda: len(polysim.train(en, epochs=1, workers=2).words),
    "pairs": lambda: polysim.train(list(zip(en, ko)), "pairs", epochs=1, workers=2).encode(en).shape,
    "inference": lambda: documents.encode(en * 3).shape,
    "bulk encoding": lambda: float(builtin.encode(en * 200)[-1, 0]),
    "transformer": lambda: transformer.encode(en[:20]).shape,
    "kiwi": lambda: kiwi.batch(ko[:20]),
    "approximate": approximate,
    "map": lambda: polysim.plot(en[:60], "map.html") is None,
}
expected = {name: job() for name, job in JOBS.items()}


def repeat():
    signal.alarm(300)  # a child that hangs must not outlive the test
    for name, job in JOBS.items():
        print(name, file=sys.stderr, flush=True)
        assert job() == expected[name]


# A daemon, like the workers of a multiprocessing.Pool.
child = multiprocessing.get_context("fork").Process(target=repeat, daemon=True)
child.start()
child.join()
sys.exit(child.exitcode)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows has no fork")
def test_a_forked_child_repeats_its_parents_work(tmp_path):
    run_python(PROGRAM, CORPORA, f"hf:{SMALL_TRANSFORMER}", cwd=tmp_path)
    assert (tmp_path / "map.html").is_file()
