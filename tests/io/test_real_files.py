"""Files as Excel, Notepad and scrapers make them give what clean ones do."""

import csv
import datetime
import gzip
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import pytest

import polysim
from conftest import lines, translations, write_rows
from polysim import PolysimError, PolysimWarning, read_records
from polysim.io.records import read_pairs

TEXTS = [lines("en")[0], lines("ja")[0], lines("ko")[0], 'two\nlines, "quoted"', "a\ttab", "=SUM(1)"]
ROWS = [["ID", "Text"], *([f"t{number}", text] for number, text in enumerate(TEXTS))]


def workbook(path, *sheets, corner="A1"):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets:
        sheet = book.create_sheet(name)
        top, left = sheet[corner].row, sheet[corner].column
        for row, values in enumerate(rows, top):
            for column, value in enumerate(values, left):
                cell = sheet.cell(row, column, value)
                cell.data_type = "s" if isinstance(value, str) else cell.data_type
    book.save(path)
    return path


def delimited(path, rows, delimiter=",", encoding="utf-8"):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


def json_lines(path, rows):
    path.write_text("".join(json.dumps(dict(zip(rows[0], row, strict=True))) + "\n" for row in rows[1:]))
    return path


def json_array(path, rows):
    path.write_text(json.dumps([dict(zip(rows[0], row, strict=True)) for row in rows[1:]], indent=2))
    return path


def command(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "polysim", *map(str, arguments)], capture_output=True, **options)


