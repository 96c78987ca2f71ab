"""Korean morphemes from kiwipiepy."""

import functools
import os
import re
import threading
from collections.abc import Sequence
from typing import Any

import polysim
from polysim_plugins._analyser import Analyser, Morpheme
from polysim_plugins._words import HANGUL

# The engine takes 500 MB and runs a batch on all cores, so a process has one, which is given a batch at a time.
_engine_in_use = threading.Lock()


class Kiwi(Analyser):
    """Korean morphemes or their lemmas, by Kiwi."""

    script = re.compile(f"[{HANGUL}]")
    tags = tuple(
        "NNG NNP NNB NR NP VV VA VX VCP VCN MM MAG MAJ IC JKS JKC JKG JKO JKB JKV JKQ JX JC EP EF EC ETN ETM "  # noqa: SIM905
        "XPN XSN XSV XSA XSM XR".split()
    )
    content_tags = ("NNG", "NNP", "NR", "VV", "VA", "VCN", "MAG", "XPN", "XR")
    symbol_tags = ("S", "W", "UN")

    def __init__(self, lemmas: bool = False, pos: str | Sequence[str] = "all") -> None:
        super().__init__("kiwi", ["kiwipiepy", "kiwipiepy_model"], lemmas, pos)

    def analyse(self, pieces: list[str]) -> list[list[Morpheme]]:
        if not pieces:
            return []
        with _engine_in_use:
            engine, loaded_in = _load()
            # A batch goes to the engine's threads, which a forked child does not have.
            analysed = engine.tokenize(pieces) if loaded_in == os.getpid() else map(engine.tokenize, pieces)
            return [[Morpheme(one.start, one.end, one.lemma, one.tag) for one in found] for found in analysed]


@functools.cache
def _load() -> tuple[Any, int]:
    """The engine, and the id of the process that loaded it."""
    import kiwipiepy

    # The dictionary of names of several words would give tokens with spaces, and slows the start.
    return kiwipiepy.Kiwi(load_multi_dict=False), os.getpid()


@polysim.hookimpl
def polysim_register_tokenizers(register: polysim.Register) -> None:
    register("kiwi", Kiwi)
