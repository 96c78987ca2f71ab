import bz2
import gzip
import lzma

import pytest

from conftest import lines
from polysim import PolysimError, PolysimWarning, Record, read_records
from polysim.io.records import read_pairs


def texts(path, **options):
    return [record.text for record in read_records(path, **options)]


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".XZ", lzma)])
def test_compressed_files(tmp_path, suffix, module):
    path, data = tmp_path / f"a.txt{suffix}", module.compress("\n".join(lines("ko")).encode())
    path.write_bytes(data)
    assert texts(path) == lines("ko")
    path.write_bytes(data[:-20])
    with pytest.raises(PolysimError, match="Cannot read"):
        texts(path)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("language", "encoding"),
    [("ja", "utf-8-sig"), ("ja", "cp932"), ("ja", "euc-jp"), ("ko", "cp949"), ("ko", "utf-16"), ("en", "utf-16")],
)
def test_encodings_and_line_ends(tmp_path, language, encoding, newline):
    (tmp_path / "a.txt").write_bytes(newline.join(lines(language)[:5]).encode(encoding))
    assert texts(tmp_path / "a.txt") == lines(language)[:5]


def test_late_text_is_decoded_strictly(tmp_path):
    path, start = tmp_path / "a.txt", (b"plain words " * 20 + b"\n") * 50_000
    path.write_bytes(start + "猫\n".encode())
    assert texts(path)[-1] == "猫"
    path.write_bytes(start + "猫\n".encode("cp932"))
    with pytest.raises(PolysimError, match=r"line 50001 is not valid utf-8.*--encoding"):
        texts(path)
    assert texts(path, encoding="cp932")[-1] == "猫"


def test_records_point_into_the_file(tmp_path):
    (tmp_path / "a.txt").write_text("one\n\n \ntwo\x85more\u2028still\n", encoding="utf-8")
    assert list(read_records(tmp_path / "a.txt")) == [
        Record("1", "one", {}, 1),
        Record("4", "two\x85more\u2028still", {}, 4),
    ]
    (tmp_path / "a.csv").write_text('ID,Text,team\n7,"two\nlines, too",x\n,,\n9,last,y\n')
    assert list(read_records(tmp_path / "a.csv")) == [
        Record("7", "two\nlines, too", {"team": "x"}, 2),
        Record("9", "last", {"team": "y"}, 5),
    ]
    assert texts(tmp_path / "a.csv", column="TEAM") == texts(tmp_path / "a.csv", column=3) == ["x", "y"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", '"Hi, you\tthere\t1.5\nup\tdown\t2\n'),
        ("a.txt", 'first\tsecond\trating\n"Hi, you\tthere\t1,5\n\t\t\nup\tdown\t2\t\n'),
        ("a.tsv", '"""Hi, you"\tthere\t1.5\nup\tdown\t2\n'),
        ("a.csv", 'My scores;;\n\nSentence1;Sentence2;Score\n"""Hi, you";there;1,5\nup;down;2\n'),
        ("a.csv", 'id,score,a,b\n1,1.5,"""Hi, you",there\n2,2,up,down\n'),
        ("a.jsonl", '{"a": "\\"Hi, you", "b": "there", "score": 1.5}\n\n{"score": 2, "b": "down", "a": "up"}\n'),
    ],
)
@pytest.mark.filterwarnings("ignore:.*passed over as a title")
def test_scored_pairs_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    pairs = [(pair.a, pair.b, pair.score) for pair in read_pairs(tmp_path / name, scored=True)]
    assert pairs == [('"Hi, you', "there", 1.5), ("up", "down", 2)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", "\n", "no rows"),
        ("a.tsv", "just words\n", "must have two texts and a score"),
        ("a.tsv", "x\ty\t1\nx\ty\t2\nx\ty\thigh\n", "line 3: the score 'high'"),
        ("a.tsv", "x\ty\tNaN\nx\ty\t2\nx\ty\t3\n", "line 1: the score 'NaN'"),
        ("a.csv", "text,score\nx,1\n", "must have two texts and a score"),
        ("a.tsv", "x\ty\t1\t2\n", "--columns"),
        ("a.csv", 'x,y,1\n"x,y,2\nx,y,3\n', "line 2 is not valid CSV"),
        ("a.tsv", "text\n\tbeside it\n", "must have two texts"),
        ("a.jsonl", "{}\n{", "line 2 is not JSON"),
    ],
)
def test_files_that_cannot_be_read(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(PolysimError, match=message):
        list(read_pairs(tmp_path / name, scored=True))


def test_two_columns_of_text_need_a_choice(tmp_path):
    (tmp_path / "a.tsv").write_text("one text\tanother one\n")
    with pytest.raises(PolysimError, match="--column"):
        texts(tmp_path / "a.tsv")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.jsonl", '{"genre": "news", "sentence1": "x", "sentence2": "y"}', [("x", "y")]),
        ("a.csv", "lang,source,target\nen,x,y\n", [("x", "y")]),
        ("a.tsv", "q1\tx\ty\n", "--columns"),
        ("a.csv", "I like cats,I love cats\nHello, world,Hi there\n", "line 2 has more cells"),
    ],
)
def test_pairs_are_never_taken_from_the_wrong_cells(tmp_path, name, content, expected):
    (tmp_path / name).write_text(content)
    if isinstance(expected, str):
        with pytest.raises(PolysimError, match=expected):
            list(read_pairs(tmp_path / name))
    else:
        assert [pair[:2] for pair in read_pairs(tmp_path / name)] == expected


def test_a_western_guess_is_announced(tmp_path):
    (tmp_path / "a.txt").write_bytes("It’s a naïve café\n".encode("cp1252"))
    with pytest.warns(PolysimWarning, match="--encoding"):
        assert texts(tmp_path / "a.txt") == ["It’s a naïve café"]
