"""Where the commands' results go."""

import re
import sys
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy from matplotlib.figure import Figure

import jaxmem as jm
from jaxmem.cli.options import Format, Output
lazy from jaxmem.io.showing import rounded
lazy from jaxmem.io.writing import as_csv, as_json, write_whole

_FIGURES = ".png", ".pdf", ".svg"
# To lay out more would take minutes, for a table that nobody could read.
_READABLE_ROWS = 20_000


class Results:
    """The files that a command will write, which are checked before it does any work."""

    def __init__(self, output: Output, plot: Path | None = None, save: Path | None = None) -> None:
        self.output, self.plot, self.save = output, plot, save
        paths = [path for path in (output.out, plot, save) if path]
        if len(set(map(Path.resolve, paths))) < len(paths):
            raise ValueError("--out, --plot and --save must be different files")
        for path in paths:
            if path.is_dir() or not path.parent.is_dir():
                raise FileNotFoundError(f"{path} must be a file, in a folder that exists")
            self._check(path)
        if output.out and output.out.suffix.lower() in (".tsv", ".xlsx", ".xls", ".parquet"):
            raise ValueError("--out writes CSV or JSON, so the name should end in .csv or .json")
        if plot and plot.suffix.lower() not in _FIGURES:
            raise ValueError(f"--plot must end in one of {', '.join(_FIGURES)}")

    def _check(self, path: Path) -> None:
        if path.exists() and not self.output.overwrite:
            raise FileExistsError(f"{path} exists; pass --overwrite to replace it")

    def give(self, table: pd.DataFrame, result: Any = None) -> None:
        form, out = self.output.form, self.output.out
        if out is None:
            emit(table, form or Format.TABLE)
        else:
            form = form or (Format.JSON if out.suffix.lower() == ".json" else Format.CSV)
            self._write(out, _text(table, form).encode())
        if self.save:
            jm.save(result, self.save, overwrite=self.output.overwrite)
        if self.plot:
            figure, picture = Figure((5, 4.5), layout="constrained"), BytesIO()
            result.plot(ax=figure.add_subplot())
            figure.savefig(picture, format=self.plot.suffix[1:].lower(), dpi=200)
            self._write(self.plot, picture.getvalue())

    def _write(self, path: Path, content: bytes) -> None:
        self._check(path)
        write_whole(path, content)


def emit(table: pd.DataFrame, form: Format = Format.TABLE) -> None:
    """Write a table to standard output."""
    print(_text(table, form), end="")


def _text(table: pd.DataFrame, form: Format) -> str:
    if form is not Format.TABLE:
        return as_csv(table) if form is Format.CSV else as_json(table)
    if len(table) > _READABLE_ROWS:
        say(
            f"These are the first {_READABLE_ROWS:,} of {len(table):,} rows; --format csv gives all"
        )
    shown = table.head(_READABLE_ROWS).to_string(index=False, float_format=rounded)
    return _printable(shown) + "\n"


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


def _printable(text: str) -> str:
    """Text that cannot send commands to the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)
