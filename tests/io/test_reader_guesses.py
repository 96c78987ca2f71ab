"""The reader loses no row, and says so in one line whenever it has to guess."""

import datetime
import json
import warnings

import openpyxl
import pandas as pd
import pytest
import xlwt

from conftest import lines, write_rows
from polysim import PolysimError, PolysimWarning, read_records
from polysim.io.read_options import AUTOMATIC
from polysim.io.relations import read_relations

SENTENCES = lines("en")[:6]


def read(path, **options):
    """The texts of a file, and the notices that reading it gave."""
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always")
        texts = [record.text for record in read_records(path, **options)]
    return texts, [str(notice.message) for notice in notices]


def saved(path, content, encoding="utf-8"):
    path.write_bytes(content.encode(encoding))
    return path


@pytest.mark.parametrize("unpriced", [2, 5, 18])
def test_rows_with_gaps_are_not_a_title(tmp_path, unpriced):
    names = [f"Tea blend {letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    prices = [""] * unpriced + ["ask us"] + ["4.5"] * (25 - unpriced)
    path = saved(tmp_path / "a.csv", "".join(f"{name},{price}\n" for name, price in zip(names, prices, strict=True)))
    assert read(path, column=1)[0] == names


@pytest.mark.parametrize(
    "header",
    [
        "text,writer,state",
        "Item,Comments",
        "お名前,ご意見",
        "고객명,문의 내용",
        "customerName,review_body",
        "Shop,Moan",
    ],
)
def test_usual_headers_are_found_quietly(tmp_path, header):
    width = header.count(",") + 1
    rows = [[*["Kim"] * (width - 1), text] for text in SENTENCES]
    path = saved(tmp_path / "a.csv", header + "\n" + "".join(",".join(f'"{c}"' for c in row) + "\n" for row in rows))
    assert read(path, column=width) == (SENTENCES, [])


@pytest.mark.parametrize(
    ("content", "is_header"),
    [
        ("Widget,Mass\nbolt,4\nnut,2\n", True),
        ("Milk,sold out\nbolt,4\nnut,2\n", True),
        ("Kunde,Stadt\nbolt,Bonn\nnut,Kiel\n", False),
        ("Title,2031\nbolt,4\nnut,2\n", False),
    ],
)
def test_a_doubtful_header_is_announced_and_can_be_settled(tmp_path, content, is_header):
    path, first = saved(tmp_path / "a.csv", content), content.partition(",")[0]
    texts, (notice,) = read(path, column=1)
    assert texts == ([] if is_header else [first]) + ["bolt", "nut"]
    assert first in notice
    assert "--header or --no-header" in notice
    assert read(path, column=1, header=True) == (["bolt", "nut"], [])
    assert read(path, column=1, header=False) == ([first, "bolt", "nut"], [])


def test_a_title_is_announced_and_can_be_settled(tmp_path, cli):
    path = saved(tmp_path / "a.csv", "Tickets of May\nMade on Monday\n\nid,text\n1,late\n2,broken\n")
    texts, (notice,) = read(path)
    assert texts == ["late", "broken"]
    assert all(part in notice for part in ("line 4", "2 rows above", "--header-line 4"))
    assert cli("tokenize", "--file", path, "--header-line", 4) == (0, "late\nbroken\n", "")
    assert "starts on line 3" in cli("tokenize", "--file", path, "--header-line", 3).err
    with pytest.raises(PolysimError, match="counted from 1"):
        read(path, header=0)


def test_the_numbers_that_pandas_gives_unnamed_columns_are_pointed_out(tmp_path):
    _, (notice,) = read(saved(tmp_path / "a.csv", "0,1\nbolt,4\nnut,2\n"), column=1)
    assert "--header" in notice


def test_a_row_of_units_is_pointed_out(tmp_path):
    texts, (notice,) = read(saved(tmp_path / "a.csv", "text,mass\n,kg\nrice,5\nsalt,1\n"))
    assert texts == ["", "rice", "salt"]
    assert "line 2 ('kg') looks like units" in notice


@pytest.mark.parametrize(
    "command",
    [
        "dedupe FILE",
        "match FILE FILE",
        "index FILE -m bm25 -o out",
        "plot FILE --method pca -o out.html",
        "tokenize --file FILE",
        "train FILE --method bow -o out",
        "compare --pairs FILE",
        "evaluate translation FILE",
    ],
)
def test_every_command_takes_the_header_options(tmp_path, monkeypatch, cli, command):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "a.csv", "Kunde,Stadt\n" + "".join(f'"{text}",Bonn\n' for text in ["Hans", *SENTENCES]))
    arguments = command.replace("FILE", "a.csv").split()
    assert "--no-header" in cli(*arguments).err
    for option in ("--header", "--no-header"):
        result = cli(*arguments, option)
        assert (result.code, "header" in result.err) == (0, False)


