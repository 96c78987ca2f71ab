"""Derives the Japanese tables of the folding rules from dictionaries and text: `python recipes/spellings.py DATA`.

It rewrites polysim/builtin/spellings.json, on which the tokens of every model with `fold_spellings` depend.
"""

import json
import lzma
import re
import sys
from collections import Counter, defaultdict
from itertools import combinations, islice
from pathlib import Path

from polysim import get_tokenizer
from polysim._utils.unicode import normalize
from polysim.tokenization import folding

KANJI = re.compile("[一-鿿]")
RARE_RANK = 1900  # kanji beyond this frequency rank may be old forms
# Old forms that the dictionary lacks, or gives other meanings than their new ones.
NAME_FORMS = dict(zip("髙﨑𠮷德瀨黑栁濵嶋嶌龍眞當氣號", "高崎吉徳瀬黒柳浜島島竜真当気号", strict=True))
# Kanji that resemble another in sound and meaning, but tell words or people apart: 佑介 is not 祐介. Model-written.
OWN_KANJI = (
    "惇惣崗蔭佑伎瑠冥稀苑坐廓仗倖僮咬嗽宍寨巌巖嵒弐彊忻懼敲晄曚柁棉楞楯澹濠煉燿玩甦胯衿裡誡蹟輯邱鄙鈔鉾鍼陞饑做咏箇"
    "藁聯讃讚却卻暝冐蓑碕谿旛"
)
PARAGRAPHS = 9000  # of each text file, in which spellings are counted
TEXTS = ("realpersonachat", "wikipedia-general")


def rows(train: Path, pattern: str) -> list[list[str]]:
    found = []
    for path in sorted(train.glob(pattern)):
        found += [line.split("\t") for line in lzma.decompress(path.read_bytes()).decode().splitlines()]
    return found


def old_kanji(train: Path) -> dict[str, str]:
    """Map each rare kanji to a commoner one that it stands in for, and with which it shares readings and a meaning."""
    facts = {row[0]: row for row in rows(train, "readings/kanjidic*")}
    rank = {kanji: int(row[6] or 9999) for kanji, row in facts.items()}
    groups = defaultdict(set)
    named = rows(train, "names/enamdict-surnames*") + [row[1::-1] for row in rows(train, "readings/edict*")]
    for reading, written in named:
        for place, kanji in enumerate(written if len(written) > 1 else ""):
            if kanji in rank:
                groups[reading, written[:place], written[place + 1 :]].add(kanji)
    swaps = Counter(pair for group in groups.values() if len(group) > 1 for pair in combinations(sorted(group), 2))
    twins = defaultdict(list)  # kanji with the very same Japanese readings
    for kanji, row in facts.items():
        if row[1]:
            twins[row[1], row[2]].append(kanji)
    for group in twins.values():
        for pair in combinations(sorted(group), 2) if facts[group[0]][2] else ():
            swaps[pair] += 0
    table: dict[str, str] = {}
    for pair, swapped in swaps.most_common():
        new, old = sorted(pair, key=rank.__getitem__)
        if old in OWN_KANJI or rank[old] < RARE_RANK or rank[new] == rank[old] or not facts[new][6]:
            continue
        on, kun, korean = ([set(facts[kanji][column].split()) for kanji in (old, new)] for column in (1, 2, 4))
        meanings = [facts[kanji][5].split("; ") for kanji in (old, new)]
        same_sound = on[0] & on[1] and korean[0] & korean[1] and (kun[0] & kun[1] or not (kun[0] or kun[1]))
        same_meaning = meanings[0][0] in meanings[1] or meanings[1][0] in meanings[0]
        if same_sound and (same_meaning or (swapped >= 3 and kun[0] == kun[1] != set())):
            table.setdefault(old, new)
    return {old: table.get(new, new) for old, new in table.items()} | NAME_FORMS


def okurigana(variants: list[list[str]]) -> dict[str, str]:
    """Find two kanji with a kana between them that a dictionary also writes without it, as 引っ越 is 引越."""
    table = {}
    for pair in variants:
        for long, short in (pair, pair[::-1]):
            for match in re.finditer("(?=([一-鿿])([いきぎしちびみりえけげせてめれっ])([一-鿿]))", long):
                if match[1] + match[3] in short:
                    table["".join(match.groups())] = ""
    return table


