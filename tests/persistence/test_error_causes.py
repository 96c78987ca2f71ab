"""An error is called damage, or a lack of space, only when that is what it is."""

import errno
import os
import subprocess
import sys

import pytest

import polysim
from conftest import ROOT
from polysim import Index, PolysimError, persistence
from polysim._utils.temporary_arrays import reporting_no_room
from polysim.training.checkpoints import Checkpoints

FORMATS = ROOT / "tests" / "formats" / "1"


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize("kind", [TypeError, KeyError, AttributeError, ValueError, OSError, RuntimeError])
@pytest.mark.parametrize(
    ("function", "open_folder"),
    [
        ("polysim.models.word.word_vectors.WordVectors.__init__", lambda: polysim.load(FORMATS / "documents-dm")),
        ("polysim.tokenization.serialization._compare", lambda: polysim.load(FORMATS / "lsa")),
        ("polysim.search.inverted_index.load_sparse", lambda: Index.open(FORMATS / "index-bm25")),
        ("polysim.search.entries._are_entries", lambda: list(Index.open(FORMATS / "index-bm25"))),
    ],
)
def test_a_bug_in_a_loader_is_not_called_damage(function, open_folder, kind, monkeypatch):
    monkeypatch.setattr(function, raising(kind("our bug")))
    with pytest.raises(kind, match="our bug"):
        open_folder()


def test_a_file_that_may_not_be_read_is_not_called_damage(monkeypatch):
    monkeypatch.setattr("numpy.memmap", raising(PermissionError(errno.EACCES, "Permission denied")))
    with pytest.raises(PolysimError, match=r"Could not read.*permissions"):
        polysim.load(FORMATS / "words")


def test_an_error_in_the_users_corpus_is_not_called_a_lack_of_space(tmp_path):
    def texts():
        yield "a b c"
        (tmp_path / "absent.txt").read_text()

    with pytest.raises(FileNotFoundError, match="absent"):
        polysim.train(texts(), workers=1)


@pytest.mark.parametrize("writing", [persistence.replacing, lambda _: reporting_no_room()])
def test_only_a_full_disk_is_called_one(writing, tmp_path):
    with pytest.raises(ConnectionError), writing(tmp_path / "file"):
        raise ConnectionError
    with pytest.raises(PolysimError, match="space"), writing(tmp_path / "file"):
        raise OSError(errno.ENOSPC, "Full")


def test_a_missing_folder_is_named_as_the_cause(tmp_path):
    with (
        pytest.raises(PolysimError, match="Check the path") as caught,
        persistence.replacing(tmp_path / "a" / "b") as file,
    ):
        file.write_text("text")
    assert "space" not in str(caught.value)


def test_a_command_gives_the_real_cause_of_an_os_error(cli, monkeypatch):
    monkeypatch.setattr("polysim.cli.tokenize.run", raising(OSError(errno.EMFILE, "Too many open files")))
    result = cli("tokenize", "a")
    assert (result.code, result.err) == (1, f"polysim: OSError: [Errno {errno.EMFILE}] Too many open files.\n")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_output_to_a_full_disk_is_called_so():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        command = [sys.executable, "-m", "polysim", "tokenize", "a"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "free space" in result.stderr


@pytest.mark.parametrize("position", [None, {"steps": 1}, {"steps": "1", "losses": []}, {"steps": 1, "losses": [None]}])
def test_a_checkpoint_with_a_wrong_position_is_damaged(position, tmp_path):
    persistence.save(
        tmp_path, persistence.Saved(persistence.CHECKPOINT, {"options": {}, "corpus": "x", "position": position})
    )
    with pytest.raises(PolysimError, match="damaged"):
        Checkpoints(tmp_path, resume=True).restore(lambda: "x", {}, {"steps": 0, "losses": []})
