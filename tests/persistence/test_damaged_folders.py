"""Folders that are damaged, or were made to do harm, give a clear error or a result, and nothing else."""

import copy
import json
import os
import random
import shutil
import warnings
from contextlib import suppress

import numpy as np
import pytest

import polysim
from conftest import ROOT, lines, run_python
from polysim import PolysimError, persistence

FIXTURES = sorted((ROOT / "tests" / "formats").glob("[0-9]*/*"))
TEXTS = [lines("en")[0], lines("ja")[0], lines("ko")[0], "unseen 4711"]
ABSENT = object()
ODD_VALUES = [ABSENT, None, -1, 0, 10**12, 1e308, float("nan"), True, "x", [], [[1]], {}, {"x": 1}]
CHANGES_EACH = int(os.environ.get("POLYSIM_FUZZ", 40))


def places(value, path=()):
    """Of every setting, and of the first items of each list."""
    children = list(value) if isinstance(value, dict) else range(min(2, len(value))) if isinstance(value, list) else ()
    for key in children:
        yield (*path, key)
        yield from places(value[key], (*path, key))


def odd_arrays(array):
    yield ABSENT
    yield from (array[:-1], array[:0], array[::-1], array[..., :-1], array[..., :0], array.ravel()[:, None])
    yield from (array.astype(kind) for kind in ("f2", "f8", "i1", "i4", "u8"))
    if array.dtype.kind in "iu":
        yield from (np.full_like(array, value) for value in (np.iinfo(array.dtype).max, np.iinfo(array.dtype).min, 0))


def changes(saved):
    for part in ("settings", "strings"):
        yield from ((part, place, value) for place in places(getattr(saved, part)) for value in ODD_VALUES)
    for name, array in saved.arrays.items():
        yield from (("arrays", (name,), odd) for odd in odd_arrays(array))


def changed(saved, part, place, value):
    saved = copy.deepcopy(saved)
    parent = getattr(saved, part)
    for key in place[:-1]:
        parent = parent[key]
    if value is ABSENT:
        del parent[place[-1]]
    else:
        parent[place[-1]] = value
    return saved


def open_folder(folder, saved):
    return polysim.Index.open(folder) if saved.kind == persistence.INDEX else polysim.load(folder)


def uses(opened):
    """What this kind can do, one use at a time, so that a clear error in one hides no crash in the next."""
    yield lambda: repr(opened)
    if isinstance(opened, polysim.Index):
        yield lambda: opened.search_each(TEXTS)
        yield lambda: opened.add(["one more"], ["new"])
        yield lambda: opened.remove(list(opened)[:1])
        yield lambda: opened.search_each(TEXTS)
        return
    yield lambda: polysim.similarity_matrix(TEXTS, model=opened)
    if opened.kind == "documents":
        yield lambda: opened.nearest(TEXTS)
        yield lambda: [opened.documents.most_similar(key) for key in opened.documents.keys[:1]]
        if opened.vocabulary.vectors.size:
            yield lambda: opened.words.most_similar(opened.words.keys[0])
        return
    yield lambda: polysim.explain(*TEXTS[:2], model=opened)
    if opened.kind in ("words", "lsa", "sentences", "aligned"):
        yield lambda: [opened.words.most_similar(key) for key in opened.words.keys[:1]]


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_any_changed_value_gives_a_result_or_a_clear_error(fixture, tmp_path):
    saved, crashes, refused = persistence.load(fixture), {}, 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for use in uses(open_folder(fixture, saved)):
            use()  # nothing is refused in the folder as it is, so a refusal below comes from the change
        possible = list(changes(saved))
        for part, place, value in random.Random(0).sample(possible, min(CHANGES_EACH, len(possible))):
            persistence.save(tmp_path, changed(saved, part, place, value))
            try:
                for use in uses(open_folder(tmp_path, saved)):
                    with suppress(PolysimError):
                        use()
            except PolysimError as error:
                refused += "damaged" in str(error)
            except Exception as error:
                crashes[place] = f"{value!r:.30}: {error!r:.100}"
    assert not crashes, "\n".join(map(str, crashes.items()))
    assert refused


