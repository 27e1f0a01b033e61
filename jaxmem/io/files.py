"""From a file to its header and cells, as text."""

import csv
import re
import warnings
from collections.abc import Callable, Iterator
from glob import glob
from io import StringIO
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TextIO
from zipfile import BadZipFile, ZipFile

import pandas as pd
from charset_normalizer import from_path

from jaxmem.core.checks import listed

MAX_BYTES, MAX_SHEET_BYTES, MAX_FILES, MAX_COLUMNS = 2 * 10**9, 5 * 10**8, 100_000, 5_000
_SUFFIXES = ".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xlsm"
_HEADER_LINES, _LINE, _CHUNK_CELLS = 50, 2**20, 2**22

type Finder = Callable[[list[list[str]]], tuple[int, int] | None]
"""From the first rows to how good a header they hold, the lowest being the best, and its row."""


def paths_of(source: Any) -> tuple[list[Path], bool]:
    """The files that a path, a folder, a pattern or a list stands for, and if it is just one."""
    is_one = isinstance(source, str | PathLike)
    if not is_one and not (isinstance(source, list | tuple) and source):
        raise TypeError(
            f"expected a file, a folder, a list of files or a DataFrame, got {source!r}"
        )
    paths: list[Path] = []
    for own in (Path(own).expanduser() for own in ([source] if is_one else source)):
        if own.is_file():
            paths.append(own)
            continue
        is_one, inside = False, own.iterdir() if own.is_dir() else map(Path, glob(str(own)))
        # Excel keeps a lock file beside an open workbook.
        found = sorted(x for x in inside if x.is_file() and not x.name.startswith((".", "~$")))
        skipped = (
            (x.name for x in own.iterdir() if x.is_dir() or x.suffix.lower() in (".xls", ".ods"))
            if own.is_dir()
            else ()
        )
        if shown := sorted(name for name in skipped if not name.startswith(".")):
            warnings.warn(f"{listed(shown)} in {own} was not read", stacklevel=3)
        found = [x for x in found if x.suffix.lower() in _SUFFIXES or not own.is_dir()]
        if not found:
            raise FileNotFoundError(f"there is no data file at {own}")
        paths += found
    if len(set(map(Path.resolve, paths))) < len(paths):
        raise ValueError("a file is listed twice, which would double its trials")
    if len(paths) > MAX_FILES or sum(path.stat().st_size for path in paths) > MAX_BYTES:
        raise ValueError(
            f"the data are over the limit of {MAX_BYTES // 10**9} GB or {MAX_FILES:,} files"
        )
    return paths, is_one


def cells_of(
    path: Path, sheet: str | None, finder: Finder
) -> tuple[list[str], str, list[pd.DataFrame]] | str:
    """The header, the separator and runs of rows indexed by line; or else the first line."""
    with _opened(path, sheet, finder) as text:
        if not isinstance(found := _header(text, finder), tuple):
            return found
        skipped, separator, header = found
        if len(header) > MAX_COLUMNS:
            raise ValueError(f"there are {len(header):,} columns; the limit is {MAX_COLUMNS:,}")
        text.seek(0)
        for _ in range(skipped):
            text.readline()
        return header, separator, list(_runs(text, separator, skipped, len(header)))


def _runs(text: TextIO, separator: str, skipped: int, columns: int) -> Iterator[pd.DataFrame]:
    # The header is read as a row, so that a longer row is an error and not an index.
    for number, run in enumerate(
        pd.read_csv(
            text, sep=separator, header=None, dtype=str, na_filter=False, low_memory=False,
            skip_blank_lines=False, skipinitialspace=True, chunksize=_CHUNK_CELLS // columns,
        )
    ):  # fmt: skip
        # Asked for categories, pandas would make numbers of a run's 001 and 1.000.
        coded = {n: pd.Categorical.from_codes(*pd.factorize(cells)) for n, cells in run.items()}
        run = pd.DataFrame(coded, run.index + skipped + 1)
        for _, cells in run.items():
            texts = cells.cat.categories
            texts = texts[texts.str.contains("\n", regex=False)]
            if len(texts := texts[texts.str.count(re.escape(separator)) >= columns - 1]):
                line = cells.isin(texts).idxmax()
                raise ValueError(
                    f"a quotation mark in line {line} is not closed, and swallows rows"
                )
        yield run.iloc[0 if number else 1 :]


def _opened(path: Path, sheet: str | None, finder: Finder) -> TextIO:
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _sheet(path, sheet, finder)
    decoded = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None or sheet is not None:
        raise ValueError(
            "this is neither text nor .xlsx" if sheet is None else "only .xlsx has sheets"
        )
    return path.open(encoding="utf-8-sig" if decoded.encoding == "utf_8" else decoded.encoding)


def _sheet(path: Path, sheet: str | None, finder: Finder) -> StringIO:
    """The one sheet that has data, as text with tabs."""
    try:
        with ZipFile(path) as packed:
            if sum(own.file_size for own in packed.infolist()) > MAX_SHEET_BYTES:
                raise ValueError(
                    f"unpacked, it is over {MAX_SHEET_BYTES // 10**6} MB; save it as CSV"
                )
        sheets = pd.read_excel(
            path, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except BadZipFile, KeyError:
        raise ValueError("this is not an .xlsx workbook, or it has a password") from None
    if sheet is not None and sheet not in sheets:
        raise ValueError(f"there is no sheet {sheet!r}, only {listed(sheets)}")
    texts = {
        name: StringIO(cells.to_csv(sep="\t", header=False, index=False), newline=None)
        for name, cells in sheets.items()
        if sheet in (None, name)
    }
    having = [name for name, text in texts.items() if isinstance(_header(text, finder), tuple)]
    if len(having) > 1:
        raise ValueError(f"the sheets {listed(having)} all hold data; choose one with sheet=")
    return texts[having[0] if having else next(iter(texts))]


def _header(text: TextIO, finder: Finder) -> tuple[int, str, list[str]] | str:
    text.seek(0)
    lines, found = list(islice(iter(lambda: text.readline(_LINE), ""), _HEADER_LINES)), []
    for separator in ",;\t|":
        rows = [
            next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            for line in lines
        ]
        if best := finder(rows := [[cell.strip() for cell in row] for row in rows]):
            found.append((*best, -len(rows[best[1]]), separator, rows[best[1]]))
    if not found:
        return next((line.strip() for line in lines if line.strip()), "")
    _, number, _, separator, header = min(found)
    return number, separator, header
