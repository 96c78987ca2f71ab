"""English edits. There is no tagger, so the word before a word tells its part of speech."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial

from flips.edits import Edit, Word, splice
from flips.lexicon import HERE, LISTS, read_rows, word_sets

VERBS = {row[0]: row[1:] for row in read_rows(HERE / "verbs.en.tsv")}
PLURALS = {"man": "men", "woman": "women", "child": "children", "foot": "feet", "person": "people"}
PLURALS |= {"wife": "wives", "knife": "knives", "shelf": "shelves", "thief": "thieves"}
NUMBERS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
OBJECTS = {"I": "me", "he": "him", "she": "her", "we": "us", "they": "them", "you": "you"}
NAMES = "Tom|Mary|John|Ken|Bob|Jim|Mike|Jane|Nancy|Alice|Lucy"
SUBJECT = rf"(?:I|you|he|she|it|we|they|this|that|there|{NAMES}|(?:the|my|his|her|our|your|this|that) \w+)"
DETERMINER = r"a|an|the|my|your|his|her|our|their|this|that|some|any|no|every|many|these|those"
PREPOSITION = r"in|on|at|to|from|for|by|of|into|under|behind|than|over|about|before|after"
SYMMETRIC = re.compile(r"\b(and|or|with|near|next|beside|meets?|met|marr\w+|resembles?|same|as)\b", re.I)
NEGATIVE = r"n't\b|\b(not|never|no|nobody|nothing|hardly|cannot)\b"
# Negating these sentences is ungrammatical, or leaves their meaning as it was.
POLAR = r"\?|\b(any\w*|ever|yet|either|at all|until|but|only|some\w*|already|still|too|if|must|may|might|better)\b"
CONTRACTIONS = {"I am": "I'm", "cannot": "can't", "will not": "won't", "let us": "let's", "I have been": "I've been"}
CONTRACTIONS |= {f"{verb} not": f"{verb}n't" for verb in ("do", "does", "did", "is", "are", "was", "could", "would")}
CONTRACTIONS |= {f"{who} are": f"{who}'re" for who in ("you", "we", "they")}
CONTRACTIONS |= {f"{who} is": f"{who}'s" for who in ("it", "he", "she", "that", "what", "there")}
CONTRACTIONS |= {f"{who} will": f"{who}'ll" for who in OBJECTS}


@cache
def forms(lemma: str, pos: str) -> dict[str, str]:
    """Return the inflected forms of a lemma by name."""
    head, space, rest = lemma.partition(" ") if pos == "verb" else (lemma, "", "")
    stem = re.sub(r"(?<=[^aeiou])y$", "i", head)
    with_s = stem + "es" if stem != head or re.search(r"(s|x|sh|ch|go|ato)$", head) else head + "s"
    if re.search(r"^[^aeiou]*[aeiou][bdgmnpt]$|mit$|^(begin|forget|forbid|occur)$", head):
        stem = head + head[-1]
    stem = stem.removesuffix("e")
    found = {"base": head}
    if pos == "verb":
        past, participle = VERBS.get(head) or (stem + "ed", stem + "ed")
        ing = re.sub(r"i$", "y", stem) + "ing" if not head.endswith("ee") else head + "ing"
        found |= {"s": with_s, "past": past, "participle": participle, "ing": ing}
    elif pos in ("noun", "person", "unit") and head.islower() and not re.search(r"[^s]s$", head):
        found["s"] = PLURALS.get(head, with_s)
    elif pos == "adjective" and re.fullmatch(r"[^aeiou]*[aeiou]+[^aeiou]+[ey]?", head):
        found |= (
            {}
            if re.fullmatch("good|bad|best|worse|worst|wrong|many", head)
            else {"er": stem + "er", "est": stem + "est"}
        )
    return {name: form + space + rest for name, form in found.items()}


@cache
def readings() -> dict[str, dict[tuple[str, str], list[str]]]:
    """Return, for each known form in lower case, its lemmas and parts of speech with the names of the form."""
    lemmas = [(word.lstrip("*"), pos) for name in LISTS for pos, words in word_sets(name, "en") for word in words]
    index: dict[str, dict[tuple[str, str], list[str]]] = defaultdict(dict)
    for lemma, pos in dict.fromkeys(lemmas + [(verb, "verb") for verb in VERBS]):
        for name, form in forms(lemma, pos).items():
            index[form.lower()].setdefault((lemma, pos), []).append(name)
    return dict(index)


def verb_forms(word: str) -> tuple[str, list[str]]:
    """Return the lemma of a known verb and the names of its form, or nothing for any other word."""
    return next(
        ((key[0], names) for key, names in readings().get(word.lower(), {}).items() if key[1] == "verb"), ("", [])
    )


def inflect(pos: str, names: list[str], capital: bool, lemma: str) -> str | None:
    """Return `lemma` in the named form, or None if the names leave a choice."""
    choices = {forms(lemma, pos).get(name) for name in names}
    form = choices.pop() if len(choices) == 1 else None
    return form[0].upper() + form[1:] if form and capital else form


def find_words(text: str) -> list[Word]:
    """Return the words and two- or three-word phrases of `text` that may be replaced."""
    words: list[Word] = []
    tokens = list(re.finditer(r"[\w'’-]+", text))
    for i, token in enumerate(tokens):
        if words and token.start() < words[-1].end:
            continue
        ends = [other.end() for other in tokens[i : i + 3] if text[token.start() : other.end()].lower() in readings()]
        start, end = token.start(), max(ends, default=token.end())
        surface, before = text[start:end], text[:start].lower()
        previous = tokens[i - 1][0].lower() if i else ""
        for (lemma, pos), names in readings().get(surface.lower(), {(surface, "other"): ["base"]}).items():
            after_verb_cue = re.search(
                r"(^|\b(i|you|he|she|it|we|they|to|will|can|please|not|tom|is|was|are)|n't|'ll) ?$", before
            )
            in_phrase = re.search(rf"\b({DETERMINER}|{PREPOSITION}) $", before) and previous != "to"
            if pos == "verb" and (in_phrase or not (after_verb_cue or "past" in names or "ing" in names)):
                continue
            if (pos == "noun" and after_verb_cue) or (i and surface[0].isupper() and lemma.islower()):
                continue
            if pos == "unit" and not (previous.isdigit() or previous in NUMBERS):
                continue
            if (
                pos == "adjective"
                and verb_forms(surface)[0]
                and after_verb_cue
                and previous not in ("is", "was", "are")
            ):
                continue
            if "past" in names and "base" not in names:
                perfect = re.search(r"(\b(ha(ve|s|d)|is|are|was|were|be|been|get|got)(n't)?|'ve|'s) (\w+ )?$", before)
                names = ["participle" if perfect else "past"]
            role = ""
            closed = re.match(rf"$|[.,?!]| (?!of )({PREPOSITION}|is|was|are|has|\w+ed)\b", text[end:])
            unlisted = not ends and previous == "the" and not re.search(r"(s|st|ing|same|other|way|time|end)$", lemma)
            is_noun = lemma.islower() and (unlisted or (pos in ("noun", "person") and in_phrase))
            if closed and (is_noun or (lemma.istitle() and ends)):
                marker = re.search(rf"\b({PREPOSITION}) (({DETERMINER}) )?$", before)
                role = marker[1] if marker else "subject" if i < 2 else "object"
                role = role if lemma.islower() == bool(re.search(rf"\b({DETERMINER}) $", before)) else ""
            capital = not i and surface[0].isupper()
            words.append(Word(start, end, lemma, partial(inflect, pos, names, capital), (pos,), role))
    # A name cannot follow "the", nor a language or a month stand for a person.
    if len({word.lemma.islower() or word.parts_of_speech for word in words if word.role}) > 1:
        for word in words:
            word.role = ""
    return words


def tidy(text: str, edited: str) -> str:
    """Return `edited` with "a" and "an" put right, and its first letter in the case of that of `text`."""
    edited = re.sub(r"\b([Aa]) (?=[aeio]|u[nmg](?!i)|hour|honest)(?!one|eu)", r"\1n ", edited)
    edited = re.sub(r"\b([Aa])n (?=[b-df-gj-np-tv-z]|h(?!our|onest)|use|usu|eu)", r"\1 ", edited)
    if text.islower():
        return edited.lower()
    return edited[0].upper() + edited[1:] if text[0].isupper() else edited


def negate(text: str) -> Iterator[tuple[str, str]]:
    """Yield a rule's name and `text` with the negation of its first verb added or removed."""
    negatives = len(re.findall(NEGATIVE, text, re.I))
    if re.search(POLAR, text, re.I) or negatives > 1:
        return
    if negatives:
        if found := re.match(rf"({SUBJECT}) (do|does|did)(?:n't| not) (\w+)", text, re.I):
            form = {"do": "base", "does": "s", "did": "past"}[found[2].lower()]
            if verb_forms(found[3])[0] == found[3]:
                yield f"remove {found[2]}", f"{found[1]} {forms(found[3], 'verb')[form]}{text[found.end() :]}"
            return
        removals = {
            r"\bcan(?:'t|not)(?! help| wait)": "can",
            r"\bwon't": "will",
            r"^(please )?(?:don't|do not|never) ": r"\1",
        }
        removals |= {r"\b(is|are|was|were|has|could|would|should)n't": r"\1", r" never(?= )": ""}
        removals |= {
            r"(\b(?:am|is|are|was|will)|'m|'re|'s) not\b": r"\1",
            r"\b(is|are|have|has|had) no\b(?! one| more| longer)": r"\1 some",
        }
        yield from ((old, re.sub(old, new, text, count=1, flags=re.I)) for old, new in removals.items())
    elif found := re.match(
        rf"{SUBJECT}(?: (am|is|are|was|were|will|can|could|should|would)|'m|'re|'s)(?= )", text, re.I
    ):
        head, tail, verb = found[0], text[found.end() :], (found[1] or "").lower()
        yield f"{verb} not", head + ("not" if verb == "can" else " not") + tail
        if verb not in ("", "am"):
            yield f"{verb}n't", (head + "n't").replace("willn't", "won't").replace("cann't", "can't") + tail
        if verb in ("will", "would", "should"):
            yield "will never", f"{head} never{tail}"
        if head.lower().startswith("there") and re.match(" an? (?!lot|few|little)", tail):
            yield "there is no", head + re.sub(" an? ", " no ", tail, count=1)
    elif found := re.match(rf"({SUBJECT}) (have|has|had) an? (?!lot|few|little)", text, re.I):
        yield f"{found[2]} no", f"{found[1]} {found[2]} no {text[found.end() :]}"
    elif (found := re.match(rf"({SUBJECT}) (\w+)(?= )", text, re.I)) and verb_forms(found[2])[0]:
        lemma, names = verb_forms(found[2])
        helper = {"base": "do", "s": "does", "past": "did"}.get(names[0])
        if helper and not ("base" in names and (len(names) > 2 or found[1].lower() not in ("i", "you", "we", "they"))):
            for negation in (f"{helper}n't {lemma}", f"{helper} not {lemma}", f"never {found[2]}"):
                yield helper + negation[:5], splice(text, *found.span(2), negation)
    elif (found := re.match(r"(please )?(\w+) ", text, re.I)) and "base" in verb_forms(found[2])[1]:
        for negation in ("don't", "do not"):
            yield f"order {negation}", splice(text, *found.span(2), f"{negation} {found[2].lower()}")