def words(train: Path, variants: list[list[str]]) -> dict[str, str]:
    """Map each spelling of a common word, if it spells no other word, to the most frequent one."""
    tokenizer = get_tokenizer("phrases")

    def folded(texts: list[str]) -> list[str]:
        return folding.fold_texts([normalize(text).casefold() for text in texts])

    texts = [row[1] for row in rows(train, "parallel/ta*.en-ja*")]
    for name in TEXTS:
        with lzma.open(train / "text" / f"ja.{name}.txt.xz", "rt", encoding="utf-8") as file:
            texts += islice(file, PARAGRAPHS)
    text = "\n".join(folded(texts))
    counts = Counter(re.findall("[一-鿿々]+[ぁ-ゖ]*|[ァ-ヺー]+|[ぁ-ゖ]+", text))
    as_ending = Counter(re.findall("(?<=[ァ-ヺーa-z0-9」)])[ぁ-ゖ]+", text))

    entries = rows(train, "readings/edict*")
    readings, common, written_as = defaultdict(set), set(), defaultdict(set)
    for word, (_, reading, is_common) in zip(folded([entry[0] for entry in entries]), entries, strict=True):
        readings[word].add(reading)
        if is_common == "1":
            common.add(word)
            written_as[reading].add(word)
    common_readings = defaultdict(set)
    for reading, written in written_as.items():
        for word in written:
            common_readings[word].add(reading)

    heads = defaultdict(set)  # the common words that a spelling may stand for
    for pair in zip(*(folded(list(side)) for side in zip(*variants, strict=True)), strict=True):
        for head, other in (pair, pair[::-1]):
            is_less_usual = other not in common or (counts[other], other) < (counts[head], head)
            its_readings = common_readings.get(other) or readings[other]
            if other in common and set(KANJI.findall(other)) - set(head) and set(KANJI.findall(head)) - set(other):
                continue  # writers tell 速い from 早い
            if head in common and other != head and is_less_usual and its_readings <= readings[head]:
                heads[other].add(head)
    table = {word: min(found) for word, found in heads.items() if len(found) == 1 and len(word) > 1}
    table = {word: table.get(head, head) for word, head in table.items()}

    glosses = defaultdict(set)
    for pattern in ("dict/*.en-ja*", "loanwords/*", "names/enamdict-katakana*", "names/wikidata-tokens.en-ja*"):
        for english, japanese in rows(train, pattern):
            glosses[japanese].add(english.lower())
    for reading, written in written_as.items():
        found = {table.get(word, word) for word in written}
        if len(found) > 1 or len(reading) < 3 or as_ending[reading] > 0.1 * counts[reading]:
            continue
        head, katakana = min(found), reading.translate(folding.TO_KATAKANA)
        if len(common_readings[head]) > 1 and len(head) == 1:
            continue
        if counts[reading] or counts[katakana]:
            table[reading] = head
        if counts[katakana] and (not glosses[katakana] or glosses[katakana] & glosses[head]):
            table[katakana] = head

    loanwords = set(folded([row[1] for row in rows(train, "loanwords/*")]))
    groups = defaultdict(set)
    for word, head in table.items():
        if (word in loanwords) == (head in loanwords) or glosses[word] & glosses[head]:  # ダイブ (dive) is not だいぶ
            groups[head] |= {word, head}
    result = {}
    for group in groups.values():
        whole = sorted(word for word in group if tokenizer(word) == [word] and not word.isascii())
        # 今日は is more often a noun and its particle than a greeting.
        whole = [
            word for word in whole if not (word[-1] in "はにとのもでが" and word[:-1] in common and KANJI.match(word))
        ]
        usual = max(whole, key=lambda word: counts[word] + 3 * (word in common), default="")
        result |= {word: usual for word in whole if word != usual and len(word) > 1}
    return {word: usual for word, usual in result.items() if usual not in result}


def save(tables: dict[str, dict[str, str]]) -> None:
    text = json.dumps(tables, ensure_ascii=False, sort_keys=True, indent=0, separators=(",", ":"))
    folding.SPELLINGS_FILE.write_text(text, encoding="utf-8")


def main() -> None:
    train = Path(sys.argv[1]) / "train"
    variants = [list(map(normalize, row)) for row in rows(train, "variants/edict*")]
    tables = {"kanji": old_kanji(train), "okurigana": okurigana(variants), "words": {}}
    save(tables)  # Words are looked up after the other rules have run, so finding them needs the other tables.
    save(tables | {"words": words(train, variants)})


if __name__ == "__main__":
    main()
