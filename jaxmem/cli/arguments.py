"""From the command line's words to models and tasks."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import pandas as pd

from jaxmem.core import EvidenceModel, Model
from jaxmem.core.checks import listed
from jaxmem.io.designs import scale_of
from jaxmem.models import ALL
from jaxmem.tasks import Recognition


def names(given: list[str] | None) -> list[str]:
    """Names from a repeated option, each of which may hold several with commas between."""
    return [name.strip() for item in given or () for name in item.split(",")]


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    result: dict[str, str] = {}
    for item in given or ():
        name, _, value = (part.strip() for part in item.partition("="))
        if not (name and value):
            raise ValueError(f"{option} takes NAME=VALUE, got {item!r}")
        if result.setdefault(name, value) != value:
            raise ValueError(f"{option} gives {name} twice")
    return result


def named[T](what: str, name: object, known: Mapping[str, T]) -> T:
    if str(name).lower() not in known:
        raise ValueError(f"there is no {what} {name!r}; choose from {listed(known, 100)}")
    return known[str(name).lower()]


def model(name: str, fixed: dict[str, str]) -> tuple[Model, list[str]]:
    """The model with these values, and which of them are parameters, not options."""
    kind = named("model", name, ALL)
    options = {field.name for field in fields(kind) if field.repr} - set(kind.specs())
    held = [key for key in fixed if key not in options]
    worded = {field.name for field in fields(kind) if isinstance(field.default, str)}
    words: dict[str, Any] = {key: text for key, text in fixed.items() if key in worded}
    values: dict[str, Any] = {key: _numbers(key, fixed[key]) for key in fixed if key not in words}
    for key, numbers in values.items():
        if key in options or not kind.spec(key).support.vector:
            if len(numbers) > 1:
                raise ValueError(f"{key} takes one number, got {fixed[key]!r}")
            values[key] = int(numbers[0]) if numbers[0].is_integer() else numbers[0]
    return kind(**values, **words), held


def task(
    model: Model, data: pd.DataFrame, ratings: int | None, list_length: int | None, lists: int
) -> Recognition | None:
    """The task that the options describe, or None where the data determine it."""
    if list_length is None and isinstance(model, EvidenceModel):
        raise ValueError(f"{type(model).__name__} depends on the study list: give --list-length")
    if list_length is None and ratings is None:
        return None
    return Recognition(list_length, scale_of(data) if ratings is None else ratings, lists)


def _numbers(name: str, text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise ValueError(f"{name} takes numbers, got {text!r}") from None
