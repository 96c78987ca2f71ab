"""Korean edits. Kiwi splits each space-separated word into morphemes, and joins the changed ones again."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from typing import NamedTuple

from kiwipiepy import Kiwi

from flips.edits import Edit, Word, exchange, splice

KIWI = Kiwi(num_workers=1, load_multi_dict=False, load_typo_dict=False)
Morphemes = list[tuple[str, str]]  # Each is a form and a tag.
NUMERALS = dict(zip(["두", "세", "네", "다섯", "여섯", "일곱", "여덟", "아홉", "열"], range(2, 11), strict=True))
COUNTER = "(?:시(?![기고면는겠작험])|개(?![인발선최])|명|살|마리|권|잔|장|시간)"
ROLES = {"이": "가", "은": "가", "는": "가", "ᆫ": "가", "께서": "가", "을": "를", "ᆯ": "를", "으로": "로"}
ARGUMENT_PARTICLES = {*ROLES, *ROLES.values(), "에", "에게", "한테", "에서", "보다", "부터", "까지"} - {"께서"}
NOT_ARGUMENTS = {"뭐", "무엇", "누구", "어디", "언제", "때", "처음", "다음", "이번", "오늘", "내일", "앞", "후", "전"}
SYMMETRIC = re.compile(r"[와과랑] |하고 |만[나났]|닮| 중|같|옆|근처|결혼|이다|입니다|[이예]에?요")
# Negating these sentences is ungrammatical, or leaves their meaning as it was.
POLAR = r"\?|아무|거의|어떤|누구|만 |전혀|별로|결코|절대|밖에|아직|그다지|도저히|조금도|하나도"
POLAR += "|[어아여해]야 |[면서] 안|수밖|뿐|모[르릅른]|감사|고[맙마]|미안|죄송|바랍"


class Phrase(NamedTuple):
    """A space-separated word without its punctuation: a stem with its tag, then particles or endings."""

    start: int
    end: int
    stem: str
    tag: str
    tail: Morphemes


def join(morphemes: Morphemes) -> str:
    """Return the word that the morphemes spell. Kiwi leaves 없는, 해 and 이에요 or 예요 to its caller."""
    morphemes = [(form, "VV" if form.endswith("하") and tag == "VX" else tag) for form, tag in morphemes]
    word = re.sub("(?<=[있없])은$", "는", KIWI.join(morphemes))
    if ("이", "VCP") in morphemes:
        word = re.sub("(?<!이)에요$", "예요", word.replace("이예요", "이에요"))
    return word


@lru_cache(maxsize=1000)
def phrases(text: str) -> list[Phrase]:
    """Return the space-separated words of `text`."""
    found = []
    tokens = KIWI.tokenize(text)
    for word in re.finditer(r"\w+", text):
        parts = [(token.form, token.tag) for token in tokens if word.start() <= token.start < word.end()] or [("", "?")]
        (stem, tag), tail = parts[0], parts[1:]
        if tail and tail[0][1][:3] in ("XSV", "XSA"):
            stem, tag, tail = stem + tail[0][0], "V" + tail[0][1][2:], tail[1:]
        elif tail and tail[0] == ("적", "XSN"):
            stem, tail = stem + "적", tail[1:]
        found.append(Phrase(*word.span(), stem, tag, tail))
    return found


@cache
def predicate_tag(lemma: str) -> str:
    """Return the tag of a verb or an adjective, given its form in 다, or nothing for any other word."""
    phrase = phrases(lemma[:-1] + "겠다")[-1]
    return phrase.tag if lemma.endswith("다") and phrase.stem == lemma[:-1] and phrase.tag[0] == "V" else ""


def inflect(phrase: Phrase, lemma: str) -> str | None:
    """Return `lemma` with the particles or endings of `phrase`."""
    if phrase.tag[0] == "V":
        tag = predicate_tag(lemma)
        return join([(lemma[:-1], tag), *phrase.tail]) if tag[:2] == phrase.tag[:2] else None
    if lemma.endswith("다") and predicate_tag(lemma):
        return None
    tail = [({"ᆫ": "는", "ᆯ": "를"}.get(form, form) if tag[0] == "J" else form, tag) for form, tag in phrase.tail]
    return join([(lemma, "NP" if lemma in ("나", "너", "저") else "NNG"), *tail])


def find_words(text: str) -> list[Word]:
    """Return the words of `text` that Kiwi can spell again as they are."""
    words = []
    found = phrases(text)
    for i, phrase in enumerate(found):
        start, end, stem, tag, tail = phrase
        previous, following = found[i - 1] if i else None, text[end + 1 :]
        if stem in NUMERALS and not tail and re.match(COUNTER, following):
            words.append(Word(start, end, stem, str, ("number",)))
        elif tag == "SN" and tail and tail[0][1] == "NNB" and stem not in ("", "1") and len(stem) < 3:
            unit = Phrase(start + len(stem), end, *tail[0], tail[1:])
            words.append(Word(unit.start, end, unit.stem, partial(inflect, unit), ("unit",)))
        elif re.match("NN[GP]|NP|MA|V[VA]", tag) and all(re.match("J|E|VCP|VX", t) or f == "들" for f, t in tail):
            if join([(stem, tag), *tail]) != text[start:end] or (len(stem) == 1 and not tail):
                continue
            is_argument = (
                tag[0] == "N" and len(tail) == 1 and tail[0][0] in ARGUMENT_PARTICLES and stem not in NOT_ARGUMENTS
            )
            is_modified = previous and phrase_code(previous) not in "PVr"
            role = ROLES.get(tail[0][0], tail[0][0]) if is_argument and not is_modified else ""
            words.append(Word(start, end, stem + "다" * (tag[0] == "V"), partial(inflect, phrase), role=role))
    return words


def tidy(text: str, edited: str) -> str:
    """Return `edited` with the short imperative of 말다."""
    return re.sub(r"지 말아(?=[.!]?$)", "지 마", edited)


def negate(text: str, found: list[Phrase]) -> Iterator[Edit]:
    """Yield `text` with the negation of its last predicate added, removed or put in another form."""
    previous, (start, end, stem, tag, tail) = found[-2:]
    before, endings = text[previous.start : previous.end], [form for form, _ in tail]

    def edit(rule: str, position: int, new: str, kind: str = "negation") -> Edit:
        return Edit(kind, f"{rule} {tag[:2]}", splice(text, position, end, new))

    if text[end:] not in (".", "!") and not re.search("(줘|주세요|지 마|지 마세요)$", text):
        return
    if previous.tail[-1:] == [("지", "EC")] and stem in ("않", "못하", "말") and previous.tag[0] == "V":
        plain = join([(previous.stem, previous.tag), *previous.tail[:-1], *tail])
        if stem != "말" or endings == ["세요"] or endings == ["어"]:
            yield edit(f"remove {stem}", previous.start, plain)
        if (
            stem != "말"
            and previous.tag != "VX"
            and len(previous.stem) < 3
            and len(previous.tail) == 1
            and previous.stem not in ("있", "알", "싶")
        ):
            yield edit(f"short {stem}", previous.start, ("안 " if stem == "않" else "못 ") + plain, "style")
    elif before in ("안", "못") and tag[0] == "V" and stem != "되" and all(part[1][0] == "E" for part in tail):
        yield edit(f"remove {before}", previous.start, text[start:end])
        long = join([("않", "VX"), *tail]) if before == "안" else "못" + join([("하", "VV"), *tail])
        yield edit(f"long {before}", previous.start, f"{stem}지 {long}", "style")
    elif re.search(r"\b[안못] |않|못[하했해]", text):
        return
    elif stem in ("있", "없") and previous.tail[-1:] not in ([("고", "EC")], [("어", "EC")]):
        yield edit(stem, start, join([("없" if stem == "있" else "있", "VA"), *tail]))
    elif stem == "아니" and previous.tail[-1:] and previous.tail[-1][1] == "JKC":
        yield edit(
            stem, previous.start, join([(previous.stem, previous.tag), *previous.tail[:-1], ("이", "VCP"), *tail])
        )
    elif tag in ("NNG", "NNP") and tail[:1] == [("이", "VCP")] and endings[-1] in ("다", "ᆸ니다", "에요", "야"):
        yield edit("이다", start, join([(stem, tag), ("이", "JKC")]) + " " + join([("아니", "VCN"), *tail[1:]]))
    elif tag[:2] == "VV" and endings in (["세요"], ["어라"], ["십시오"], ["어", "주", "어"]):
        yield edit(
            "말다" + endings[0],
            start,
            f"{stem}지 " + {"세요": "마세요", "어라": "마라", "십시오": "마십시오", "어": "마"}[endings[0]],
        )
    elif (
        stem == "주" and previous.tag[:2] == "VV" and previous.tail == [("어", "EC")] and endings in (["어"], ["세요"])
    ):
        yield edit(
            "주다" + endings[0], previous.start, f"{previous.stem}지 " + ("마" if endings == ["어"] else "마세요")
        )
    elif re.match("V[VAX]", tag) and re.fullmatch("(시)?(었|겠)?(다|ᆫ다|는다|어|어요|습니다|ᆸ니다)", "".join(endings)):
        if (tag == "VX" and stem not in ("있", "싶", "주")) or stem in ("알", "같") or "없" in stem:
            return
        yield edit("않다" + endings[-1], start, f"{stem}지 " + join([("않", "VX"), *tail]))
        if tag != "VX" and len(stem) < 3 and not stem.endswith("하") and previous.tail[-1:] != [("어", "EC")]:
            yield edit("안" + endings[-1], start, "안 " + text[start:end])
        if tag[:2] == "VV" and previous.tail[-1:] and previous.tail[-1][1] == "JKO":
            yield edit("못하다", start, f"{stem}지 못" + join([("하", "VV"), *tail]))
            if len(stem) == 1:
                yield edit("못", start, "못 " + text[start:end])


def edit_sentence(text: str, words: list[Word]) -> Iterator[Edit]:
    """Yield the negations, changes of style and scramblings of `text`."""
    found = phrases(text)
    if len(found) < 2 or re.search(r"[.?!] ", text):
        return
    if not re.search(POLAR, text):
        yield from negate(text, found)
    start, end, stem, tag, tail = found[-1]
    statements = ("다", "ᆫ다", "는다", "어", "어요", "습니다", "ᆸ니다")
    if tag[0] == "V" and tag[:2] != "VC" and tail and tail[-1][0] in statements and text[end:] == ".":
        is_past = ("었", "EP") in tail
        if is_past or tag[:2] == "VA" or tail[-1][0][0] != "어":  # A present verb in 어 may be a command.
            for ending in sorted(
                {"어", "어요", "습니다", "다" if is_past or tag[:2] == "VA" else "어"} - {tail[-1][0]}
            ):
                new = join([(stem, tag), *tail[:-1], (ending, "EF")])
                yield Edit("style", f"{tail[-1][0]} {ending}", splice(text, start, end, new))
    for word, value in NUMERALS.items():
        for old, new in ((f"{word} ?", str(value)), (str(value), f"{word} ")):
            if number := re.search(rf"(?<!\S)(?<!열 ){old}(?={COUNTER}(?!월))", text):
                yield Edit("style", old, splice(text, *number.span(), new))
    codes = "".join(map(phrase_code, found))
    # Only the phrases of a single clause are moved, so that none of them leaves its verb.
    if (clause := re.fullmatch("(m*P)(m*P)(?:m*P|r)*Vx*", codes)) and "," not in text and text[0].isalnum():
        first, second = found[clause.end(1) - 1], found[clause.end(2) - 1]
        particles = [ROLES.get(phrase.tail[-1][0], phrase.tail[-1][0]) for phrase in (first, second)]
        if particles[0] != particles[1]:
            moved = text[first.end + 1 : second.end] + " " + text[: first.end]
            yield Edit("scramble", " ".join(particles), moved + text[second.end :])
    by_start = {word.start: word for word in words}
    for pair in re.finditer("(?:^|(?<=P))&P", codes):
        nouns = [by_start.get(phrase.start) for phrase in found[pair.start() : pair.end()]]
        if nouns[0] and nouns[1] and (edited := exchange(text, nouns[0], nouns[1])):
            yield Edit("scramble", "and", edited)


def phrase_code(phrase: Phrase) -> str:
    """Return one letter for what a word does in its clause, so that patterns can be regular expressions."""
    form, tag = phrase.tail[-1] if phrase.tail else ("", phrase.tag)
    if phrase.tag[0] == "V":
        return "x" if phrase.tag == "VX" else "V" if tag in ("EF", "EC") and phrase.stem != "되" else "?"
    if form in ("와", "과", "랑", "이랑"):
        return "&" if tag == "JC" else "?"
    if form and (tag in ("JKS", "JKO", "JKB") or (tag == "JX" and form in ("은", "는"))):
        return "P"
    return "m" if tag in ("MM", "JKG", "NNG", "NNP") else "r" if tag == "MAG" else "?"
