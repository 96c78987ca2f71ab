import csv
import gzip
import json

import pytest

from conftest import write_rows
from polysim import PolysimWarning
from polysim.io.writers import write_records

PLAIN = ["日本語と한국어", 'say "hi", then; go', "two\nlines\rand\ta tab", "-5", "+1.5", "a;=1", "-"]
FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=1", "  =1", "＝1+1", "\r=1"]


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.tsv", "\t")])
def test_a_sheet_keeps_text_as_text(name, delimiter, tmp_path):
    with pytest.warns(PolysimWarning, match="9 cells start like a formula"):
        write_records(
            tmp_path / name, ["=name", "score"], [{"=name": text, "score": -0.5} for text in PLAIN + FORMULAS]
        )
    assert (tmp_path / name).read_bytes().startswith(b"\xef\xbb\xbf") == (name == "a.csv")
    with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file, delimiter=delimiter))
    assert rows == [
        ["'=name", "score"],
        *([text, "-0.5"] for text in PLAIN),
        *(["'" + text, "-0.5"] for text in FORMULAS),
    ]


def test_json_lines_keep_everything(tmp_path):
    records = [{"text": text} for text in [*PLAIN, *FORMULAS, "\ud83d"]]
    write_records(tmp_path / "a.jsonl.gz", ["text"], records)
    assert list(map(json.loads, gzip.decompress((tmp_path / "a.jsonl.gz").read_bytes()).splitlines())) == records


@pytest.mark.parametrize(
    ("command", "header", "rows"),
    [
        ("compare a b c", "a b score", 3),
        ("compare --pairs in.tsv", "line a b score", 2),
        ("neighbors cat -k 4", "word score", 4),
        ("evaluate sts in.tsv", "file model spearman pearson coverage rows", 1),
    ],
)
def test_every_command_with_results_writes_them(command, header, rows, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rows(tmp_path / "in.tsv", [("a cat", "猫", 5), ("a cat", "雨", 0)])
    assert cli(*command.split(), "-o", "out.tsv")[:2] == (0, "")
    written = (tmp_path / "out.tsv").read_text("utf-8").splitlines()
    assert (written[0].split("\t"), len(written) - 1) == (header.split(), rows)
    assert "End it in .csv" in cli(*command.split(), "-o", "out.xls").err
    if "in.tsv" in command:
        assert "would be lost" in cli(*command.split(), "-o", "in.tsv").err
