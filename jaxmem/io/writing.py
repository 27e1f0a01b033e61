"""Writing files that appear whole or not at all, and that hold users' text as text."""

import json
import os
import re
from io import BytesIO
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd
import pyarrow as pa
lazy from pyarrow import csv

DRAFTS = ".jaxmem-*.draft"
"""What a process that is killed may leave behind."""

_MANY_ROWS, _QUOTED = 10_000, re.compile(r'[",\r\n]')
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
    safe, is_plain = table.copy(deep=False), len(table) > _MANY_ROWS and table.shape[1] > 1
    for name, cells in table.select_dtypes(exclude="number").items():
        codes, found = pd.factorize(cells)
        is_plain &= all(isinstance(own, str) and not _QUOTED.search(own) for own in found)
        if (inert := list(map(_inert, found))) != list(found):
            safe[name] = np.array([*inert, None], object)[codes]
    safe = safe.rename(columns=_inert)
    text = str(safe.head(0 if is_plain else len(safe)).to_csv(index=False, lineterminator="\n"))
    if not is_plain:
        return text
    # Arrow is ten times as fast, but would put quotation marks around all text or none.
    rows, options = BytesIO(), csv.WriteOptions(include_header=False, quoting_style="none")
    csv.write_csv(pa.Table.from_pandas(safe, preserve_index=False), rows, options)
    return text + rows.getvalue().decode()


def as_json(table: pd.DataFrame) -> str:
    """A list of rows, with null for NaN, and since JSON has no infinity, text for that."""
    plain = (
        table.astype(object).replace({np.inf: "inf", -np.inf: "-inf"}).where(table.notna(), None)
    )
    return json.dumps(plain.to_dict("records"), ensure_ascii=False, default=str) + "\n"


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
