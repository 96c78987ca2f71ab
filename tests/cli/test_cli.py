import json
import os
import re
import signal
import subprocess
import sys

import pytest
from wcwidth import wcswidth

import polysim
from conftest import CORPORA, run_python, write_rows


def test_train_then_use(cli, tmp_path):
    model = tmp_path / "model"
    trained = cli("train", CORPORA / "ja.txt", "-o", model, "--epochs", 20, "--vector-size", 30)
    assert (trained.code, trained.out) == (0, "")
    assert len(re.findall(r"epoch \d+/20  loss \d\.\d+  \S+ words/s  \S+ left", trained.err)) == 20

    words = polysim.load(model).words
    listed = json.loads(cli("neighbors", "猫", "雨", "--minus", "犬", "-m", model, "-k", 3, "--json").out)
    assert [(row["word"], row["score"]) for row in listed] == words.most_similar(["猫", "雨"], "犬", 3)
    assert len(set(map(wcswidth, cli("neighbors", "猫", "-m", model).out.splitlines()))) == 1
    assert cli("tokenize", "猫が好き", "-m", model).out == "猫 が 好き\n"
    assert cli("export", "-m", model, "-o", tmp_path / "v", "--format", "word2vec-binary").code == 0
    assert (tmp_path / "v").read_bytes().startswith(b"%d 30\n" % len(words))

    rows = json.loads(cli("evaluate", "sts", CORPORA / "scored.ja.tsv", "-m", model, "-m", "tfidf", "--json").out)
    assert [row["model"] for row in rows] == [str(model), "tfidf"]
    assert all(row["spearman"] > 0.4 and row["coverage"] > 0.8 for row in rows)


def test_compare(cli, tmp_path):
    printed = json.loads(cli("compare", "a b", "a c", "-m", "bow", "--json").out)
    assert printed == {"texts": ["a b", "a c"], "scores": [[1, 0.5], [0.5, 1]]}
    assert "1.414" in cli("compare", "a b", "a c", "-m", "bow", "--metric", "euclidean").out

    file = write_rows(tmp_path / "a.tsv", [("a b", "a c"), ("猫", "猫"), ("cat", "")])
    result = cli("compare", "--pairs", file, "-m", "bow", "--json")
    assert list(map(json.loads, result.out.splitlines())) == [
        {"a": "a b", "b": "a c", "score": 0.5},
        {"a": "猫", "b": "猫", "score": 1},
        {"a": "cat", "b": "", "score": 0},
    ]
    assert "no tokens" in result.err
    assert cli("compare", "--pairs", file, "-m", "tfidf").out.splitlines()[1] == "1.000\t猫\t猫"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train missing.txt -o out", "no file missing.txt"),
        ("train empty.txt -o out", "empty.txt is empty"),
        ("convert . -o out", "is a folder"),
        ("train text.txt -o .", "not a polysim model"),
        ("train text.txt -o out --epochs 0", "epochs must be"),
        ("train text.txt -o out --alpha nan", "alpha must be"),
        ("train text.txt -o out --window many", "invalid int value"),
        ("train text.txt -o out --method pairs", "a pair is two texts"),
        ("train text.txt -o out --encoding klingon", "Unknown encoding"),
        ("train text.txt -o out -t mecab", "Choose from: hf, icu"),
        ("train text.txt", "required: -o"),
        (f"train {'x' * 300} -o out", "no file xxx"),
        (f"train text.txt -o {'x' * 300}", "too long"),
        ("compare one", "two or more texts"),
        ("compare a b -m text.txt", "not a file of word vectors"),
        ("neighbors libary -m MODEL", "Did you mean 'library'"),
        ("export -m MODEL -o no/such/folder", "There is no folder"),
        ("export -m MODEL -o out --format glove2", "Unknown format"),
        ("evaluate analogies text.txt -m MODEL", "line 1"),
        ("evaluate nli text.txt -m MODEL", "Unknown task"),
        ("compar a b", "Did you mean 'compare'"),
    ],
)
def test_a_mistake_gives_one_message(cli, english_folder, tmp_path, monkeypatch, command, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.txt").touch()
    (tmp_path / "text.txt").write_text("a few words\n")
    result = cli(*[english_folder if word == "MODEL" else word for word in command.split()])
    assert result.code != 0
    assert (result.out, result.err.count("\n")) == ("", 1)
    assert message in result.err
    assert not (tmp_path / "out").exists()


def test_only_training_loads_torch_and_numba(english_folder):
    code = """
import contextlib, sys, polysim
from polysim.cli.main import main
for name in polysim.__all__:
    getattr(polysim, name)
for arguments in (["--help"], ["train", "--help"], ["tokenizers"], ["compare", "cat", "猫", "--explain"],
                  ["neighbors", "cat", "-m", sys.argv[1]]):
    with contextlib.suppress(SystemExit):
        main(arguments)
print({"torch", "numba"} & set(sys.modules))
"""
    assert run_python(code, english_folder).splitlines()[-1] == "set()"


def test_output_is_utf8_whatever_the_locale():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    command = [sys.executable, "-m", "polysim", "tokenize", "물"]
    assert subprocess.check_output(command, env=environment).decode().strip() == "물"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_training(tmp_path):
    command = [
        sys.executable,
        "-m",
        "polysim",
        "train",
        CORPORA / "en.txt",
        "-o",
        tmp_path / "m",
        "--epochs",
        "9999999",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("epoch 1/"))
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().endswith("run the same with --resume.\npolysim: Interrupted.\n")
    assert process.returncode == 130
    assert not (tmp_path / "m" / "polysim.json").exists()
