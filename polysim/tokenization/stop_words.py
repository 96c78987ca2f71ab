"""What `stop_words` may be. The lists are model-written, and leave out negations, which change what a text means."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from polysim.errors import PolysimError
from polysim.io.files import check_file, read_lines
from polysim.tokenization.inputs import list_texts

_ENGLISH = """a about am an and are as at be been being but by did do does for from had has have he her him his i if
in into is it its me my of on or our she so than that the their them then there these they this those to was we were
what when where which while who will with would you your"""
_JAPANESE = """あの ある あれ い いる か が から この これ さ し した して する その それ そして た だ って て で
でし です と な など に の ので は へ まし ます まで も や よ より れ れる を ね また"""
_KOREAN = """가 것 고 과 그 그것 그래서 그리고 그러나 는 다 도 들 등 또 또는 로 를 및 습니다 어 었 았 에 에게 에서
와 요 으로 은 을 의 이 이것 이다 있다 저 저것 하 하고 하다 하지만"""
_LISTS = {"en": _ENGLISH, "english": _ENGLISH, "ja": _JAPANESE, "japanese": _JAPANESE, "ko": _KOREAN, "korean": _KOREAN}
_FILE_NAME = re.compile(r".+\.(?:txt|csv|tsv)|\S*[/\\]\S*\w", re.IGNORECASE)


def list_stop_words(given: object) -> list[str]:
    """True is all three lists. A string is a file, or words and names of lists; a list is words and nothing else."""
    if isinstance(given, bool | None):
        given = "en ja ko" if given else ""
    if isinstance(given, os.PathLike) or (isinstance(given, str) and _FILE_NAME.fullmatch(given)):
        check_file(Path(given))
        words = " ".join(read_lines(Path(given))).replace(",", " ").split()
    elif isinstance(given, str):
        words = [word for name in given.split() for word in _LISTS.get(name, name).split()]
    elif isinstance(given, Iterable):
        words = list_texts(given)
    else:
        raise PolysimError(f"stop_words is true, en, ja, ko, a file or a list of words, not {given!r}.")
    return sorted(set(words))
