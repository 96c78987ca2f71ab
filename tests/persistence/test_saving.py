import json
import signal
import subprocess
import sys

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import polysim
from conftest import CORPORA, ROOT, lines, run_python
from polysim import PolysimError, PolysimWarning
from polysim.models.registry import MODEL_CLASSES
from polysim.persistence import FORMAT_VERSION

TEXTS = [*lines("en")[:5], *lines("ja")[:5], *lines("ko")[:5], "", "Ωμέγα 4711"]
MODELS = sorted(path for path in (ROOT / "tests" / "formats").glob("[0-9]*/*") if not path.name.startswith("index"))


def dense(rows):
    return rows.toarray() if hasattr(rows, "toarray") else rows


def saved_files(folder):
    return [file for file in folder.iterdir() if file.name != ".polysim.lock"]


def edit_manifest(folder, **changes):
    manifest = folder / "polysim.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | changes))


@pytest.mark.parametrize(
    "make",
    [
        lambda: polysim.train(TEXTS, "cbow", tokenizer="pieces", pooling="mean", vector_size=9),
        lambda: polysim.train([["new york", " ", "a\nb", "\ud83d", "the"]] * 5),
        lambda: polysim.train(zip(lines("en")[:50], lines("ko"), strict=False), "pairs"),
        lambda: polysim.train(TEXTS, subwords=True, hs=True),
        lambda: polysim.train(TEXTS[:15], "pv-dm", hs=True),
        lambda: polysim.train(TEXTS[:15], "pv-dbow"),
        lambda: polysim.train(TEXTS, "glove"),
        lambda: polysim.train(TEXTS, "ppmi"),
        lambda: polysim.train(TEXTS, "lsa"),
        lambda: polysim.train(TEXTS, "tfidf", tokenizer=polysim.get_tokenizer("icu", stop_words=["the"])),
        lambda: polysim.train(TEXTS, "bow", tokenizer="ngram:max_n=3,casefold=false"),
        lambda: polysim.CooccurrenceVectorizer(weighting="ppmi").fit(TEXTS),
    ],
)
def test_round_trip(make, tmp_path):
    model, texts = make(), [*TEXTS, ["new york", " ", "a\nb", "\ud83d"]]
    model.save(tmp_path)
    polysim.load(tmp_path).save(tmp_path)  # over the files that it has mapped
    assert_array_equal(dense(polysim.load(tmp_path).encode(texts)), dense(model.encode(texts)))
    assert len(saved_files(tmp_path)) == 3


def test_a_registered_function_in_a_new_process(tmp_path):
    register = "import sys, polysim\npolysim.register_tokenizer('halves', lambda text: [w[:4] for w in text.split()])\n"
    show = "print(model.encode(['the library closes']).tolist(), model.words['libr'].tolist())"
    trained = run_python(
        f"{register}model = polysim.train(sys.argv[2], tokenizer='halves')\nmodel.save(sys.argv[1])\n{show}",
        tmp_path,
        CORPORA / "en.txt",
    )
    assert run_python(f"{register}model = polysim.load(sys.argv[1])\n{show}", tmp_path) == trained

    with pytest.warns(PolysimWarning, match=r"register_tokenizer\('halves'"):
        model = polysim.load(tmp_path)
    assert str(model.words["libr"].tolist()) in trained
    with pytest.raises(PolysimError, match="tokenizer is not available"):
        model.encode(["the library"])
    mended = polysim.load(tmp_path, tokenizer=lambda text: [word[:4] for word in text.split()])
    assert str(mended.encode(["the library closes"]).tolist()) in trained
    with pytest.warns(PolysimWarning, match="was trained with"):
        polysim.load(tmp_path, tokenizer=str.split)


def test_other_folders_and_files_are_left_alone(english_model, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    with pytest.raises(PolysimError, match="not a polysim model"):
        english_model.save(tmp_path)
    with pytest.raises(PolysimError, match="is a file"):
        english_model.save(notes)
    assert list(tmp_path.iterdir()) == [notes]

    english_model.save(tmp_path / "model")
    notes = notes.rename(tmp_path / "model" / "notes.txt")
    polysim.train(TEXTS, "bow").save(tmp_path / "model")
    assert notes.read_text() == "mine"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
@pytest.mark.parametrize("mishap", ["full disk", 1, 2, 3])
def test_a_failed_or_killed_save_leaves_the_old_model(english_folder, tmp_path, mishap):
    old = polysim.train(TEXTS, "tfidf")
    old.save(tmp_path)
    code = """
import os, resource, sys, polysim
model, renames = polysim.load(sys.argv[1]), []
def die(event, _):
    if event == "os.rename":
        renames.append(event)
        if str(len(renames)) == sys.argv[3]:
            os.kill(os.getpid(), 9)
sys.addaudithook(die)
if sys.argv[3] == "full disk":
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
model.save(sys.argv[2])
"""
    result = subprocess.run(
        [sys.executable, "-B", "-c", code, english_folder, tmp_path, str(mishap)], capture_output=True
    )
    if mishap == "full disk":
        assert b"Nothing was replaced. Check the free space" in result.stderr
    else:
        assert result.returncode == -signal.SIGKILL
    assert_array_equal(dense(polysim.load(tmp_path).encode(TEXTS)), dense(old.encode(TEXTS)))
    polysim.load(english_folder).save(tmp_path)
    assert len(saved_files(tmp_path)) == 3


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: edit_manifest(folder, format_version=99), "Upgrade polysim"),
        (lambda folder: edit_manifest(folder, arrays="../other.safetensors"), "damaged"),
        (lambda folder: edit_manifest(folder, settings={}), "damaged"),
        (lambda folder: next(folder.glob("arrays*")).write_bytes(b"\xff" * 99), "damaged"),
        (lambda folder: next(folder.glob("strings*")).write_text('{"words": [], "tokenizer_state": null}'), "damaged"),
        (lambda folder: next(folder.glob("arrays*")).write_bytes(b""), "damaged"),
        (lambda folder: next(folder.glob("arrays*")).unlink(), "damaged: it has no file arrays"),
        (lambda folder: edit_manifest(folder, format_version="1"), "damaged"),
        (lambda folder: edit_manifest(folder, kind=[]), "damaged"),
        (lambda folder: (folder / "polysim.json").write_text("[]"), "damaged"),
        (lambda folder: (folder / "polysim.json").write_text("{"), "damaged"),
        (lambda folder: (folder / "polysim.json").unlink(), "not a polysim model"),
    ],
)
def test_damaged_folders(english_model, tmp_path, damage, message):
    english_model.save(tmp_path)
    damage(tmp_path)
    with pytest.raises(PolysimError, match=message):
        polysim.load(tmp_path)


@pytest.mark.parametrize("folder", MODELS, ids=lambda path: path.name)
def test_every_format_version_opens_with_the_same_vectors(folder):
    expected = json.loads((folder / "expected.json").read_bytes())
    assert_allclose(dense(polysim.load(folder).encode(list(expected))), list(expected.values()), atol=1e-5)


@pytest.mark.parametrize("file", sorted((ROOT / "tests" / "formats").glob("[0-9]*/*/scores.json")))
def test_a_saved_scorer_gives_the_scores_that_it_gave(file):
    for a, b, metric, score in json.loads(file.read_bytes()):
        assert polysim.similarity(a, b, model=file.parent, metric=metric) == pytest.approx(score, abs=1e-4)


def test_the_current_format_has_fixtures_of_every_kind():
    folders = [folder for folder in MODELS if folder.parent.name == str(FORMAT_VERSION)]
    assert {polysim.load(folder).kind for folder in folders} == set(MODEL_CLASSES)