def test_the_chosen_column_is_named_if_another_could_serve(tmp_path):
    rows = [["question", "answer"], *([f"Why {word}?", text] for word, text in zip("abcdef", SENTENCES, strict=True))]
    texts, (notice,) = read(write_rows(tmp_path / "a.tsv", rows))
    assert texts == SENTENCES
    assert "column answer, not question. Settle it with --column" in notice
    rows = [[f"T-{number}", "open" if number % 2 else "closed", text] for number, text in enumerate(SENTENCES)]
    assert read(write_rows(tmp_path / "b.tsv", rows)) == (SENTENCES, [])


@pytest.mark.parametrize(("language", "encoding"), [("ja", "cp932"), ("ja", "euc-jp"), ("ko", "cp949")])
@pytest.mark.parametrize("english_lines", [200, 20_000])
def test_a_few_lines_among_much_english(tmp_path, language, encoding, english_lines):
    texts = ["Only plain words are here."] * english_lines + lines(language)[:3]
    assert read(saved(tmp_path / "a.txt", "\n".join(texts), encoding)) == (texts, [])


def test_iso_2022_after_plain_text(tmp_path):
    texts = ["Only plain words are here."] * 20_000 + lines("ja")[:2]
    assert read(saved(tmp_path / "a.txt", "\n".join(texts), "iso2022-jp")) == (texts, [])
    with pytest.raises(PolysimError, match=r"line 3 .*--encoding iso2022-jp"):
        read(saved(tmp_path / "b.txt", ("plain " * 750_000 + "\n") * 2 + texts[-1], "iso2022-jp"))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("ｽｽﾞｷ ﾊﾅｺ\nｶ)ｱｵｿﾞﾗｼｮｳｼﾞ\n", "cp932"), ("Сегодня идёт дождь\n", "cp1251"), ("他们明天坐火车去上海\n", "gbk")],
)
def test_an_encoding_that_cannot_be_told_is_never_garbled(tmp_path, text, encoding):
    path = saved(tmp_path / "a.txt", text * 15, encoding)
    with pytest.raises(PolysimError, match="--encoding"):
        read(path)
    assert read(path, encoding=encoding) == ((text * 15).splitlines(), [])


def test_stray_quotes_merge_no_rows_in_silence(tmp_path):
    rows = ['"Good morning', "second", "third", 'A pipe of 3"']
    texts, (notice,) = read(saved(tmp_path / "a.tsv", "\n".join(rows)))
    assert texts == rows
    assert "lines 1 to 4" in notice
    _, (notice,) = read(saved(tmp_path / "a.csv", "id,text\n" + "".join(f"{n},{row}\n" for n, row in enumerate(rows))))
    assert "lines 2 to 5 look like rows" in notice
    assert read(saved(tmp_path / "b.csv", 'id,text\n1,"Dear Sir,\nhello, you\nbye"\n'))[1] == []


@pytest.mark.parametrize("gap", [0, 1, 300])
def test_json_rows_without_the_text(tmp_path, gap):
    rows = [{"id": 1, "text": "cat"}] * 400
    rows.insert(gap, {"id": 2, "txt": "dog"})
    texts, (notice,) = read(saved(tmp_path / "a.jsonl", "\n".join(map(json.dumps, rows))))
    assert (len(texts), type(texts[gap])) == (401, str)
    assert f"line {gap + 1}: there is no 'text'" in notice
    assert read(saved(tmp_path / "b.jsonl", '{"id": 1, "text": null}\n{"id": 2, "text": ""}')) == (["", ""], [])


def test_nested_json_is_never_a_text(tmp_path):
    path = saved(tmp_path / "a.jsonl", '{"q": "cat", "meta": {"from": "a long way away"}}\n')
    assert read(path) == (["cat"], [])
    with pytest.raises(PolysimError, match="line 1: meta is a JSON object"):
        read(path, column="meta")


