"""Word breaking by ICU, through PyICU or its prebuilt wheels."""

import threading
from collections.abc import Iterable

import numpy as np

import polysim
from polysim_plugins._runs import SPACE, Array, Spans, kinds_of, runs, stretches_with
from polysim_plugins._words import cut_at_icu_boundaries, import_icu

# A break iterator holds its text and cannot be pickled, so each thread has its own.
_thread = threading.local()


class Icu:
    """Unicode word breaking, with a dictionary for Japanese. Korean particles stay attached."""

    splits_on_whitespace = True

    def __init__(self) -> None:
        icu = import_icu("icu")
        self.version = f"ICU {icu.ICU_VERSION}"

    def __call__(self, text: str) -> list[str]:
        return cut_at_icu_boundaries(text, _boundaries(text))

    def spans(self, text: str, codes: Array) -> Spans:
        """Cut a whole batch with one pass of ICU.

        A part with a sign, such as -5, or with a character that is not one UTF-16 unit is left to the plain call.
        """
        is_filled = kinds_of(codes) != SPACE
        is_sign = (codes == ord(".")) | (codes == ord("-")) | (codes == ord("−"))
        is_sign[:-1] &= (codes[1:] - ord("0") < 10) | (codes[1:] > 0xFF)
        is_special = is_sign | (codes == ord("#")) | (codes == ord("+")) | (codes >= 0xD800)
        whole = is_filled.copy()
        whole[stretches_with(np.flatnonzero(is_special), is_filled)] = False
        lines = np.where(whole, codes, ord("\n")).astype("<u2").tobytes().decode("utf-16-le")
        is_cut = np.zeros(len(codes), bool)
        is_cut[np.fromiter(_boundaries(lines), np.int64) - 1] = True
        starts, ends, _ = runs(is_filled.view(np.uint8), ((is_cut & whole)[:-1] | np.diff(is_filled)))
        return starts, ends, whole.take(starts)


def _boundaries(text: str) -> Iterable[int]:
    if not hasattr(_thread, "breaker"):
        import icu

        _thread.breaker = icu.BreakIterator.createWordInstance(icu.Locale.getRoot())
    _thread.breaker.setText(text)
    return _thread.breaker  # type: ignore[no-any-return]


@polysim.hookimpl
def polysim_register_tokenizers(register: polysim.Register) -> None:
    register("icu", Icu)
