"""The data of a posterior, and the log-likelihood of each part of them at each draw."""

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jax import Array

from jaxmem.inference.hierarchy import Hierarchy, Point
from jaxmem.inference.posing import Posed
from jaxmem.inference.posterior import Axes, axis_name, group_axis, labels_of
from jaxmem.runtime import filled, in_parallel, slices
from jaxmem.tasks.base import log_likelihood

_BATCH = 100
_STEPS = "chain", "draw"


def count_dataset(posed: Posed, counts: np.ndarray, steps: dict[str, np.ndarray]) -> xr.Dataset:
    """``counts[*steps, observations, responses]``, with the columns of each observation."""
    lead, table = posed.tally.design.lead, posed.observations()[0]
    coords = {axis_name(name): ("observation", labels_of(column)) for name, column in table.items()}
    scale = {lead.response_column: np.arange(lead.responses) + lead.first_response}
    dims = *steps, "observation", *scale
    return xr.Dataset(
        {"count": (dims, counts)}, steps | scale | coords | {"observation": np.arange(len(table))}
    )


def log_likelihoods(posed: Posed, hierarchy: Hierarchy, point: Point) -> dict[str, xr.Dataset]:
    """For each observation; for one trial of each cell that has any; and for each subject.

    A subject's is weighted so that leaving it out also leaves out the subject's own values.
    """
    counts, shape = posed.observed.counts, point.loc.shape[:2]
    group, slot, response = np.nonzero(counts)
    trials = counts[group, slot, response].astype(np.float32)
    places = np.ravel_multi_index((slot, response, group), hierarchy.observed.counts.shape).astype(
        np.int32
    )
    flat = jax.tree.map(lambda x: x.reshape(np.prod(shape), *x.shape[2:]), point)
    (firsts,) = np.nonzero(np.diff(group * counts.shape[1] + slot, prepend=-1))
    is_single = len(firsts) == trials.sum()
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

    found = {"log_likelihood": dataset(whole, {"observation": np.arange(len(firsts))})}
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
        table = hierarchy.table(point)
        adjusted = table if hierarchy.stretch is None else hierarchy.table(point, adjusted=True)
        return jnp.log(table.ravel()[places]), log_likelihood(
            adjusted, hierarchy.observed.counts
        ).sum((0, 1))

    return jax.lax.map(one, points)