@pytest.mark.parametrize("indent", [None, 2])
def test_what_pandas_writes_as_json(tmp_path, indent):
    frame, path = pd.DataFrame({"id": range(6), "text": SENTENCES}), tmp_path / "a.json"
    for data, orient in [(frame, way) for way in ("columns", "index", "split", "table")] + [(frame.text, "index")]:
        data.to_json(path, orient=orient, indent=indent)
        with pytest.raises(PolysimError, match='orient="records"'):
            read(path)
    frame.to_json(path, orient="records", indent=indent)
    assert read(path) == (SENTENCES, [])


@pytest.mark.parametrize(
    ("suffix", "content", "name"),
    [
        (".srt", "1\n00:00:01,000 --> 00:00:02,000\nHello\n", "SubRip"),
        (".vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\nHello\n", "WebVTT"),
        (".tmx", '<?xml version="1.0"?>\n<tmx><seg>Hello</seg></tmx>\n', "TMX|XML"),
        (".HTML", "<!DOCTYPE html>\n<p>Hello</p>\n", "HTML"),
    ],
)
def test_markup_is_refused_by_name(tmp_path, suffix, content, name):
    for file in (f"a{suffix}", "no-suffix"):
        with pytest.raises(PolysimError, match=name):
            read(saved(tmp_path / file, content))
    assert read(saved(tmp_path / "a.txt", content))[0] == list(filter(None, content.splitlines()))


