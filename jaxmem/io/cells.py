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

    def values(self, name: str, commas: bool) -> pd.Series:
        """``commas`` says whether the file's decimals have them."""
        texts, is_quantity = self.texts, name.lower() in QUANTITIES
        # A delay may well be called "none".
        blanks = ("na", "nan") if name.lower() in _TIMES else BLANKS if is_quantity else ()
        texts = texts.where(~texts.str.lower().isin(blanks))
        _refuse_thousands(name, texts.dropna(), commas)
        digits = texts.str.replace(",", ".", regex=False) if commas else texts
        # Among numbers with decimals, which are seldom ids, NA is an empty cell too.
        is_blank = digits.isna() | (
            digits.str.lower().isin(BLANKS) & digits.str.fullmatch(r"-?\d+\.\d+").any()
        )
        if (is_blank | digits.str.fullmatch(_ANY if is_quantity else _PLAIN)).all():
            numbers = (
                digits.where(~is_blank).astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
            )
            known = numbers[~is_blank]
            # Ids 1.1 and 1.10 are different people.
            if (
                is_quantity
                or len(known) > _IDS
                or len(np.unique(known)) == digits[~is_blank].nunique()
            ):
                is_whole = (
                    not self.where(is_blank).any()
                    and (known % 1 == 0).all()
                    and (abs(known) < 2**53).all()
                )
                return pd.Series(
                    (np.nan_to_num(numbers).astype(int) if is_whole else numbers)[self.codes]
                )
        return pd.Series(texts.array.take(self.codes))


def _refuse_thousands(name: str, written: pd.Series, commas: bool) -> None:
    marks = (
        "[.,]"
        if name.lower() == "count"
        else r"\."
        if commas and name.lower() in QUANTITIES
        else ""
    )
    marked = written[written.str.contains(marks)] if marks else written[:0]
    if len(marked) and marked.str.fullmatch(_GROUPED.format(marks)).all():
        raise ValueError(
            f"{name} has {marked.iloc[0]!r}, whose mark may be of thousands or of decimals; save "
            "the numbers with no separator of thousands"
        )
