"""Japanese edits. Sudachi finds the words, and a table of each predicate's forms re-inflects them."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from typing import NamedTuple

from sudachipy import Dictionary

from flips.edits import Edit, Word, exchange, splice
from flips.lexicon import noun_classes

CLASSES = noun_classes("ja")
TOKENIZER = Dictionary().tokenizer()
# For the last kana of a godan verb: the endings before ない and ます, and that of the past.
GODAN = {"う": "わいった", "く": "かきいた", "ぐ": "がぎいだ", "す": "さしした", "つ": "たちった", "ぬ": "なにんだ"}
GODAN |= {"ぶ": "ばびんだ", "む": "まみんだ", "る": "らりった"}
CODES = {"名詞": "N", "代名詞": "N", "接頭辞": "N", "接尾辞": "N", "形状詞": "J", "動詞": "V", "形容詞": "A"}
CODES |= {"助動詞": "x", "連体詞": "d", "副詞": "r", "補助記号": ".", "助詞": "p"}
PARTICLES = {"は": "P", "が": "P", "を": "P", "に": "P", "で": "P", "へ": "P", "から": "P", "まで": "P", "より": "P"}
PARTICLES |= {"の": "n", "と": "&", "や": "&"}
NUMERALS = dict(zip("二三四五六七八九", "23456789", strict=True))
NUMBER = r"(?<![\d一-十百千万.,:])[2-9二三四五六七八九](?=[人時分年月日個歳回本冊枚匹台週階つ])(?!日月|人称)"
SYMMETRIC = re.compile(r"[とや]|似|会|同じ|近|隣|横|結婚")
# Negating these sentences is ungrammatical, or leaves their meaning as it was.
POLAR = r"[?？]|しか|全然|決して|[何誰とてし]も|あまり|まだ|めったに|全く|まったく|ほとんど|なければ|なくて"
POLAR += "|かもし|いけ[なま]|なら[なず]|なりません|すみま|違いな"
POLAR += "|ござい|申し訳|仕方|願い|知[っら]|どう|なぜ|いつ|どこ|何|誰"
NEGATIONS = [("plain", "not"), ("past", "past not"), ("polite", "polite not"), ("polite past", "polite past not")]
NEGATIONS += [
    ("request", "request not"),
    ("wish", "wish not"),
    ("plain", "casual not"),
    ("polite", "casual polite not"),
]
STYLES = [("plain", "polite"), ("past", "polite past"), ("not", "polite not"), ("past not", "polite past not")]
STYLES += [("not", "casual not"), ("polite not", "casual polite not"), ("request", "te"), ("wish", "polite wish")]


class Token(NamedTuple):
    """A morpheme, with a one-letter code for its part of speech so that patterns can be regular expressions."""

    start: int
    end: int
    lemma: str
    code: str
    pos: tuple[str, ...]


@lru_cache(maxsize=1000)
def tokenize(text: str) -> list[Token]:
    """Return the morphemes of `text`."""
    tokens: list[Token] = []
    for morpheme in TOKENIZER.tokenize(text):
        pos = morpheme.part_of_speech()
        code = CODES.get(pos[0], "?")
        if code == "p" and tokens and tokens[-1].code == "N":
            code = PARTICLES.get(morpheme.surface(), "p")
        tokens.append(Token(morpheme.begin(), morpheme.end(), morpheme.dictionary_form(), code, pos))
    return tokens


@cache
def forms(lemma: str, conjugation: str) -> dict[str, str]:
    """Return the forms of a verb, an adjective or the copula by name, given Sudachi's type of conjugation."""
    if conjugation in ("助動詞-ダ", "助動詞-デス"):
        found = {"plain": "だ", "past": "だった", "polite": "です", "polite past": "でした", "not": "ではない"}
        found |= {"past not": "ではなかった", "polite not": "ではありません", "polite past not": "ではありませんでした"}
        return found | {"casual not": "じゃない", "casual polite not": "じゃないです"}
    if conjugation == "形容詞":
        stem = "よ" if lemma == "いい" else lemma[:-1]
        found = {"plain": lemma, "past": stem + "かった", "polite": lemma + "です", "polite past": stem + "かったです"}
        found |= {"not": stem + "くない", "past not": stem + "くなかった", "polite not": stem + "くありません"}
        return found | {"casual polite not": stem + "くないです", "adverb": stem + "く", "if": stem + "ければ"}
    if lemma.endswith("する") and conjugation == "サ行変格" and len(lemma) != 3:
        negative = stem = lemma[:-2] + "し"
        past = stem + "た"
    elif re.search("一段|カ行変格|レル", conjugation) and lemma != "くる":
        negative = stem = lemma[:-1]
        past = stem + "た"
    elif conjugation.startswith("五段") and lemma[-1] in GODAN and not re.search("[さゃざ]る$", lemma):
        endings = GODAN[lemma[-1]]
        negative, stem = "" if lemma == "ある" else lemma[:-1] + endings[0], lemma[:-1] + endings[1]
        past = lemma[:-1] + ("った" if lemma.endswith(("行く", "いく")) else endings[2:])
    else:
        return {}
    te = past[:-1] + ("て" if past[-1] == "た" else "で")
    found = {"plain": lemma, "past": past, "te": te, "not": negative + "ない", "past not": negative + "なかった"}
    found |= {"polite": stem + "ます", "polite past": stem + "ました", "polite not": stem + "ません", "if": past + "ら"}
    found |= {"polite past not": stem + "ませんでした", "let us": stem + "ましょう", "command": stem + "なさい"}
    found |= {"wish": stem + "たい", "wish not": stem + "たくない", "polite wish": stem + "たいです"}
    return found | {"request": te + "ください", "request not": negative + "ないでください"}


