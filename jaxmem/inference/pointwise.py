"""The data of a posterior, and the log-likelihood of each part of them at each draw."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import xarray as xr
from jax import Array

from jaxmem.inference.hierarchy import Hierarchy, Point
from jaxmem.inference.observed import Observed
from jaxmem.inference.posing import Posed
from jaxmem.inference.posterior import Axes, axis_name, group_axis, labels_of
from jaxmem.inference.problem import Problem
from jaxmem.io.tables import rows_table
from jaxmem.runtime import filled, in_parallel, slices
from jaxmem.tasks import CategoryLearning, FreeRecall

_BATCH = 100
_STEPS = "chain", "draw"


def count_dataset(posed: Posed, counts: np.ndarray, steps: dict[str, np.ndarray]) -> xr.Dataset:
    """``counts[*steps, observations, responses]``, with the columns of each observation."""
    (name, labels), table = posed.tally.design.scale, posed.observations()[0]
    scale = {name: labels}
    coords = {axis_name(name): ("observation", labels_of(column)) for name, column in table.items()}
    dims = *steps, "observation", *scale
    return xr.Dataset(
        {"count": (dims, counts)}, steps | scale | coords | {"observation": np.arange(len(table))}
    )


def trial_dataset(posed: Posed, records: np.ndarray, steps: dict[str, np.ndarray]) -> xr.Dataset:
    """The response and measure of each trial that has a record, from ``[*steps, groups, ...]``.

    Its coordinates start with ``trial_``, since the counts' take the columns' own names.
    """
    design, variables = posed.tally.design, dict[str, np.ndarray]()
    group, case, row = np.nonzero(posed.observed.records[..., 0])
    values = records[..., group, case, row, :]
    for _, task, rows in design.blocks():
        (own,) = np.nonzero((row >= rows.start) & (row < rows.stop))
        found = task.outcomes(values[..., own, 0].astype(np.int16)) if task.fields else {}
        found |= {task.measure: values[..., own, 1]} if task.measure else {}
        found |= {"stimulus": values[..., own, 1]} if isinstance(task, CategoryLearning) else {}
        if isinstance(task, FreeRecall) and task.fields > 1:
            cue = "category_cue" if task.study.cues_are_categories else "cue"
            found |= {cue: values[..., own, 1], "category": values[..., own, 2]}
        for name, part in found.items():
            whole = variables.setdefault(name, np.full(values.shape[:-1], np.nan, np.float32))
            whole[..., own] = part
    table = _described(posed, group, row).assign(case=case + 1)
    coords = {f"trial_{axis_name(name)}": ("record", labels_of(x)) for name, x in table.items()}
    named = {f"trial_{name}": ((*steps, "record"), x) for name, x in variables.items()}
    return xr.Dataset(named, steps | coords)


def units_of(problem: Problem, observed: Observed) -> tuple[np.ndarray, ...]:
    """Where a design is not plain, what can be left out: a trial, or a case whose trials depend
    on each other. Gives each one's group, its first row, and its place among `_every_unit`.
    """
    parts, start, counts = [], 0, observed.counts.astype(int)
    for _, task, rows in problem.design.blocks():
        if not task.fields:
            present = counts[:, rows, : task.responses]
        else:
            present = (observed.records[:, :, rows, 0] > 0).swapaxes(1, 2)
            present = present.any(1, keepdims=True) if task.case_column else present
        index = np.repeat(np.flatnonzero(present), present[present > 0])
        group, row, _ = np.unravel_index(index, present.shape)
        parts.append((group, rows.start + row, start + index))
        start += present.size
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _every_unit(hierarchy: Hierarchy, point: Point) -> Array:
    problem, parts, recorded = hierarchy.problem, [], iter(hierarchy.log_probs(point))
    for _, task, rows in problem.design.blocks():
        if task.fields:
            parts.append(next(recorded).sum(1) if task.case_column else next(recorded))
        else:
            parts.append(
                jnp.log(jnp.moveaxis(hierarchy.table(point)[rows, : task.responses], -1, 0))
            )
    return jnp.concatenate([part.ravel() for part in parts])


def _described(posed: Posed, group: np.ndarray, row: np.ndarray) -> pd.DataFrame:
    own = posed.tally.groups.iloc[group].reset_index(drop=True)
    table = pd.concat([own, rows_table(posed.tally.design, row)], axis=1)
    return table.loc[:, ~table.columns.duplicated()]


def log_likelihoods(posed: Posed, hierarchy: Hierarchy, point: Point) -> dict[str, xr.Dataset]:
    """For each observation; for one trial of each cell that has any; and for each subject.

    A subject's is weighted so that leaving it out also leaves out the subject's own values. Where
    the design is not plain, the first is for each of `units_of`, and there is no second.
    """
    counts, shape = posed.observed.counts, point.loc.shape[:2]
    group, slot, response = np.nonzero(counts)
    trials = counts[group, slot, response].astype(np.float32)
    places = np.ravel_multi_index((slot, response, group), hierarchy.observed.counts.shape).astype(
        np.int32
    )
    flat = jax.tree.map(lambda x: x.reshape(np.prod(shape), *x.shape[2:]), point)
    (firsts,) = np.nonzero(np.diff(group * counts.shape[1] + slot, prepend=-1))
    is_single, axis = len(firsts) == trials.sum(), {"observation": np.arange(len(firsts))}
    coords = {}
    if not posed.tally.design.is_plain:
        group, row, places = units_of(posed.problem, posed.observed)
        is_single, axis = True, {"unit": np.arange(len(places))}
        coords = {
            axis_name(c): ("unit", labels_of(x)) for c, x in _described(posed, group, row).items()
        }
    cells = np.empty((np.prod(shape), len(places)), np.float32)
    whole = cells if is_single else np.empty((len(cells), len(firsts)), np.float32)
    subjects = flat.weight.copy()

    def fill(part: slice) -> None:
        with hierarchy.precision():
            found = _batch(hierarchy, jax.tree.map(lambda x: filled(x[part], _BATCH), flat), places)
        cells[part], totals = (np.asarray(x)[: part.stop - part.start] for x in found)
        subjects[part] += totals
        if not is_single:
            whole[part] = np.add.reduceat(cells[part] * trials, firsts, axis=1)

    first, *rest = slices(len(cells), _BATCH)
    # The first compiles, which the other threads would otherwise do too.
    fill(first)
    list(in_parallel(fill, rest))
    steps = {name: np.arange(size) for name, size in zip(_STEPS, shape, strict=True)}

    def dataset(values: np.ndarray, axis: Axes) -> xr.Dataset:
        return xr.Dataset(
            {"count": ((*steps, *axis), values.reshape(*shape, -1))}, {**steps, **axis}
        )

    found = {"log_likelihood": dataset(whole, axis).assign_coords(coords)}
    if not is_single:
        found["trial_log_likelihood"] = dataset(cells, {"cell": np.arange(len(places))})
    present = counts.any((1, 2))
    if present.sum() > 1:
        if hierarchy.stretch is not None:
            # A stretched likelihood is lowered so that it holds the same total as before.
            subjects += np.linalg.slogdet(np.moveaxis(hierarchy.stretch, -1, 0))[1]
        found["subject_log_likelihood"] = dataset(
            subjects[:, present], group_axis(posed.tally.groups[present])
        )
    return found


@jax.jit
def _batch(hierarchy: Hierarchy, points: Point, places: Array) -> tuple[Array, Array]:
    def one(point: Point) -> tuple[Array, Array]:
        if not hierarchy.problem.design.is_plain:
            return _every_unit(hierarchy, point)[places], hierarchy.logliks(point)
        return jnp.log(hierarchy.table(point).ravel()[places]), hierarchy.logliks(point)

    return jax.lax.map(one, points)