def restyle(text: str) -> Iterator[tuple[str, str]]:
    """Yield a rule's name and `text` with a contraction, a number or a request written another way."""
    pairs = CONTRACTIONS | {word: str(value) for value, word in enumerate(NUMBERS, 2)}
    for long, short in pairs.items():
        # A question keeps its contraction ("don't you"), and "'s" before a participle may be "has".
        unsafe = (
            r"(?! (I|you|he|she|it|we|they|that|this|been|got|had|lost|gone|done|made|hundred|thousand|\w+e[dn])\b)"
        )
        for old, new in ((long, short), (short, long)):
            if old.lower() in text.lower() and (found := re.search(rf"(?<!\S){old}(?= \w){unsafe}", text, re.I)):
                yield long, splice(text, *found.span(), new)
    if re.match("please ", text, re.I):
        yield "remove please", text[7:]
    elif (
        re.match(r"(tell|give|show|send|play|turn|take|bring) (me|the|a|my|on|off) ", text, re.I)
        and "please" not in text
    ):
        yield "add please", f"please {text[0].lower()}{text[1:]}"


def scramble(text: str) -> Iterator[tuple[str, str]]:
    """Yield a rule's name and `text` with a time phrase or a clause fronted, or two listed words exchanged."""
    time = r"yesterday|today|tomorrow|tonight|(?:last|next|this|every) (?:night|week|month|year|morning|day|summer)"
    time += r"|on \w+days?|in the (?:morning|afternoon|evening)|in \d{4}|after (?:school|dinner|lunch)"
    clause = rf"(?:because|if|when|while|after|before|although|unless) {SUBJECT} [\w' ]+"
    for name, phrase in (("time", time), ("clause", clause)):
        found = re.fullmatch(rf"((?={SUBJECT}\b)[\w' ]+? [\w']+) ({phrase})([.!]?)", text, re.I)
        bound = rf"\b({PREPOSITION}|is|was|even|as|only|just|until|since|early|late)$"
        bound += r"|\b(know|ask|wonder|see|tell|sure|remember|that|and|but|(this|it) is)"
        if found and not re.search(bound, found[1], re.I) and not (name == "clause" and re.search(NEGATIVE, found[1])):
            main = found[1] if re.match(rf"(I|{NAMES})\b", text) else text[0].lower() + found[1][1:]
            yield name + found[2][:4], f"{found[2]}, {main}{found[3]}"
    for found in re.finditer(
        rf"(?:^|\b(?:{PREPOSITION}|is|are|like|love|both|between|speak) )"
        r"(\w+) (and|or) (\w+)(?=[.,?!]|$| (?:are|were|have)\b)",
        text,
    ):
        kinds = [{pos for _, pos in readings().get(found[i].lower(), {})} for i in (1, 3)]
        plural = found[1].endswith("s") and found[3].endswith("s")
        if (plural or kinds[0] & kinds[1] - {"verb"}) and found[1].islower() == found[3].islower():
            yield found[2], splice(text, found.start(1), found.end(3), f"{found[3]} {found[2]} {found[1]}")