def predicates(text: str) -> Iterator[tuple[int, int, str, str, str]]:
    """Yield the start, end, lemma, conjugation and form of each predicate, endings included."""
    tokens, position = tokenize(text), 0
    for previous, token in zip([None, *tokens], tokens, strict=False):
        start, lemma, conjugation = token.start, token.lemma, token.pos[4]
        if lemma == "する" and previous and previous.code == "N":
            start, lemma = previous.start, text[previous.start : previous.end] + lemma
        if lemma == "で":  # Sudachi reads the で of ではない as a particle.
            conjugation = "助動詞-ダ"
        table = forms(lemma, conjugation) if token.start >= position else {}
        for name in sorted(table, key=lambda name: -len(table[name])):
            end = start + len(table[name])
            if text.startswith(table[name], start) and any(other.end == end for other in tokens):
                position = end
                yield start, end, lemma, conjugation, name
                break


def inflect(is_adjective: bool, name: str, lemma: str) -> str | None:
    """Return a verb or an adjective in the named form."""
    conjugation = tokenize(lemma)[-1].pos[4]
    return forms(lemma, conjugation).get(name) if (conjugation == "形容詞") == is_adjective else None


def uninflected(old: Token, lemma: str) -> str | None:
    """Return `lemma` if it can stand where `old` does: な and に follow only adjectival nouns."""
    new = tokenize(lemma)[-1]
    adjectival = new.code == "J" or "形状詞可能" in new.pos[2] or lemma.endswith("的")
    return None if new.code in "VA" or (old.code == "J" and not adjectival) else lemma


def find_words(text: str) -> list[Word]:
    """Return the predicates, whole nouns, adverbs, numerals and units of `text`."""
    tokens = tokenize(text)
    words = []
    for start, end, lemma, conjugation, name in predicates(text):
        before = next((token.code for token in tokens if token.end == start), ".")
        if before not in "VNx" and not text[:start].endswith("て"):  # These are auxiliaries or parts of compounds.
            words.append(Word(start, end, lemma, partial(inflect, conjugation == "形容詞", name)))
    codes = "".join(token.code for token in tokens) + "."
    for run in re.finditer("[NJ]+|[rd]", codes):
        first, last = tokens[run.start()], tokens[run.end() - 1]
        following = tokens[run.end()].lemma if run.end() < len(tokens) else ""
        if codes[run.end()] != "V" or run[0] == "r" or last.pos[2] == "副詞可能":
            is_argument = codes[run.end()] == "P" and last.code == "N" and last.pos[2] != "副詞可能"
            is_argument &= bool(re.search(r"(^|[P.])d?$", codes[: run.start()])) and len(run[0]) < 3
            is_argument &= not text[first.start].isascii() and first.pos[0] != "接尾辞"
            is_argument &= first.pos[1] != "数詞" and not re.search(
                "^(こと|もの|ため|よう|方|気|何|誰|どこ|いつ|本当)", first.lemma
            )
            is_argument &= not re.match("の?[^。]{0,3}(だ|です)。", text[last.end + 1 :])
            role = following.replace("は", "が") if is_argument else ""
            words.append(
                Word(first.start, last.end, text[first.start : last.end], partial(uninflected, last), role=role)
            )
        if first.pos[1] == "数詞" and len(run[0]) == 2 and len(first.lemma) < 3:
            words.append(Word(last.start, last.end, last.lemma, str, ("unit",)))
    words += [Word(*found.span(), found[0], str, ("number",)) for found in re.finditer(NUMBER + "(?<!.(?=つ))", text)]
    return sorted(words, key=lambda word: word.start)


