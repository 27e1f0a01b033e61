"""Labelling draws of the parameters as an xarray dataset."""

from collections.abc import Hashable, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from jaxmem.core.naming import level_name
from jaxmem.core.parameter import Column, columns_of
from jaxmem.inference.hierarchy import Point
from jaxmem.inference.layout import Entry, Layout
from jaxmem.inference.posing import Posed
from jaxmem.inference.priors import Priors, correlations
from jaxmem.inference.regression import Regression

type Axes = Mapping[str, Any]


class Labelled:
    """Variables ``[chains, draws, ...]`` and the labels of their axes."""

    def __init__(self, point: Point, groups: pd.DataFrame) -> None:
        chains, draws = point.loc.shape[:2]
        self.coords: dict[str, Any] = {"chain": np.arange(chains), "draw": np.arange(draws)}
        self.group, self.variables = group_axis(groups), dict[str, Any]()

    def add(self, name: str, values: np.ndarray, *parts: Axes) -> None:
        axes = {dim: labels for part in parts for dim, labels in part.items()}
        self.coords |= axes
        dims = ["chain", "draw", *axes]
        self.variables[name] = dims, values.reshape([len(self.coords[dim]) for dim in dims])

    def levels(self, name: str, column: Column | None, levels: Sequence[Hashable]) -> Axes:
        if column is None:
            return {}
        dim = axis_name(":".join(columns_of(column)))
        named = [level_name(x) if isinstance(x, tuple) else x for x in levels]
        labels = labels_of(pd.Series(named, dtype=object)).tolist()
        # Two parameters may have different levels of one column, as when only one needs targets.
        return {dim if list(self.coords.get(dim, labels)) == labels else f"{name}_{dim}": labels}


def parameters(posed: Posed, priors: Priors, point: Point) -> xr.Dataset:
    layout, out = posed.problem.layout, Labelled(point, posed.tally.groups)
    scale = np.zeros((*point.scale.shape[:2], layout.size))
    scale[..., ~layout.shared] = point.scale
    for name in layout.free:
        regression = layout.regression(name)
        if regression is None:
            _plain(out, posed, name, point, scale)
        else:
            _regressed(out, posed, regression, point, scale)
    shifts = [(own, label) for own in layout.regressions for label in range(len(own.shifted))]
    for own in (own for own in layout.regressions if own.shifted and posed.items is not None):
        mine = [index for index, (owner, _) in enumerate(shifts) if owner is own]
        entries = _entries(own.name, len(mine) > 1, len(mine), 0)
        items = {axis_name(posed.items.name): labels_of(posed.items)}  # type: ignore[union-attr]
        out.add(f"{own.name}_item_scale", point.item_scale[..., mine], entries)
        out.add(f"{own.name}_item_effect", point.item_effects[..., mine], items, entries)
    for name, found in correlations(layout, priors, point.slants, point.item_slants).items():
        if found:
            out.add(name, np.stack(list(found.values()), -1), {f"{name}_pair": list(found)})
    return xr.Dataset(out.variables, out.coords)


def _plain(out: Labelled, posed: Posed, name: str, point: Point, scale: np.ndarray) -> None:
    """A subject has NaN where no trial informs a value."""
    layout = posed.problem.layout
    first, *_ = entries = layout.of(name)
    levels = out.levels(name, first.column, [entry.level for entry in entries])
    natural, link = _both(first, first.shape)
    loc = point.loc[..., layout.effects(name)]
    median = first.unit * first.support.from_link(loc)
    if first.shared:
        out.add(name, median, levels, natural)
        return
    informed = posed.problem.informed(posed.tally.counts)[
        :, [layout.entries.index(e) for e in entries]
    ]
    values = first.unit * first.support.from_link(_of(entries, point.links))
    out.add(name, np.where(informed[..., None], values, np.nan), out.group, levels, natural)
    out.add(f"{name}_median", median, levels, natural)
    out.add(f"{name}_loc", loc, levels, link)
    out.add(f"{name}_scale", _of(entries, scale), levels, link)


def _regressed(
    out: Labelled, posed: Posed, regression: Regression, point: Point, scale: np.ndarray
) -> None:
    layout: Layout = posed.problem.layout
    name, entries, between = regression.name, layout.of(regression.name), posed.observed.between
    levels = out.levels(name, regression.column, regression.levels)
    natural, link = _both(entries[0], posed.tally.design.shape_of(posed.problem.model, name))

    def values(links: np.ndarray) -> np.ndarray:
        found = np.stack(regression.links(_of(entries, links)), axis=-2)
        return np.asarray(regression.unit * regression.support.from_link(found))

    median = values(point.loc * between.mean(0) @ layout.loadings.T)
    own = [entry for entry in entries if not entry.shared]
    if own or np.ptp(between[:, layout.effects(name)], axis=0).any():
        out.add(name, values(point.links), out.group, levels, natural)
        out.add(f"{name}_median", median, levels, natural)
    else:
        out.add(name, median, levels, natural)
    out.add(
        f"{name}_loc",
        point.loc[..., layout.effects(name)],
        {f"{name}_term": list(regression.terms.effects)},
        link,
    )
    if own:
        terms = {f"{name}_subject_term": [entry.level for entry in own]}
        out.add(f"{name}_effect", _of(own, point.links), out.group, terms, link)
        out.add(f"{name}_scale", _of(own, scale), terms, link)


def _of(entries: list[Entry], links: np.ndarray) -> np.ndarray:
    """``[..., entries, link coordinates]``."""
    return np.stack([links[..., entry.coordinates] for entry in entries], axis=-2)


def _both(entry: Entry, shape: tuple[int, ...]) -> tuple[Axes, Axes]:
    """A vector's axis on the natural scale and on the link scale."""
    length = prod(shape)
    natural, link = (
        _entries(entry.name, entry.support.vector, n, length)
        for n in (length, entry.stop - entry.start)
    )
    if len(shape) > 1:
        axes = f"{entry.name}_index", f"{entry.name}_column"
        natural = {dim: list(range(1, n + 1)) for dim, n in zip(axes, shape, strict=True)}
        link = _entries(entry.name, True, entry.stop - entry.start, 0)
    return natural, link


def _entries(name: str, vector: bool, count: int, length: int) -> Axes:
    kind = "index" if count == length else "link"
    return {f"{name}_{kind}": list(range(1, count + 1))} if vector else {}


def group_axis(groups: pd.DataFrame) -> Axes:
    """The ``by`` column; several make one ``subject`` axis with labels such as ``2/17``."""
    if len(groups.columns) > 1:
        return {"subject": labels_of(groups.astype(str).agg("/".join, axis=1))}
    return {axis_name(name): labels_of(ids) for name, ids in groups.items()}


def labels_of(column: pd.Series) -> Any:
    """Numbers or text, which netCDF can hold. An empty cell among text is an empty string."""
    labels = [None if pd.isna(label) else label for label in column.tolist()]
    known = np.array([label for label in labels if label is not None])
    if known.dtype.kind in "biuf":
        return known if len(known) == len(labels) else np.array(labels, float)
    return np.array(["" if label is None else str(label) for label in labels])


def axis_name(column: Hashable) -> str:
    """A slash would mark a group of the tree."""
    return str(column).replace("/", "_")
