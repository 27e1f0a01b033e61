"""Declaring a model's parameters and options."""

from collections.abc import Hashable, Mapping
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
    """

    median: float | tuple[float, ...] | None = None
    sd: Value = None
    spread: Value = None

    def __post_init__(self) -> None:
        if not all(x is None or (isfinite(x) and x > 0) for x in (self.sd, self.spread)):
            raise ValueError(f"a prior's sd and spread must be positive, got {self}")
        if np.ndim(self.median):  # type: ignore[arg-type]
            object.__setattr__(self, "median", tuple(np.asarray(self.median).tolist()))

    def over(self, base: Prior) -> Prior:
        """This prior, with what it leaves out taken from ``base``."""
        return replace(base, **{name: x for name, x in vars(self).items() if x is not None})


class Levels(eqx.Module):
    """A parameter that takes a value for each level of a column.

    Examples
    --------
    >>> float(Levels("strength", {"weak": 1.0, "strong": 2.0})["strong"])
    2.0
    """

    column: str = eqx.field(static=True)
    labels: tuple[Hashable, ...] = eqx.field(static=True)
    values: tuple[Value, ...]

    def __init__(self, column: str, values: Mapping[Any, Value]) -> None:
        if not values:
            raise ValueError(f"Levels of {column!r} needs at least one level")
        self.column = column
        self.labels = tuple(values)
        self.values = tuple(as_value(value) for value in values.values())

    def __getitem__(self, label: Hashable) -> Value:
        self.check(label)
        return self.values[self.labels.index(label)]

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
        The range over which fitting may tabulate a numerical likelihood, and then searches.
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