def tidy(text: str, edited: str) -> str:
    """Return `edited` as it is, since a Japanese word does not change its neighbours' spelling."""
    return edited


def edit_sentence(text: str, words: list[Word]) -> Iterator[Edit]:
    """Yield the negations, changes of style and scramblings of `text`."""
    for start, end, lemma, conjugation, name in predicates(text):
        is_last = re.fullmatch(r"よ?[。！]|" if "request" in name else r"よ?[。！]", text[end:])
        if not is_last or "。" in text[:start] or (name == "te" and len(text) < 6):
            continue
        table = forms(lemma, conjugation)
        explains = conjugation.startswith("助動詞-") and re.search("(の|ん|そう|よう|はず|い|から|た)$", text[:start])
        for kind, pairs in (("negation", NEGATIONS), ("style", STYLES)):
            if explains or lemma == "ない" or (kind == "negation" and re.search(POLAR, text)):
                continue
            for pair in pairs:
                if name in pair and (other := pair[1 - pair.index(name)]) in table:
                    yield Edit(kind, f"{conjugation[:2]} {name} {other}", splice(text, start, end, table[other]))
    if not re.search(POLAR, text) and (found := re.search(r"(?<=[^で][はが])(ない|なかった)(?=よ?。)", text)):
        yield Edit("negation", "ない ある", splice(text, *found.span(), "ある" if found[0] == "ない" else "あった"))
    for found in re.finditer(NUMBER, text):
        digit = {value: key for key, value in NUMERALS.items()} | NUMERALS
        yield Edit("style", f"numeral {found[0]}", splice(text, *found.span(), digit[found[0]]))
    tokens = tokenize(text)
    codes = "".join(token.code for token in tokens)
    # Only the phrases of a single clause are moved, so that none of them leaves its verb.
    if found := re.fullmatch(r"(d?(?:N+n)*N+P)(d?(?:N+n)*N+P)(?:d?(?:N+n)*N+P|r)*N?V[Vxp]*\.?", codes):
        middle, end = tokens[found.end(1) - 1].end, tokens[found.end(2) - 1].end
        particles = text[middle - 1] + text[end - 1]
        if (
            particles[0] != particles[1]
            and not re.match("[なしすつ]", text[end:])
            and particles not in ("はが", "らで")
        ):
            yield Edit("scramble", particles, text[middle:end] + text[:middle] + text[end:])
    for found in re.finditer(r"(?:^|(?<=[P.]))(N+)&(N+)(?=P)", codes):
        spans = [(tokens[found.start(i)].start, tokens[found.end(i) - 1].end) for i in (1, 2)]
        first, second = (Word(start, end, text[start:end], str) for start, end in spans)
        if not re.search("一緒|同|共|とも|話|結婚|仲|連絡|約束", text) and (edited := exchange(text, first, second)):
            alike = first.lemma in CLASSES and CLASSES[first.lemma] == CLASSES.get(second.lemma)
            is_list = text[first.end] == "や" or not found.start() or (alike and text[second.end] in "をが")
            if is_list and len(found[1]) == len(found[2]):  # Elsewhere と may mean "with".
                yield Edit("scramble", "and", edited)