def test_a_formula_without_a_result(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    for row in [["id", "text"], [1, "cat"], [2, "=UPPER(B2)"]]:
        (book["Data"] if "Data" in book else book.create_sheet("Data")).append(row)
    book.save(tmp_path / "a.xlsx")
    with pytest.warns(PolysimWarning, match="cell B3: a formula has no stored result"):
        list(read_records(f"{tmp_path}/a.xlsx#Data"))
    assert read(f"{tmp_path}/a.xlsx#Sheet", header=False) == (["Notes"], [])


def test_older_and_open_workbooks(tmp_path):
    texts = [lines(language)[0] for language in ("en", "ja", "ko")]
    pd.DataFrame({"text": texts}).to_excel(tmp_path / "a.ods", sheet_name="Data", index=False)
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for row, text in enumerate(["text", *texts]):
        sheet.write(row, 0, text)
    book.save(tmp_path / "a.xls")
    for name in ("a.ods", "a.xls", "a.ods#Data", "a.xls#Data"):
        assert read(tmp_path / name) == (texts, [])


@pytest.mark.parametrize(("start", "end"), [("", "\r\n"), ("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize(("suffix", "delimiter"), [(".csv", ","), (".tsv", "\t")])
def test_kept_rows_are_copied_byte_for_byte(tmp_path, cli, start, end, suffix, delimiter):
    rows = ["id|text|note", "1|a cat|+44-20-5555-0100", "2|a cat|x", '3| the rain |"@home\r\nlater"', "4|a tree|  =1 "]
    rows = [row.replace("|", delimiter) + end for row in rows]
    source = saved(tmp_path / f"a{suffix}", start + "".join(rows))
    assert cli("dedupe", source, "-o", tmp_path / f"b{suffix}", "-q").err == ""
    assert (tmp_path / f"b{suffix}").read_bytes().decode() == start + "".join(rows[:2] + rows[3:])


def test_other_columns_keep_their_types(tmp_path, cli):
    values = {"count": 5, "sold": True, "gap": None, "north": 35.68123621, "tags": ["a"], "serial": 2**60 + 1}
    left = saved(tmp_path / "a.jsonl", json.dumps({"text": "green tea", **values}))
    book = openpyxl.Workbook()
    for row in [["text", "when", "stock"], ["green tea", datetime.datetime(2024, 1, 2, 3, 4), 7]]:
        book.active.append(row)
    book.save(right := tmp_path / "b.xlsx")
    for name in ("out.jsonl", "out.xlsx", "out.csv"):
        assert cli("match", left, right, "-o", tmp_path / name).code == 0

    joined = json.loads((tmp_path / "out.jsonl").read_text("utf-8"))
    assert {name: joined[f"a_{name}"] for name in values} == values
    assert (joined["b_when"], joined["b_stock"]) == ("2024-01-02 03:04:00", 7)
    cells = dict(zip(*openpyxl.load_workbook(tmp_path / "out.xlsx").active.values, strict=True))
    assert [cells[f"a_{name}"] for name in values] == [5, True, None, 35.68123621, '["a"]', str(2**60 + 1)]
    assert cells["b_when"] == datetime.datetime(2024, 1, 2, 3, 4)
    assert "35.68123621" in (tmp_path / "out.csv").read_text("utf-8")

    assert cli("index", right, "-m", "bm25", "-o", tmp_path / "index").code == 0
    (hit,) = json.loads(cli("search", tmp_path / "index", "tea", "--json").out)
    assert hit["columns"] == {"when": "2024-01-02 03:04:00", "stock": 7}
    assert cli("dedupe", right, "-o", tmp_path / "clean.jsonl").code == 0
    assert json.loads((tmp_path / "clean.jsonl").read_text("utf-8"))["stock"] == 7


@pytest.mark.parametrize(
    ("header", "time"),
    [
        ("Timestamp,How was your stay at our hotel this time?", "3/{}/2024 10:22:11"),
        ("タイムスタンプ,ご感想をお聞かせください。", "2024/03/0{} 10:22:11 午前"),
        ("타임스탬프,개선할 점을 알려주세요.", "2024. 3. {} 오전 10:22:11"),
        ("Issue key,Custom field (What the reporter saw)", "APP-{}"),
    ],
)
def test_a_header_may_have_long_names(tmp_path, header, time):
    rows = [f'{time.format(day)},"{text}"' for day, text in enumerate(SENTENCES, 1)]
    assert read(saved(tmp_path / "a.csv", "\n".join([header, *rows])), column=2) == (SENTENCES, [])


@pytest.mark.parametrize(
    ("rows", "is_header", "is_announced"),
    [
        ("name,名前 dog,犬 cat,猫", False, True),
        ("住所,주소 犬,개 猫,고양이", False, True),
        ("Order,注文 Saved.,保存しました。 Sent.,送りました。 Done.,終わりました。", False, True),
        ("English,日本語 dog,犬 cat,猫", True, False),
        ("code,名前 A1,犬 B7,猫", True, False),
        ("order apple river", True, True),
        ("회사 학교 병원", True, True),
        ("company Sony Canon", True, False),
        ("会社名 松屋 丸井", True, False),
        ("text apple river", True, False),
        ("質問,返品できますか 苦情,箱が潰れていた。 質問,送料はいくらですか。 要望,色を増やして。", False, False),
        ("Speaker,Why? Ann,Late. Bo,Broken.", False, True),
    ],
)
def test_a_first_row_of_everyday_words_is_never_lost_in_silence(tmp_path, rows, is_header, is_announced):
    texts, notices = read(saved(tmp_path / "a.csv", rows.replace(" ", "\n")), column=1)
    assert texts == [row.partition(",")[0] for row in rows.split()[is_header:]]
    assert ["--no-header" in notice for notice in notices] == [True] * is_announced


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,text,title\n1,,A cat\n2,,A dog\n", "column text, not title"),
        ("a.jsonl", '{"lang": "en", "data": {"text": "A cat"}}\n' * 2, "column lang, not data"),
    ],
)
def test_a_column_without_texts_is_never_chosen_in_silence(tmp_path, name, content, message):
    (notice,) = read(saved(tmp_path / name, content))[1]
    assert message in notice


def test_xml_is_refused_whatever_its_suffix(tmp_path):
    with pytest.raises(PolysimError, match="is XML"):
        read(saved(tmp_path / "a.dfxp", '<?xml version="1.0"?>\n<tt><p>Hello</p></tt>\n'))


def test_a_cleaned_folder_of_csv_gets_no_apostrophes(tmp_path, cli):
    (folder := tmp_path / "months").mkdir()
    saved(folder / "a.csv", "id,text,phone\n1,a cat,+82-2-555-0100\n")
    saved(folder / "b.csv", "id,text,phone\n2,the rain,@desk\n")
    assert cli("dedupe", folder, "-m", "bow", "-o", tmp_path / "clean.csv", "-q").err == ""
    assert [row.columns["phone"] for row in read_records(tmp_path / "clean.csv")] == ["+82-2-555-0100", "@desk"]


@pytest.mark.parametrize("header", ["id,word,synonyms,antonyms", "ID,単語,類義語,対義語", "id,단어,유의어,반의어"])
def test_a_column_of_antonyms_holds_opposites(tmp_path, header):
    path = saved(tmp_path / "a.csv", f"{header}\n1,hot,warm,cold\n2,up,,down\n")
    expected = [("hot", "warm", True), ("hot", "cold", False), ("up", "down", False)]
    assert list(read_relations(path, AUTOMATIC, ["en"])) == expected