@pytest.mark.parametrize("row", [b"[1,2,3]", b'["a","b"]', b"7", b'["a","b",{}],["c","d",{}]', b"\xff"])
def test_a_malformed_row_of_an_index_is_damage(row, tmp_path):
    index = polysim.Index("bm25")
    index.add(["a cat"])
    index.save(tmp_path)
    saved = persistence.load(tmp_path)
    saved.arrays |= {"entries/json": np.frombuffer(row, np.uint8), "entries/offsets": np.array([0, len(row)])}
    persistence.save(tmp_path, saved)
    with pytest.raises(PolysimError, match="damaged"):
        polysim.Index.open(tmp_path).search("cat")


@pytest.mark.parametrize("state", [None, [], {"pieces": 1, "merges": []}, {"pieces": ["a"], "merges": ["a b"]}])
def test_a_tokenizer_that_cannot_take_its_state_says_so(state, tmp_path):
    saved = polysim.train(TEXTS, "bow", tokenizer="pieces").to_saved()
    persistence.save(tmp_path, changed(saved, "strings", ("tokenizer_state",), state))
    with pytest.raises(PolysimError, match="damaged"):
        polysim.load(tmp_path)


def test_a_repeated_word_never_reaches_scipy(tmp_path):
    saved = polysim.train(["a b c"], "bow").to_saved()
    persistence.save(tmp_path, changed(saved, "strings", ("words",), ["a"] * 9999 + ["b"]))
    with pytest.raises(PolysimError, match="repeats a word"):
        polysim.load(tmp_path)


@pytest.mark.parametrize("pattern", ["arrays-*", "strings-*"])
def test_one_flipped_bit_is_noticed(english_model, tmp_path, pattern):
    english_model.save(tmp_path)
    file = next(tmp_path.glob(pattern))
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)
    with pytest.raises(PolysimError, match="has changed since it was saved"):
        polysim.load(tmp_path)


@pytest.mark.parametrize("pattern", ["arrays-*", "strings-*", "polysim.json"])
def test_a_link_out_of_the_folder_is_not_followed(english_folder, tmp_path, pattern):
    folder = shutil.copytree(english_folder, tmp_path / "copy")
    file = next(folder.glob(pattern))
    file.symlink_to(file.rename(tmp_path / "outside"))
    with pytest.raises(PolysimError, match="link out of its folder"):
        polysim.load(folder)


@pytest.mark.parametrize(
    ("tokenizer", "state"),
    [
        ({"name": "hf", "options": {"name": "SECRET"}}, None),
        ({"name": "hf:SECRET"}, None),
        ({"name": "icu:stop_words=SECRET"}, None),
        ({"steps": {"stop_words": "SECRET"}}, None),
        ({"name": "mixed", "options": {"ja": "icu:stop_words=SECRET"}}, {}),
        ({"name": "mixed", "options": {"ja": "hf", "ja.name": "SECRET", "ko.stop_words": "SECRET"}}, None),
        ({"name": "mixed", "options": {"ja": 0, "ja.stop_words": "SECRET"}}, None),
        ({"name": "sudachi", "options": {"dictionary": "SECRET"}}, None),
    ],
)
def test_a_tokenizers_options_cannot_open_other_files(english_model, tmp_path, tokenizer, state):
    os.mkfifo(secret := tmp_path / "secret.txt")  # opening it would never return
    saved = english_model.to_saved()
    saved.settings["tokenizer"] |= json.loads(json.dumps(tokenizer).replace("SECRET", str(secret)))
    saved.strings["tokenizer_state"] = state
    persistence.save(tmp_path / "model", saved)
    code = """
import sys, polysim
try:
    polysim.load(sys.argv[1]).encode(["a 猫"])
except polysim.PolysimError as error:
    print(error)
"""
    said = run_python(code, tmp_path / "model", timeout=60, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert "damaged" in said or "not available" in said
