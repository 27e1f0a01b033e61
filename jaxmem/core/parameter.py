"""Declaring a model's parameters and options."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isfinite
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np

from jaxmem.core.checks import is_traced, listed
from jaxmem.core.supports import Support

type Value = Any
"""A parameter's value: a number, an array, `Levels`, or None where the task decides."""

type Column = str | tuple[str, ...]
"""One column, or several whose levels are tuples."""


@dataclass(frozen=True)
class Prior:
    """A parameter's prior, normal on its link scale. What is left out keeps its default.

    Parameters
    ----------
    median
        The prior median of the group, on the natural scale.
    sd
        The prior SD of the group's location, on the link scale.
    spread
        The scale of the half-normal prior on the SD between subjects, on the link scale.
    effect
        In a formula, the prior SD of the difference between two conditions, or of the change
        over two SDs of a covariate. By default it is ``sd``.
    item_spread
        As ``spread``, for the SD between items. By default it is ``spread``.
    """

    median: float | tuple[float, ...] | None = None
    sd: Value = None
    spread: Value = None
    effect: Value = None
    item_spread: Value = None

    def __post_init__(self) -> None:
        widths = self.sd, self.spread, self.effect, self.item_spread
        if not all(x is None or (isfinite(x) and x > 0) for x in widths):
            raise ValueError(f"a prior's sd and spread must be positive, got {self}")
        if np.ndim(self.median):  # type: ignore[arg-type]
            object.__setattr__(self, "median", tuple(np.asarray(self.median).tolist()))

    def over(self, base: Prior) -> Prior:
        """This prior, with what it leaves out taken from ``base``."""
        return replace(base, **{name: x for name, x in vars(self).items() if x is not None})


class Levels(eqx.Module):
    """A parameter that takes a value for each level of a column.

    With a tuple of columns, each level is a tuple.

    Examples
    --------
    >>> float(Levels("strength", {"weak": 1.0, "strong": 2.0})["strong"])
    2.0
    """

    column: Column = eqx.field(static=True)
    labels: tuple[Hashable, ...] = eqx.field(static=True)
    values: tuple[Value, ...]

    def __init__(self, column: Column, values: Mapping[Any, Value]) -> None:
        if not values:
            raise ValueError(f"Levels of {column!r} needs at least one level")
        if not isinstance(column, str):
            column = tuple(column)
            if len(column) < 2 or any(np.shape(label) != (len(column),) for label in values):
                raise ValueError(f"Levels of {column!r} needs a tuple of labels for each value")
        self.column = column
        self.labels = tuple(values)
        self.values = tuple(as_value(value) for value in values.values())

    def __getitem__(self, label: Hashable) -> Value:
        self.check(label)
        return self.values[self.labels.index(label)]

    @property
    def columns(self) -> tuple[str, ...]:
        return columns_of(self.column)

    def rows(self) -> list[dict[str, Hashable]]:
        """The column values of each level."""
        return [row_of(self.column, label) for label in self.labels]

    def within(self, row: Mapping[str, Hashable]) -> Value:
        """What is left to vary on trials with these column values; None if no level has them."""
        rest = packed([column for column in self.columns if column not in row])
        found = {
            level_of(rest, own): value
            for own, value in zip(self.rows(), self.values, strict=True)
            if all(row.get(column, label) == label for column, label in own.items())
        }
        return found.get(None) if rest is None or not found else Levels(rest, found)

    def check(self, label: Hashable) -> None:
        if label not in self.labels:
            raise ValueError(
                f"no value is given for {self.column} = {label!r}, only for {listed(self.labels)}"
            )

    def __repr__(self) -> str:
        shown = ", ".join(f"{label!r}: {show(self[label])}" for label in self.labels)
        return f"Levels({self.column!r}, {{{shown}}})"


@dataclass(frozen=True)
class Spec:
    """Everything declared about one parameter; see `param`."""

    default: Value
    support: Support
    prior: Prior
    plausible: tuple[float, float] | None
    symbol: str
    meaning: str
    free: bool
    optional: bool
    applies: tuple[tuple[str, Hashable], ...]
    per_item: bool
    tabulated: tuple[float, float] | None


def param(
    default: Value,
    support: Support,
    *,
    prior: Prior | None = None,
    plausible: tuple[float, float] | None = None,
    symbol: str = "",
    meaning: str = "",
    free: bool = True,
    optional: bool = False,
    applies: Mapping[str, Hashable] | None = None,
    per_item: bool = False,
    tabulated: tuple[float, float] | None = None,
) -> Any:
    """Declare a parameter of a `Model`.

    Parameters
    ----------
    default
        None if it depends on the task, in which case `Model.defaults` supplies it.
    support, prior, plausible
        Its valid values, its prior, and the range that recovery studies and restarts draw from.
    symbol, meaning
        The published symbol, and a phrase for tables and help.
    free
        Whether it is estimated unless ``fixed=`` says otherwise.
    optional
        Whether None has a meaning of its own, such as no noise, and stays None until freed.
    applies
        The only trials that depend on it, such as ``{"status": "old"}``.
    per_item
        Whether the model accepts a value for each item class of a list.
    tabulated
        The range over which a likelihood may be tabulated or learned, and fits then search.
    """
    prior = (prior or Prior()).over(Prior(sd=1.0, spread=0.5))
    spec = Spec(
        default, support, prior, plausible, symbol, meaning, free, optional,
        tuple((applies or {}).items()), per_item, tabulated,
    )  # fmt: skip
    return eqx.field(default=default, converter=as_value, kw_only=True, metadata={"spec": spec})


def option(default: Any) -> Any:
    """Declare a static option of a `Model`, such as a size. Changing it recompiles."""
    return eqx.field(default=default, static=True, kw_only=True)


def columns_of(column: Column | None) -> tuple[str, ...]:
    return () if column is None else (column,) if isinstance(column, str) else column


def packed(columns: Sequence[str]) -> Column | None:
    """The inverse of `columns_of`."""
    return tuple(columns) if len(columns) > 1 else next(iter(columns), None)


def level_of(column: Column | None, row: Mapping[str, Hashable]) -> Hashable:
    """A row's level of one column or several, or None of none."""
    if isinstance(column, tuple):
        return tuple(row[name] for name in column)
    return None if column is None else row[column]


def row_of(column: Column | None, level: Any) -> dict[str, Hashable]:
    """The inverse of `level_of`."""
    labels = level if isinstance(column, tuple) else (level,)
    return dict(zip(columns_of(column), labels, strict=False))


def as_value(value: Value) -> Value:
    """Hold numbers as float64, so that none is rounded before a verb chooses the precision."""
    if value is None or isinstance(value, Levels):
        return value
    if is_traced(value):
        return jnp.asarray(value) * 1.0
    if isinstance(value, jnp.ndarray) and jnp.issubdtype(value.dtype, jnp.floating):
        return value
    try:
        return np.array(value, np.float64)
    except TypeError, ValueError:
        raise TypeError(f"a parameter takes numbers or jm.Levels, got {value!r}") from None


def show(value: Value) -> str:
    """A short text form of a value."""
    if not eqx.is_array(value) or is_traced(value):
        return repr(value)
    return np.array2string(
        np.asarray(value), separator=", ", threshold=24, formatter={"all": "{:.4g}".format}
    )