def exchange_people(text: str) -> Iterator[tuple[str, str]]:
    """Yield a rule's name and `text` with its subject and object exchanged, where the verb can stay as it is."""
    subjects = {value: key for key, value in OBJECTS.items()}
    found = re.fullmatch(
        rf"(I|He|She|We|They|You|{NAMES}) (([\w']+)(?: \w+){{0,3}}?) ({'|'.join(subjects)}|{NAMES})\b(?!')(.*)", text
    )
    if not found or SYMMETRIC.search(text) or re.search(r"\b(my|his|your|our|their|\w+self)\b", text):
        return
    subject, middle, verb, other, tail = found.groups()
    if other in ("her", "you", *NAMES.split("|")) and not re.match(rf"[.!]| ({PREPOSITION}|a|an|the)\b", tail):
        return  # "Her" may be a possessive, and the others may be the subject of a clause.
    third = all(re.fullmatch(f"He|She|him|her|{NAMES}", word) for word in (subject, other))
    if third or "past" in verb_forms(verb)[1] or re.fullmatch(r"\w+[^e]ed|will|can|didn't|can't|won't|should", verb):
        new_object = OBJECTS.get(subject, OBJECTS.get(subject.lower(), subject))
        yield f"{subject} {other}", f"{subjects.get(other, other)} {middle} {new_object}{tail}"


def edit_sentence(text: str, words: list[Word]) -> Iterator[Edit]:
    """Yield the edits of `text` that need English grammar."""
    for kind, rule in (("negation", negate), ("style", restyle), ("scramble", scramble), ("order", exchange_people)):
        yield from (Edit(kind, name, edited) for name, edited in rule(text))