@pytest.mark.parametrize(
    "save",
    [
        lambda folder: workbook(folder / "a.xlsx", ("Data", ROWS), ("Empty", [])),
        lambda folder: workbook(folder / "a.XLSX", ("Data", [["Report"], [], *ROWS]), corner="C4"),
        lambda folder: f"{workbook(folder / 'a.xlsx', ('Notes', [['x']]), ('表 2', ROWS))}#表 2",
        lambda folder: delimited(folder / "a.csv", [["Report", "2024"], [], *([*row, "x"] for row in ROWS)], ";"),
        lambda folder: delimited(folder / "a.csv", [["ＩＤ", "ＴＥＸＴ"], *ROWS[1:]], encoding="utf-8-sig"),
        lambda folder: delimited(folder / "a.tsv", ROWS, "\t"),
        lambda folder: delimited(folder / "unicode.txt", ROWS, "\t", "utf-16"),
        lambda folder: delimited(folder / "export", ROWS),
        lambda folder: json_lines(folder / "a.json", ROWS),
        lambda folder: json_array(folder / "a.json", ROWS),
        lambda folder: json_lines(folder / "export", ROWS),
        lambda folder: json_lines(folder / "a.jsonl", ROWS).parent,
    ],
)
@pytest.mark.filterwarnings("ignore:.*passed over as a title")
def test_every_way_of_saving_a_table(tmp_path, save):
    assert [[record.id, record.text] for record in read_records(save(tmp_path))] == ROWS[1:]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.tsv", '1\t"Hello there.\n2\tGoodbye," she said"\n', ['"Hello there.', 'Goodbye," she said"']),
        ("a.tsv", '1\tplain\n2\t"Hello.\n3"\tGoodbye now\n', ["plain", '"Hello.', "Goodbye now"]),
        ("a.tsv", '1\t"never closed\n\n2\tlast', ['"never closed', "last"]),
        ("a.csv", "Ticket,What happened\nT-1,It broke down\nT-2,It is late\n", ["It broke down", "It is late"]),
        ("a.csv", "My sentences\n\nText\nfirst one\nsecond one\n", ["first one", "second one"]),
        ("a.csv", ",Remark\n0,hello\n1,world\n", ["hello", "world"]),
        ("a.csv", "Report,2024-05-01\nid,text\n1,hello\n", ["hello"]),
        ("a.csv", "id,text,2023\na,hello,5\n", ["hello"]),
        ("a.csv", "name,url\nBlue mug,https://shop.example.com/products/blue-mug-1234\n", ["Blue mug"]),
        ("a.csv", "cat\ntext\ndog\n", ["cat", "text", "dog"]),
        ("a.txt", "\tindented\n\tagain\n", ["indented", "again"]),
        ("a.txt", "one\ttwo\nthree\tfour\n", ["one\ttwo", "three\tfour"]),
        ("notes", "Hello, world\nGood night, moon\n", ["Hello, world", "Good night, moon"]),
        ("notes", "{not json}\n", ["{not json}"]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*passed over as a title")
def test_no_row_is_swallowed_or_taken_for_a_header(tmp_path, name, content, expected):
    (tmp_path / name).write_text(content)
    assert [record.text for record in read_records(tmp_path / name)] == expected


def test_a_workbooks_values_and_rows(tmp_path):
    rows = [["id", "text", "when", "share", "done"], [], [7, "猫", datetime.date(2024, 1, 2), 0.1 + 0.2, True]]
    (record,) = read_records(workbook(tmp_path / "a.xlsx", ("Data", rows), corner="B2"))
    assert (record.id, record.text, record.line) == ("7", "猫", 4)
    assert [record.columns[name] for name in rows[0][2:]] == ["2024-01-02", "0.3", "TRUE"]
    pairs = workbook(tmp_path / "b.xlsx", ("Data", [["cat", "猫"], ["dog", "犬"]]), corner="B2")
    assert [pair[:3] for pair in read_pairs(pairs)] == [("cat", "猫", 2), ("dog", "犬", 3)]


def test_a_first_column_of_codes_gives_the_ids(tmp_path, cli):
    path = delimited(tmp_path / "a.csv", [["Ticket", "What happened"], ["T-8", TEXTS[0]], ["T-19", TEXTS[0]]])
    assert [row["id"] for row in json.loads(cli("dedupe", path, "--json").out)] == ["T-8", "T-19"]


def test_a_sheet_of_notes_is_passed_over_aloud(tmp_path):
    path = workbook(tmp_path / "a.xlsx", ("Read me", [["Exported on Monday"]]), ("Data", ROWS))
    with pytest.warns(PolysimWarning, match="Read me"):
        assert [record.text for record in read_records(path)] == TEXTS


def test_a_score_is_never_taken_for_a_text(tmp_path):
    for rows in ([["a", "b", "score"], ["", "cat", "4"]], [["b", "score"], ["cat", "4"]]):
        with pytest.raises(PolysimError, match="must have two texts"):
            list(read_pairs(delimited(tmp_path / "a.csv", rows)))


def test_late_keys_of_json_lines_are_kept(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "x"}\n' * 500 + '{"text": "y", "note": "late"}\n')
    assert list(read_records(tmp_path / "a.jsonl"))[-1].columns == {"note": "late"}


def test_workbooks_that_cannot_be_read(tmp_path):
    path = workbook(tmp_path / "a.xlsx", ("One", ROWS), ("Two", ROWS))
    for given, message in ((path, r"several sheets \(One, Two\).*a.xlsx#One"), (f"{path}#Tow", "Did you mean 'Two'")):
        with pytest.raises(PolysimError, match=message):
            list(read_records(given))
    path.write_bytes(path.read_bytes()[:-99])
    with pytest.raises(PolysimError, match="Cannot read the workbook"):
        list(read_records(path))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"id,text\n1,Hello, world\n2,Good day, all\n3,Hi", "line 2 has more cells"),
        ("a.pdf", b"%PDF-1.4\nwords", "not text, but application/pdf"),
        ("a.txt", gzip.compress(b"words"), "not text, but application/gzip"),
        ("a.jsonl", b'[{"text": "x"}, {"text": "y"}]', "one object on each line"),
        ("a.txt", "猫が好きです。\r\n".encode() * 5000 + b"\xe7\x8c\r\n", "line 5001 is not valid utf-8"),
        ("a.txt", "上가\n".encode("utf-16") + "上가\n".encode("utf-16-le") * 8 + b"\x00\xd8a\x00", "line 10 is not"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_is_not_text(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(PolysimError, match=message):
        list(read_records(tmp_path / name, encoding="utf-16" if content.startswith(b"\xff\xfe") else None))


def test_a_folder(tmp_path, cli):
    (folder := tmp_path / "texts" / "more").mkdir(parents=True)
    (folder / "b.txt").write_bytes("\n".join(lines("ja")[:9]).encode("cp932"))
    (folder.parent / "a.txt.gz").write_bytes(gzip.compress(lines("ja")[0].encode()))
    (folder / "loop").symlink_to(folder.parent)
    (folder / "blank.txt").write_text("\n", "utf-8-sig")
    for name in (".DS_Store", "~$open.xlsx", "photo.png"):
        (folder / name).write_bytes(b"\x89\x00")
    with pytest.warns(PolysimWarning, match="1 files, such as .*photo.png"):
        records = list(read_records(folder.parent))
    assert [record.id for record in records[:2]] == [f"{folder.parent / 'a.txt.gz'}:1", f"{folder / 'b.txt'}:1"]
    assert cli("dedupe", folder.parent, "-o", tmp_path / "clean.txt").code == 0
    assert (tmp_path / "clean.txt").read_text("utf-8").splitlines() == lines("ja")[:9]
    assert "would be lost" in cli("dedupe", folder.parent, "-o", folder / "b.txt").err
    assert cli("train", folder.parent, "--method", "bow", "-o", tmp_path / "model").code == 0
    assert "has no .txt" in cli("dedupe", tmp_path / "model").err


def test_files_of_a_folder_that_share_ids(tmp_path, cli):
    for name in "ab":
        delimited(tmp_path / f"{name}.csv", ROWS[:2])
    listed = json.loads(cli("dedupe", tmp_path, "--json").out)
    assert [row["id"] for row in listed] == [f"{tmp_path / name}.csv:t0" for name in "ab"]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.jsonl"])
def test_standard_input(tmp_path, name, cli):
    rows = [["en", "ja"], *translations("en", "ja")[:20]]
    file = tmp_path / name
    json_lines(file, rows) if name == "a.jsonl" else delimited(file, rows, "," if name == "a.csv" else "\t", "cp932")
    piped = command("compare", "--pairs", "-", "-m", "tfidf", input=file.read_bytes())
    assert piped.stdout.decode() == cli("compare", "--pairs", file, "-m", "tfidf").out != ""


def test_several_columns_of_a_pipe(tmp_path):
    command("train", "-", "--columns", "en,ja", "--method", "bow", "-o", tmp_path, input="en,ja\ncat,猫\n".encode())
    assert list(polysim.load(tmp_path).vocabulary_) == ["cat", "猫"]


def test_cleaning_changes_no_value_and_adds_no_header(tmp_path, cli):
    (folder := tmp_path / "shards").mkdir()
    rows = ['{"id": 1, "text": "cat", "tags": ["a"]}', '{"id": 2, "text": "rain", "x": null}']
    for number, row in enumerate(rows):
        (folder / f"{number}.jsonl").write_text(row)
    assert cli("dedupe", folder, "-o", tmp_path / "clean.jsonl.gz").code == 0
    assert gzip.decompress(packed := (tmp_path / "clean.jsonl.gz").read_bytes()).decode().splitlines() == rows
    assert b"partial" not in packed
    assert cli("dedupe", delimited(tmp_path / "a.csv", ROWS[1::5]), "-o", tmp_path / "a.xlsx").code == 0
    assert list(map(list, openpyxl.load_workbook(tmp_path / "a.xlsx").active.values)) == ROWS[1::5]


def test_rows_without_ids_cannot_be_replaced(tmp_path, cli):
    file = write_rows(tmp_path / "a.txt", [["cat"], ["rain"]])
    assert cli("index", file, "-m", "bm25", "-o", tmp_path / "index").code == 0
    assert "has no ids" in cli("index", file, "--replace", "-o", tmp_path / "index").err


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_output_to_a_full_disk():
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([sys.executable, "-m", "polysim", "tokenize", "a"], stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr.count(b"\n")) == (1, 1)


def test_tokenizing_a_file(tmp_path, cli):
    printed = cli("tokenize", "--file", delimited(tmp_path / "a.csv", ROWS), "-t", "icu").out
    assert printed.splitlines() == [" ".join(polysim.tokenize(text, "icu")) for text in TEXTS]


def test_a_bad_byte_on_standard_input_has_a_line():
    result = command("dedupe", "-", "--encoding", "utf-8", input=b"one\ntwo\n\xff\n")
    assert b"<stdin>, line 3 is not valid utf-8" in result.stderr


def test_a_cleaned_workbook_keeps_its_values_and_runs_no_formula(tmp_path, cli):
    markup = "<r><t>x</t></r>"
    rows = [["Tickets"], ["id", "text", "when"], [1, "=1+1", datetime.datetime(2024, 1, 2, 3, 4)]]
    rows += [[2, TEXTS[1]], [3, TEXTS[1]], [4, markup, 0.5]]
    source = workbook(tmp_path / "a.xlsx", ("問い合わせ", rows))
    assert cli("dedupe", source, "-o", tmp_path / "b.xlsx", "--report", tmp_path / "r.xlsx").code == 0
    sheet = openpyxl.load_workbook(tmp_path / "b.xlsx")["問い合わせ"]
    assert [[value for value in row if value is not None] for row in sheet.values] == rows[:4] + rows[5:]
    assert sheet["B3"].data_type == "s"
    assert [row[1:3] for row in openpyxl.load_workbook(tmp_path / "r.xlsx").active.values][1:] == [
        ("2", "keep"),
        ("3", "drop"),
    ]
    assert "would be lost" in cli("dedupe", f"{source}#問い合わせ", "-o", source).err
    long = write_rows(tmp_path / "long.txt", [["word " * 7000]])
    assert "characters of a cell" in cli("dedupe", long, "-o", tmp_path / "c.xlsx").err
    assert not (tmp_path / "c.xlsx").exists()


def test_every_command_reads_a_workbook(tmp_path, cli, english_folder):
    pairs = workbook(tmp_path / "pairs.xlsx", ("Data", translations("en", "ja")[:30]))
    texts = workbook(tmp_path / "texts.xlsx", ("Data", ROWS))
    words = workbook(tmp_path / "words.xlsx", ("Data", [["cat", "dog", "rain", "snow"]]))
    for arguments in (
        ["compare", "--pairs", pairs],
        ["evaluate", "translation", pairs],
        ["evaluate", "analogies", words, "-m", english_folder],
        ["evaluate", "retrieval", texts, texts],
        ["retrofit", words, "-m", english_folder, "-o", tmp_path / "retrofitted"],
        ["train", pairs, "--method", "pairs", "--epochs", 1, "-o", tmp_path / "pairs"],
        ["train", texts, "--cache", tmp_path / "cache", "-o", tmp_path / "words"],
        ["index", texts, "-o", tmp_path / "index"],
        ["search", tmp_path / "index", "--queries", texts],
        ["match", texts, texts],
        ["plot", texts, "--method", "pca", "-o", tmp_path / "map.html"],
    ):
        result = cli(*arguments)
        assert result.code == 0, result.err


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(
    ("encoding", "shown"), [("cp932", "猫 \\ubb3c"), ("cp949", "猫 물"), ("ascii", "\\u732b \\ubb3c")]
)
def test_a_console_that_is_not_utf8(encoding, shown):
    ours, theirs = os.openpty()
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    subprocess.run([sys.executable, "-m", "polysim", "tokenize", "猫 물"], stdout=theirs, env=environment, check=True)
    assert os.read(ours, 99).decode(encoding).strip() == shown
    assert command("tokenize", "猫 물", env=environment).stdout.decode().strip() == "猫 물"


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(PolysimError, match="over 16,384 columns"):
        list(read_records(write_rows(tmp_path / "wide.tsv", [["x"] * 20_000])))
    far = openpyxl.Workbook()
    far.active["A1"] = far.active["XFD1048576"] = "x"
    far.save(tmp_path / "far.xlsx")
    with pytest.raises(PolysimError, match="stray cells"):
        list(read_records(tmp_path / "far.xlsx"))
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "x")
        archive.filelist[0].file_size = 3 * 10**9
    with pytest.raises(PolysimError, match=r"unpacks to 3\.0 GB"):
        list(read_records(tmp_path / "big.xlsx"))
    with pytest.raises(PolysimError, match=r"GB of memory\. Use an Index"):
        polysim.similarity_matrix(["x"] * 3_000_000)
    monkeypatch.setattr("polysim._utils.memory._total_memory", lambda: 10**9)
    for method in ("skipgram", "pairs", "lsa"):
        with pytest.raises(PolysimError, match=r"GB of memory\. Lower vector_size"):
            pairs = [(f"a{number} b", f"c{number} d") for number in range(9999)]
            polysim.train(pairs if method == "pairs" else map(" ".join, pairs), method, vector_size=65_536)
    monkeypatch.setattr("polysim.io.decoding.LONGEST_LINE", 99)
    with pytest.raises(PolysimError, match="line 2 has over 99 characters"):
        list(read_records(write_rows(tmp_path / "long.txt", [["x"], ["x" * 100]])))
