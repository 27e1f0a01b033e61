"""The options that several commands share, in groups that arrive as one argument."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def one(text: str, metavar: str | None = None, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text)


def many(metavar: str, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=f"{text} Repeatable.", show_default=False)


Words = list[str] | None
ModelName = Annotated[
    str, typer.Argument(help="A name from `jaxmem models`, or FILE.py:Class for your own.")
]
Files = Annotated[list[str], typer.Argument(help="CSV, TSV or xlsx files, or a folder of them.")]
Seed = Annotated[int, one("The same seed gives the same result.")]
Plot = Annotated[Path | None, one("Draw the result in this PNG, PDF or SVG file.", "FILE")]
Save = Annotated[Path | None, one("Keep the whole result in this file, for jm.load.", "FILE")]


@dataclass(frozen=True)
class Setup:
    """The model's values, and the task."""

    values: Annotated[Words, many("NAME=VALUE", "Set a parameter or option.", "--set")] = None
    fixed: Annotated[Words, many("NAME=VALUE", "The same, and hold it in a fit.")] = None
    task: Annotated[str | None, one("A task from `jaxmem models`, a TOML file, or example.")] = None
    task_set: Annotated[Words, many("NAME=VALUE", "Set an argument of the task.")] = None
    ratings: Annotated[int | None, one("Points on the rating scale.")] = None
    list_length: Annotated[int | None, one("Items per study list.")] = None
    lists: Annotated[int | None, one("Study lists per subject.")] = None


@dataclass(frozen=True)
class Choices:
    """What is estimated."""

    free: Annotated[Words, many("NAME", "Estimate one that is fixed by default.")] = None
    shared: Annotated[Words, many("NAME", "One value for all groups.")] = None
    vary: Annotated[Words, many("NAME=COLUMN", "A value for each level; or 'NAME ~ FORMULA'.")] = (
        None
    )
    prior: Annotated[Words, many("NAME={median=,sd=,spread=}", "Replace a prior.")] = None


@dataclass(frozen=True)
class Reading:
    """How the files are read and grouped."""

    column: Annotated[Words, many("STANDARD=OWN", "Rename, as in subject=ID; none drops it.")] = (
        None
    )
    where: Annotated[Words, many("COLUMN=VALUE,...", "Keep only these rows.")] = None
    recode: Annotated[Words, many("COLUMN:CODE=MEANING,...", "As in status:1=old,2=new.")] = None
    scale: Annotated[str | None, one("The ratings for sure new and sure old.", "NEW,OLD")] = None
    wide: Annotated[str | None, one("Columns of counts, as in n_{status}_{rating}.", "PATTERN")] = (
        None
    )
    sheet: Annotated[str | None, one("The workbook's sheet.", "NAME")] = None
    by: Annotated[Words, many("COLUMN", "Groups: subject, or none to pool.")] = None
    pool: Annotated[Words, many("COLUMN", "Add this column's levels up.")] = None


@dataclass(frozen=True)
class Output:
    form: Annotated[
        Format | None, one("By default a table to read, or what --out ends in.", None, "--format")
    ] = None
    out: Annotated[Path | None, one("Write the table here, not to the screen.", "FILE")] = None
    overwrite: Annotated[bool, one("Replace files that exist.", None, "--overwrite")] = False


def grouped(command: Callable) -> Callable:
    """The command with each of those groups spelled out, as Typer needs."""
    given = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        own.name: own.annotation for own in given if is_dataclass(own.annotation)
    }
    flat = [
        own.replace(kind=own.KEYWORD_ONLY)
        for outer in given
        for own in (
            inspect.signature(groups[outer.name]).parameters.values()
            if outer.name in groups
            else [outer]
        )
    ]

    @wraps(command)
    def spelled(**options: Any) -> None:
        for name, group in groups.items():
            options[name] = group(**{own.name: options.pop(own.name) for own in fields(group)})
        command(**options)

    del spelled.__wrapped__
    spelled.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    spelled.__annotations__ = {own.name: own.annotation for own in flat}
    return spelled
