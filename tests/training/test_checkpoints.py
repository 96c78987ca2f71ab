import signal
import subprocess
import sys

import pytest
from numpy.testing import assert_array_equal

import polysim
from conftest import CORPORA, lines, translations, write_rows
from polysim import PolysimError, PolysimWarning
from polysim._utils.progress import Progress

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

TEXT = CORPORA / "ko.txt"
OPTIONS = ("--workers", 1, "--epochs", 6, "--vector-size", 16)
# Runs the command line, and sends itself a signal at the n-th step of progress or the n-th renaming of a file.
INTERRUPTED = """
import os, sys
from polysim.cli.main import main
from polysim._utils.progress import Progress
event, count, signal, seen = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), []
def notice(name, _=None):
    if name == event:
        seen.append(name)
        if len(seen) == count:
            os.kill(os.getpid(), signal)
advance = Progress.advance
Progress.advance = lambda self, amount: (notice("step"), advance(self, amount))
sys.addaudithook(lambda name, details: name == "os.rename" and "checkpoint" in str(details) and notice("rename"))
sys.exit(main(sys.argv[4:]))
"""


def interrupted(event, count, number, *arguments):
    command = [sys.executable, "-c", INTERRUPTED, event, count, int(number), "train", *arguments]
    return subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )


def assert_equal_models(a, b):
    (a, b) = (model.to_saved() for model in (a, b))
    assert a.settings["losses"] == pytest.approx(b.settings["losses"])
    for name, array in a.arrays.items():
        assert_array_equal(array, b.arrays[name])


@pytest.fixture
def ctrl_c_at(monkeypatch):
    def arm(step):
        steps = iter(range(step, -(10**9), -1))
        monkeypatch.setattr(Progress, "advance", lambda *_: next(steps) or signal.raise_signal(signal.SIGINT))

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield arm
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.mark.parametrize("method", ["skipgram", "cbow", "pv-dm", "pv-dbow", "glove", "pairs"])
def test_twice_interrupted_equals_unbroken(method, ctrl_c_at, tmp_path):
    corpus = translations("en", "ja") if method == "pairs" else TEXT
    options = {"workers": 1, "epochs": 12, "vector_size": 16, "checkpoint": tmp_path}
    for resume in (None, True):
        ctrl_c_at(13)
        with pytest.raises(KeyboardInterrupt):
            polysim.train(corpus, method, resume=resume, **options)
    assert polysim.persistence.load(tmp_path).settings["position"]["losses"]
    assert_equal_models(
        polysim.train(corpus, method, resume=True, **options), polysim.train(corpus, method, resume=False, **options)
    )


@pytest.mark.parametrize(
    ("event", "count", "number"),
    [
        ("step", 50, signal.SIGINT),
        ("step", 50, signal.SIGTERM),
        *(("rename", count, signal.SIGKILL) for count in (1, 4, 5, 6)),
    ],
)
def test_a_killed_command_resumes(event, count, number, cli, tmp_path):
    arguments = TEXT, "-o", tmp_path / "m", *OPTIONS
    result = interrupted(event, count, number, *arguments, *(("--checkpoint-every", 0) if event == "rename" else ()))
    assert result.returncode == (130 if number == signal.SIGINT else -number)
    assert ("--resume" in result.stderr) == (event == "step")
    if count > 1:
        assert "not finished" in cli("neighbors", "a", "-m", tmp_path / "m").err
        assert "--resume" in cli("train", *arguments).err
    assert ("no checkpoint" in cli("train", *arguments, "--resume").err) == (count == 1)
    assert cli("train", TEXT, "-o", tmp_path / "whole", *OPTIONS).code == 0
    assert {file.name for file in (tmp_path / "m").iterdir()} == {file.name for file in (tmp_path / "whole").iterdir()}
    assert_equal_models(polysim.load(tmp_path / "m"), polysim.load(tmp_path / "whole"))


def test_another_corpus_or_option_is_refused_by_name(ctrl_c_at, tmp_path):
    options = {"epochs": 5, "checkpoint": tmp_path / "c"}
    ctrl_c_at(20)
    with pytest.raises(KeyboardInterrupt):
        polysim.train(TEXT, **options)
    swapped = write_rows(tmp_path / "other.txt", ([line] for line in lines("ko")[::-1]))
    for corpus, changes, message in (
        (swapped, {}, "another corpus"),
        (TEXT, {"window": 3}, "window 5, and now it is 3"),
        (TEXT, {"method": "cbow"}, "method skipgram, and now it is cbow"),
        (TEXT, {"tokenizer": "ngram"}, "tokenizer icu"),
    ):
        with pytest.raises(PolysimError, match=message):
            polysim.train(corpus, resume=True, **options, **changes)
    assert len(polysim.train(lines("ko"), resume=True, workers=3, **options).losses) == 5


def test_a_full_disk_keeps_the_last_checkpoint_and_the_run(ctrl_c_at, tmp_path):
    import resource

    options = {"workers": 1, "epochs": 2, "checkpoint": tmp_path}
    ctrl_c_at(20)
    with pytest.raises(KeyboardInterrupt):
        polysim.train(lines("en"), **options)
    files, limits = sorted(file.name for file in tmp_path.glob("[ap]*")), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        with pytest.warns(PolysimWarning, match="No checkpoint was saved"):
            finished = polysim.train(lines("en"), resume=True, checkpoint_every=0, **options)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert sorted(file.name for file in tmp_path.glob("[ap]*")) == files
    assert_equal_models(polysim.train(lines("en"), resume=True, **options), finished)


@pytest.mark.parametrize("method", ["skipgram", "pairs"])
def test_a_long_run_that_has_ended_need_not_be_repeated(method, tmp_path, monkeypatch):
    monkeypatch.setattr("polysim.training.checkpoints._WORTH_SAVING", 0)
    corpus = translations("en", "ja")[:99] if method == "pairs" else lines("en")
    first = polysim.train(corpus, method, epochs=2, workers=2, checkpoint=tmp_path)
    monkeypatch.setattr(Progress, "finish_epoch", lambda *_: pytest.fail("it trained again"))
    again = polysim.train(corpus, method, epochs=2, workers=2, checkpoint=tmp_path, resume=True)
    assert_array_equal(again.encode(lines("en")[:9]), first.encode(lines("en")[:9]))
