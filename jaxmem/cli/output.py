"""Where the commands' results go."""

import re
import sys
from enum import StrEnum
from itertools import count
from pathlib import Path

lazy import pandas as pd

lazy from jaxmem.io.writing import as_csv


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"


def emit(table: pd.DataFrame, form: Format = Format.TABLE) -> None:
    """Write a table to standard output."""
    if form is Format.CSV:
        print(as_csv(table), end="")
    else:
        print(_printable(table.to_string(index=False, float_format=_rounded)))


def say(*lines: str) -> None:
    """Write remarks to standard error, so that standard output holds only the table."""
    print(_printable("\n".join(lines)), file=sys.stderr)


def empty_folder(out: Path | None, usual: str) -> Path:
    if out is None:
        choices = (Path(usual + (f"-{n}" if n > 1 else "")) for n in count(1))
        out = next(folder for folder in choices if not folder.exists())
    out.mkdir(parents=True, exist_ok=True)
    if any(out.iterdir()):
        raise FileExistsError(f"{out} is not empty, and nothing in it will be overwritten")
    return out


def _rounded(value: float) -> str:
    return f"{value:.4g}" if abs(value) < 100 else f"{value:.2f}"


def _printable(text: str) -> str:
    """Text that cannot send commands to the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)
