"""From cells of text to numbers, where that loses nothing."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

MEASURES = "correct", "recall", "b_recalled", "c_recalled", "latency"
_TIMES = "delay", "lag", "interval", "seconds_per_item"
QUANTITIES = (
    *MEASURES, "similarity", "distance", "same", "old", "responded", *_TIMES, "count", "rating",
    "confidence",
)  # fmt: skip
"""These are not ids, so ``.5`` and ``0.50`` are numbers, and ``NA`` is an empty cell."""

BLANKS = "na", "n/a", "#n/a", "nan", "none", "null", ".", "-"
_PLAIN, _ANY = r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?", r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_COMMA, _GROUPED = r"[-+]?\d*,\d+(?:[eE][-+]?\d+)?", r"-?[1-9]\d{{0,2}}{}\d{{3}}"
_IDS = 10**6


class Cells:
    """A column's distinct ``texts``, stripped and with NaN for none, and each row's place there."""

    def __init__(self, runs: Sequence[pd.Series]) -> None:
        runs = [own.cat.remove_unused_categories() for own in runs]
        texts = [pd.Series(own.cat.categories, dtype=str) for own in runs]
        firsts = np.cumsum([0, *map(len, texts)], dtype=np.int32)
        stripped = pd.concat([*texts, pd.Series([""], dtype=str)], ignore_index=True).str.strip()
        self.texts = stripped.where(stripped != "")
        codes = (own.cat.codes.to_numpy(np.int32) for own in runs)
        self.codes = np.concatenate(
            [np.where(x < 0, firsts[-1], x + n) for x, n in zip(codes, firsts, strict=False)]
        )

    def where(self, is_chosen: pd.Series) -> np.ndarray:
        return np.asarray(is_chosen.to_numpy(bool)[self.codes])

    def keep(self, is_kept: np.ndarray) -> None:
        self.codes = self.codes[is_kept]
        self.texts = self.texts.where(np.bincount(self.codes, minlength=len(self.texts)) > 0)

    def has_decimal_commas(self) -> bool:
        """Whether it has a comma that cannot be marking thousands."""
        written = self.texts.dropna()
        commas = written[written.str.fullmatch(_COMMA)]
        is_numeric = len(commas) and (
            written.str.fullmatch(_ANY) | written.str.lower().isin(BLANKS)
        ).sum() + len(commas) == len(written)
        return bool(is_numeric and not commas.str.fullmatch(_GROUPED.format(",")).all())

    def grouped(self, marks: str) -> str | None:
        """An example, if each of its points or commas may be marking thousands."""
        marked = self.texts[self.texts.str.contains(marks)]
        is_grouped = len(marked) and marked.str.fullmatch(_GROUPED.format(marks)).all()
        return marked.iloc[0] if is_grouped else None

    def values(self, name: str, commas: bool) -> pd.Series:
        """``commas`` says whether the file's decimals have them."""
        name = name.lower()
        # A delay may well be called "none".
        blanks = ("na", "nan") if name in _TIMES else BLANKS if name in QUANTITIES else ()
        texts = self.texts.where(~self.texts.str.lower().isin(blanks))
        if name == "count" or (commas and name in QUANTITIES):
            has_hundreds = name == "count" or texts.str.fullmatch(r"\d{3}").any()
            refuse_thousands(name, self.grouped("[.,]" if has_hundreds else r"\."))
        numbers = _numbers(name, texts.str.replace(",", ".", regex=False) if commas else texts)
        if numbers is None:
            return pd.Series(texts.array.take(self.codes))
        is_whole = (numbers % 1 == 0) & (np.abs(numbers) < 2**53)
        if is_whole[self.codes].all():
            numbers = np.where(is_whole, numbers, 0).astype(int)
        return pd.Series(numbers[self.codes])


def _numbers(name: str, texts: pd.Series) -> np.ndarray | None:
    """None if some cell is not one, or if that would change an id."""
    has_point = texts.str.fullmatch(r"-?\d+\.\d+")
    if name == "subject" and has_point.any() and not texts.dropna().str.endswith(".0").all():
        return None
    if has_point.any():
        # Among numbers with decimals, which are seldom ids, NA is an empty cell too.
        texts = texts.where(~texts.str.lower().isin(BLANKS))
    # Times such as 01 may be the labels of conditions.
    is_loose = name in QUANTITIES and (name not in _TIMES or texts.str.contains("[.eE]").any())
    if not (texts.isna() | texts.str.fullmatch(_ANY if is_loose else _PLAIN)).all():
        return None
    numbers = np.asarray(texts.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan))
    # Items 1.1 and 1.10 are different, but so many values are not ids.
    is_id = name not in QUANTITIES and len(texts) <= _IDS
    return None if is_id and pd.Series(numbers).nunique() < texts.nunique() else numbers


def refuse_thousands(name: str, example: str | None) -> None:
    if example is not None:
        raise ValueError(
            f"{name} has {example!r}, whose mark may be of thousands or of decimals; save the "
            "numbers with no separator of thousands"
        )
