"""Choosing rows and translating codes, while the cells are still text."""

import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxmem.core.checks import listed
from jaxmem.io import columns as checks
from jaxmem.io.cells import Cells

_IDS = "subject", "stimulus", "item"


def selected(
    cells: dict[str, Any],
    index: pd.Index,
    commas: bool,
    names: dict,
    where: Mapping,
    recode: Mapping,
) -> tuple[pd.DataFrame, dict[str, str | None]]:
    """Types are decided from the rows that are kept. It also gives each `Cells.grouped`."""
    known = {name.lower(): name for name in cells} | {name: name for name in cells}
    known = {str(own).strip().lower(): name for name, own in names.items() if own} | known

    def resolved(name: str) -> str:
        if (own := known.get(name, known.get(str(name).strip().lower()))) is None:
            raise ValueError(f"there is no column {name!r}, only {listed(cells, 20)}")
        return own

    def as_text(name: str) -> Cells:
        if not isinstance(cells[own := resolved(name)], Cells):
            cells[own] = Cells(
                [cells[own].astype("category").map(_written, na_action="ignore").astype("category")]
            )
        return cells[own]  # type: ignore[no-any-return]

    kept = np.zeros(len(index), bool)
    for name, own in cells.items():
        if name != checks.SOURCE and not (name == "subject" and checks.SOURCE in cells):
            kept |= (
                own.where(own.texts.notna()) if isinstance(own, Cells) else own.notna().to_numpy()
            )
    for name, wanted in where.items():
        own, wanted = (
            as_text(name),
            [*wanted] if np.ndim(wanted) or isinstance(wanted, set | range) else [wanted],
        )
        for value in wanted:
            if not _is(own, value, resolved(name)).any():
                raise ValueError(
                    f"no row has {name} = {value!r}; it has {listed(own.texts.dropna().unique())}"
                )
        kept &= np.logical_or.reduce(
            [own.where(_is(own, value, resolved(name))) for value in wanted]
        )
    for name, meanings in recode.items():
        own = as_text(name)
        for code, is_code in {code: _is(own, code, resolved(name)) for code in meanings}.items():
            if not is_code.any():
                warnings.warn(f"no row has {name} = {code!r} to recode", stacklevel=3)
            own.texts = own.texts.mask(
                is_code, None if meanings[code] is None else _written(meanings[code])
            )
    table, grouped, is_all = {}, {}, kept.all()
    for name in list(cells):
        own = cells.pop(name)
        if isinstance(own, Cells):
            if not is_all:
                own.keep(kept)
            table[name] = own.values(name, commas).array
            grouped[name] = own.grouped("[.,]") if table[name].dtype.kind in "if" else None
        else:
            table[name] = own.array[kept]
    return pd.DataFrame(table, index[kept], copy=False), grouped


def _written(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value % 1 == 0 else value).strip()


def _is(cells: Cells, value: Any, name: str) -> pd.Series:
    """Whatever the letter case, and however a number is written, unless that tells labels apart."""
    if value is None:
        return cells.texts.isna()
    text = _written(value)
    if (is_same := cells.texts == text).any() and (
        name in _IDS or (len(text) == 1 and text.isalpha())
    ):
        return is_same
    if name not in _IDS and re.fullmatch(r"-?\d+(\.\d+)?", text):
        return pd.to_numeric(cells.texts.str.replace(",", "."), errors="coerce") == float(text)
    return cells.texts.str.lower() == text.lower()
