"""Real processes and threads race for one index. POLYSIM_RACES sets the number of rounds."""

import copy
import errno
import os
import pickle
import random
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

import polysim
from conftest import lines, run_python
from polysim import Index, PolysimError, PolysimWarning, persistence
from polysim.models.sentence import model
from polysim.persistence import locking
from polysim.search import approximate

ROUNDS = int(os.environ.get("POLYSIM_RACES", 10))
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX locks and permissions")
pytestmark = pytest.mark.filterwarnings("ignore:Another program or thread is changing")

# Runs the command once for each file that it is sent, so that a round does not wait for Python to start.
ADDER = """
import sys
from polysim.cli.main import main
import polysim.cli.index, filelock
print("ready", flush=True)
for line in sys.stdin:
    print(main(["index", line.strip(), "-o", sys.argv[1], "--add", "--quiet"]), flush=True)
"""
ENDLESS_WRITER = """
import itertools, sys, polysim
for number in itertools.count():
    name = f"{sys.argv[2]}x{number}"
    with polysim.Index.edit(sys.argv[1]) as index:
        index.add([name], [name])
    print(name, flush=True)
"""


@contextmanager
def python_process(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def repeating(action, threads=1):
    """Call `action` over and over in other threads until the block ends, and raise what it raised."""
    stop = threading.Event()

    def repeat():
        action()
        while not stop.is_set():
            action()

    with ThreadPoolExecutor(threads) as pool:
        jobs = [pool.submit(repeat) for _ in range(threads)]
        try:
            yield
        finally:
            stop.set()
    for job in jobs:
        job.result()


def at_once(action, values):
    start = threading.Barrier(len(values))

    def run(value):
        start.wait()
        return action(value)

    with ThreadPoolExecutor(len(values)) as pool:
        return list(pool.map(run, values))


@pytest.fixture(autouse=True)
def quick_switching():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


@pytest.fixture
def folder(tmp_path):
    index = Index("bm25")
    index.add(["first"], ["first"])
    index.save(tmp_path / "index")
    return tmp_path / "index"


def test_every_add_that_succeeds_is_there_and_readers_see_whole_indexes(folder, tmp_path):
    added, sizes = {"first"}, [0]

    def read():
        index = Index.open(folder)
        assert len(index) >= sizes[-1]
        assert [hit.id for hit in index.search("first")] == ["first"]
        sizes.append(len(index))

    with ExitStack() as stack:
        adders = [stack.enter_context(python_process(ADDER, folder)) for _ in range(3)]
        assert [adder.stdout.readline() for adder in adders] == ["ready\n"] * 3
        stack.enter_context(repeating(read))
        for round_ in range(ROUNDS):
            for number, adder in enumerate(adders):
                name, file = f"r{round_}p{number}", tmp_path / f"{number}.csv"
                file.write_text(f"id,text\n{name},the row {name}\n")
                print(file, file=adder.stdin)
                added.add(name)
            assert [adder.stdout.readline() for adder in adders] == ["0\n"] * 3
            assert set(Index.open(folder)) == added
    print(f"{ROUNDS} rounds, {len(added) - 1} adds, {len(sizes) - 1} opens by a reader")


def test_a_killed_writer_leaves_a_whole_index_and_no_lock(folder):
    confirmed, delays, cut_short = {"first"}, random.Random(0), 0
    for round_ in range(max(2, ROUNDS // 4)):
        with python_process(ENDLESS_WRITER, folder, round_) as writer:
            confirmed.add(writer.stdout.readline().strip())
            time.sleep(delays.uniform(0, 0.03))
            writer.kill()
            confirmed.update(writer.stdout.read().split())
        cut_short += len(list(folder.glob("[!p]*"))) > 3
        with Index.edit(folder) as index:
            assert confirmed <= set(index)
        assert len([file for file in folder.iterdir() if file.name != ".polysim.lock"]) == 3
    print(f"{round_ + 1} kills, {cut_short} with files half saved, {len(confirmed) - 1} confirmed adds")


def test_models_saved_and_loaded_at_once_are_whole(tmp_path):
    vocabularies = [["a", "b"], ["c", "d", "e"]]
    models = [polysim.train([words], "tfidf") for words in vocabularies]

    def read():
        assert list(polysim.load(tmp_path / "0").vocabulary_) in vocabularies

    models[0].save(tmp_path / "0")
    with repeating(read):
        for round_ in range(ROUNDS):
            at_once(lambda model: model.save(tmp_path / "0"), models)
            at_once(lambda model, new=tmp_path / f"new{round_}": model.save(new), models)
            assert list(polysim.load(tmp_path / f"new{round_}").vocabulary_) in vocabularies


@pytest.mark.parametrize("model", ["tfidf", "hybrid"])
def test_threads_search_add_and_remove(model):
    index, steady = Index(model), lines("en")[:20]
    index.add(steady, steady)

    def search():
        for text, hits in zip(steady, index.search_each(steady, 3, progress=False), strict=True):
            assert hits[0].id == text
            assert all(hit.id == hit.text for hit in hits)
        assert set(steady) <= set(index)

    def change(writer):
        for round_ in range(ROUNDS):
            kept, gone = f"kept{writer}x{round_}", f"gone{writer}x{round_}"
            index.add([gone, kept], [gone, kept], progress=False)
            index.add([kept], [kept], replace=True, progress=False)
            index.remove(gone)
            assert index.search(kept)[0].id == kept

    with repeating(search, threads=2):
        at_once(change, range(3))
    kept = [f"kept{writer}x{round_}" for writer in range(3) for round_ in range(ROUNDS)]
    assert sorted(index) == sorted(steady + kept)


def test_threads_get_their_own_numbers_and_save_one_index(folder):
    index = Index.open(folder)

    def add_and_save(_):
        for _ in range(ROUNDS):
            index.add(["a text"])
            index.save(folder)

    at_once(add_and_save, range(3))
    assert list(Index.open(folder)) == ["first", *range(1, 1 + 3 * ROUNDS)]


def test_a_search_waits_neither_for_an_add_nor_for_another_search():
    entered, finish = threading.Semaphore(0), threading.Event()

    def split(text):
        if "slow" in text:
            entered.release()
            assert finish.wait(60)
        return text.split()

    index = Index("bm25", tokenizer=split)
    index.add(["a cat"])
    with ThreadPoolExecutor(2) as pool:
        adding, searching = pool.submit(index.add, ["slow cat"]), pool.submit(index.search, "slow")
        assert entered.acquire(timeout=60) and entered.acquire(timeout=60)
        assert [hit.text for hit in index.search("cat")] == ["a cat"]
        finish.set()
        adding.result()
        assert searching.result() == []
    assert len(index.search("cat")) == 2


def test_first_searches_build_clusters_and_the_bulk_encoder_safely(monkeypatch):
    monkeypatch.setattr(approximate, "_FEWEST", 100)
    texts = lines("en")[:400]
    index = Index(polysim.load("builtin"), approximate=True)
    index.add(texts)
    monkeypatch.setattr(model, "_COMPILE_AFTER", 0)
    for round_ in range(max(2, ROUNDS // 4)):
        index.add([f"text {round_}"])
        alone = copy.copy(index)
        found = at_once(lambda _: index.search_each(texts[:60], 3, progress=False), range(4))
        assert found == [alone.search_each(texts[:60], 3)] * 4
    assert pickle.loads(pickle.dumps(index)).search_each(texts[:60], 3) == found[0]


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda index: pickle.loads(pickle.dumps(index))])
def test_a_copy_is_independent_and_knows_when_it_is_stale(folder, duplicate):
    index = Index.open(folder)
    index.add(["second"], ["second"])
    other = duplicate(index)
    other.add(["third"], ["third"])
    other.save(folder)
    assert (list(index), list(other)) == (["first", "second"], ["first", "second", "third"])
    with pytest.raises(PolysimError, match="has changed since"):
        duplicate(index).save(folder)
    assert not list(duplicate(Index("bm25")))


def test_a_stale_copy_does_not_undo_another_save(folder, tmp_path, monkeypatch):
    ours, theirs = Index.open(folder), Index.open(folder)
    for text in ("one", "two"):
        theirs.add([text], [text])
        theirs.save(folder)
    ours.save(tmp_path / "backup")
    monkeypatch.chdir(folder)
    for spelling in (folder, ".", "../index"):
        with pytest.raises(PolysimError, match=r"Index\.edit"):
            ours.save(spelling)
    assert list(Index.open(folder)) == ["first", "one", "two"]

    ours.save(folder, overwrite=True)
    assert list(Index.open(folder)) == ["first"]
    Index("bm25").save(folder)
    assert not len(Index.open(folder))
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(folder)
    ours.save(folder)
    assert list(Index.open(folder)) == ["first"]


def test_an_edit_saves_only_if_it_ends_well(folder, tmp_path):
    with pytest.raises(ZeroDivisionError), Index.edit(folder) as index:
        index.add(["lost"], ["lost"])
        raise ZeroDivisionError
    with Index.edit(folder) as index:
        index.add(["second"], ["second"])
        index.save(folder)
        index.remove("first")
    assert list(Index.open(folder)) == ["second"]
    with pytest.raises(PolysimError, match="not a polysim index"), Index.edit(tmp_path / "absent"):
        pass
    assert not (tmp_path / "absent").exists()


def test_a_long_wait_is_explained(folder, monkeypatch):
    monkeypatch.setattr(locking, "_QUIET_WAIT", 0)
    told = threading.Event()
    monkeypatch.setattr(locking, "notify", lambda message: told.set())
    with ThreadPoolExecutor(1) as pool:
        with persistence.locked(folder, persistence.INDEX):
            saving = pool.submit(Index("bm25").save, folder)
            assert told.wait(60)
            assert len(Index.open(folder)) == 1
        saving.result()
    assert len(Index.open(folder)) == 0


def test_opening_writes_nothing_and_takes_no_lock(folder):
    code = """
import os, sys, polysim
def refuse_writing(event, details):
    if event == "open" and str(details[0]).startswith(sys.argv[1]):
        assert not details[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT), details
sys.addaudithook(refuse_writing)
print(polysim.Index.open(sys.argv[1]).search("first")[0].id)
"""
    with persistence.locked(folder, persistence.INDEX):
        assert run_python(code, folder, timeout=60) == "first\n"


@posix_only
def test_a_file_system_without_locks_can_still_be_saved_to(folder, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    with pytest.warns(PolysimWarning, match="has no locks"):
        Index("bm25").save(folder)
    assert not len(Index.open(folder))


@posix_only
def test_a_lock_that_is_a_link_is_not_followed(folder, tmp_path):
    (folder / ".polysim.lock").unlink(missing_ok=True)
    (folder / ".polysim.lock").symlink_to(tmp_path / "outside")
    with pytest.raises(PolysimError, match="is a link"):
        Index("bm25").save(folder)
    assert not (tmp_path / "outside").exists()


def test_saving_over_an_open_index_by_the_rules_of_windows(folder, monkeypatch):
    """Windows neither replaces nor removes a file that is memory-mapped."""
    index, mapped = Index.open(folder), next(folder.glob("arrays-*"))

    def unless_mapped(action):
        def act(*paths, **options):
            if mapped in paths:
                raise PermissionError(errno.EACCES, "Access is denied")
            return action(*paths, **options)

        return act

    monkeypatch.setattr(Path, "replace", unless_mapped(Path.replace))
    monkeypatch.setattr(Path, "unlink", unless_mapped(Path.unlink))
    index.save(folder)
    index.add(["second"], ["second"])
    index.save(folder)
    assert list(Index.open(folder)) == ["first", "second"]


def test_saving_again_mends_a_damaged_file_of_the_same_name(tmp_path):
    model = polysim.train(["a b"], "tfidf")
    model.save(tmp_path)
    file = next(tmp_path.glob("arrays-*"))
    file.write_bytes(bytes(file.stat().st_size))
    model.save(tmp_path)
    assert list(polysim.load(tmp_path).vocabulary_) == ["a", "b"]
