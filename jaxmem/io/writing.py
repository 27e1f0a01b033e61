"""Writing files that appear whole or not at all, and that hold users' text as text."""

import json
import os
import re
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd

DRAFTS = ".jaxmem-*.draft"
"""What a process that is killed may leave behind."""

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]*$)")


def write_whole(path: Path, content: bytes) -> None:
    draft = path.with_name(DRAFTS.replace("*", uuid4().hex))
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def as_csv(table: pd.DataFrame) -> str:
    """CSV at full precision, in which a spreadsheet will take no text for a formula."""
    text = table.select_dtypes(exclude=["number", "bool"])
    safe = table.copy(deep=False)
    for name, cells in text.items():
        codes, found = pd.factorize(cells)
        if (inert := list(map(_inert, found))) != list(found):
            safe[name] = np.array([*inert, None], object)[codes]
    return str(safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n"))


def as_json(table: pd.DataFrame) -> str:
    """A list of rows, with null for NaN, and since JSON has no infinity, text for that."""
    plain = (
        table.astype(object).replace({np.inf: "inf", -np.inf: "-inf"}).where(table.notna(), None)
    )
    return json.dumps(plain.to_dict("records"), ensure_ascii=False, default=str) + "\n"


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
