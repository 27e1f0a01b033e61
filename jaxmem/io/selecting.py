"""Choosing rows and translating codes, while the cells are still text."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxmem.core.checks import listed
from jaxmem.io import columns as checks
from jaxmem.io.cells import Cells


def selected(
    cells: dict[str, Any],
    index: pd.Index,
    commas: bool,
    names: dict,
    where: Mapping,
    recode: Mapping,
) -> pd.DataFrame:
    """Types are decided from the rows that are kept."""
    known = {name.lower(): name for name in cells} | {name: name for name in cells}
    known = {str(own).strip().lower(): name for name, own in names.items() if own} | known

    def as_text(name: str) -> Cells:
        if (own := known.get(name, known.get(str(name).strip().lower()))) is None:
            raise ValueError(f"there is no column {name!r}, only {listed(cells, 20)}")
        if not isinstance(cells[own], Cells):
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
            if not _is(own, value).any():
                raise ValueError(
                    f"no row has {name} = {value!r}; it has {listed(own.texts.dropna().unique())}"
                )
        kept &= np.logical_or.reduce([own.where(_is(own, value)) for value in wanted])
    for name, meanings in recode.items():
        own = as_text(name)
        for is_code, meaning in [(_is(own, code), meaning) for code, meaning in meanings.items()]:
            own.texts = own.texts.mask(is_code, None if meaning is None else _written(meaning))
    table, is_all = {}, kept.all()
    for name in list(cells):
        own = cells.pop(name)
        if isinstance(own, Cells):
            if not is_all:
                own.keep(kept)
            table[name] = own.values(name, commas).array
        else:
            table[name] = own.array[kept]
    return pd.DataFrame(table, index[kept], copy=False)


def _written(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value % 1 == 0 else value).strip()


def _is(cells: Cells, value: Any) -> pd.Series:
    """Whatever the letter case, and for a number however it is written."""
    if value is None:
        return cells.texts.isna()
    is_number = isinstance(value, int | float | np.number) and not isinstance(value, bool)
    if is_number:
        return pd.to_numeric(cells.texts.str.replace(",", "."), errors="coerce") == value
    return cells.texts.str.lower() == _written(value).lower()
