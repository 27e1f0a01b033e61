"""Laying out the free parameters of a model for a design."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from jaxmem.core import REAL, Model, Spec
from jaxmem.core.supports import COEFFICIENTS, Linked
from jaxmem.inference.layout import Entry, Layout
from jaxmem.inference.regression import Matrix, Regression, as_matrix
from jaxmem.inference.roles import Roles
from jaxmem.tasks.design import Design
from jaxmem.tasks.networks import Reach

MAX_PARAMETERS = 1000


def place(
    roles: Roles, model: Model, design: Design, free: Sequence[str], observed: np.ndarray | None,
    regressions: Mapping[str, Regression],
) -> Layout:  # fmt: skip
    """``observed`` marks the design's rows that have any data."""
    entries: list[Entry] = []
    idle: list[tuple[str, Hashable]] = []
    for name in free:
        spec, column, unit = (
            design.spec(model, name),
            roles.vary.get(name),
            model.unit(name, design.lead),
        )
        shape, shared = design.shape_of(model, name), name in roles.shared
        length = prod(shape)
        levels = design.levels(model, name, column)
        used = used_levels(name, column, levels, observed)
        idle += [(name, level) for level in levels if level not in used]
        limits = link_limits(spec, unit, length)
        width, start = len(limits[0]), entries[-1].stop if entries else 0
        if not width:
            raise ValueError(f"{name} has nothing to estimate in this task; fix it")
        first = Entry(
            name, column, None, spec.support, unit, length, 0, 0, shared, (), limits, shape=shape
        )
        if name in regressions:
            own = _terms(first, regressions[name], used)
        else:
            own = [replace(first, level=level, rows=tuple(rows)) for level, rows in used.items()]
        starts = range(start, start + width * len(own), width)
        entries += [replace(e, start=n, stop=n + width) for e, n in zip(own, starts, strict=True)]
    for name, given in model.varied().items():
        if name not in free and observed is not None:
            levels = design.levels(model, name, given.column)
            unseen = (level for level, rows in levels.items() if not observed[rows].any())
            idle += [(name, level) for level in unseen if level not in given.labels]
    if entries[-1].stop > MAX_PARAMETERS:
        raise ValueError(f"{entries[-1].stop} free parameters exceed the limit of {MAX_PARAMETERS}")
    return Layout(
        tuple(entries), tuple(idle), tuple(regressions[n] for n in free if n in regressions)
    )


def used_levels(
    name: str, column: object, levels: Mapping[Hashable, list[int]], observed: np.ndarray | None
) -> dict[Hashable, list[int]]:
    """The levels that have data, with the rows that depend on each."""
    used = {k: rows for k, rows in levels.items() if observed is None or observed[rows].any()}
    if column is not None and any(None in (k if isinstance(k, tuple) else (k,)) for k in used):
        raise ValueError(f"{name} varies by {column!r}, which is empty on some of its trials")
    if not any(used.values()):
        raise ValueError(f"no trial in the data depends on {name}; fix it, or add such trials")
    return used


def link_limits(spec: Spec, unit: float, length: int) -> Matrix:
    """The ends of the tabulated range on the link scale."""
    if spec.tabulated is None or spec.support.vector:
        return as_matrix(np.outer([-np.inf, np.inf], np.ones(len(spec.support.box(length)[0]))))
    with np.errstate(divide="ignore"):
        return as_matrix(spec.support.to_link(np.array(spec.tabulated)[:, None] / unit))


def confined(layout: Layout, reaches: Sequence[Reach], linked: Collection[str]) -> Layout:
    """The layout with the ``linked`` parameters, and those of networks, searched by their links."""

    def narrowed[T: (Entry, Regression)](own: T) -> T:
        low, high = np.array(own.limits)
        for reach in (reach for reach in reaches if reach.name == own.name):
            # Each task's network counts in that task's unit.
            values = reach.unit * reach.support.from_link(np.array([reach.low, reach.high]))
            ends = own.support.to_link(values / own.unit)
            low, high = np.maximum(low, ends[0]), np.minimum(high, ends[1])
        return replace(own, limits=as_matrix(np.array([low, high])))

    wanted, entries = {*linked, *(reach.name for reach in reaches)}, []
    for entry in layout.entries:
        if entry.name in wanted and not entry.is_term:
            entry = narrowed(entry)
            entry = replace(entry, support=Linked(entry.support, *np.array(entry.limits)))
        entries.append(entry)
    regressions = tuple(map(narrowed, layout.regressions))
    return replace(layout, entries=tuple(entries), regressions=regressions)


def _terms(first: Entry, regression: Regression, used: Mapping[Hashable, list[int]]) -> list[Entry]:
    width, terms = len(first.limits[0]), regression.terms
    weights = replace(
        first, column=None, support=COEFFICIENTS if first.support.vector else REAL, unit=1.0,
        length=width, limits=((-np.inf,) * width, (np.inf,) * width), is_term=True,
        shape=(width,) if first.support.vector else (),
    )  # fmt: skip
    entries = []
    for name, differs, values in zip(
        terms.names, terms.differ, np.transpose(regression.values), strict=True
    ):
        touched = [
            k
            for k, x in zip(regression.levels, values, strict=True)
            if x or regression.first is not None
        ]
        rows = tuple(sorted({row for level in touched for row in used[level]}))
        entries.append(replace(weights, level=name, rows=rows, shared=first.shared or not differs))
    return entries
