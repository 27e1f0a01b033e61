"""Simulating many subjects."""

import warnings
from collections.abc import Collection
from functools import partial
from math import gcd
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from jaxmem.core import Model, Simulator
from jaxmem.core.checks import listed, whole_number
from jaxmem.core.connectionist import LANES, Connectionist
from jaxmem.core.model import check_is_model
from jaxmem.core.naming import named_values
from jaxmem.core.recalling import MAX_STEPS, SearchModel
from jaxmem.io.records import record_table
from jaxmem.io.tables import cell_table, check_rows, long_table
from jaxmem.ops.draws import WIDE_VECTORS
from jaxmem.runtime import (
    across,
    checked_seed,
    cores,
    devices,
    filled,
    gpu_room,
    in_parallel,
    on_cpu,
    progress_bar,
    seeded_key,
    slices,
    verb,
)
from jaxmem.simulation.population import Population
from jaxmem.tasks import FreeRecall
from jaxmem.tasks.design import Design, Tasks
from jaxmem.tasks.lessons import NetworkTask

MAX_SUBJECTS = 100_000_000
# In trials: what stays in a CPU's cache, what is worth one call, and what fills a GPU.
_CPU_BATCH, _CPU_CALL, _GPU_BATCH = 2**12, 2**17, 2**21
# In numbers: the most that a batch may hold.
_CPU_ROOM, _GPU_ROOM = 2**25, 2**29


@verb
def simulate(
    model: Model,
    task: Tasks | None = None,
    *,
    subjects: int | None = None,
    seed: int = 0,
    counts: bool = False,
    population: Population | None = None,
    batch_size: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Run the faithful model on simulated subjects.

    Parameters
    ----------
    model
        One set of values, or one for each subject, as in ``Fit.model``. A parameter given as
        `Levels` of a column that the task lacks runs the task once at each level.
    task
        A task or ``{column: {value: task}}``; by default the model's example.
    subjects
        How many; 1 by default, or as many as the model holds.
    seed
        A subject's data depend only on the seed and the subject's number.
    counts
        Give a row for each cell with its ``count``, in place of a row for each trial.
    population
        Draw subjects who differ, and add their values as columns ``true_mu`` and so on.
    batch_size
        Subjects simulated at once. It changes speed and memory, never the result.

    Returns
    -------
    pandas.DataFrame
        A long table with the same columns as observed data. A subject whose network diverged is
        left out with a warning, and listed in ``attrs["diverged"]``.
    """
    design, centre = design_for(model, task, population)
    held = centre.batch_shape()
    if missing := [name for name, x in named_values(centre).items() if np.isnan(x).any()]:
        raise ValueError(
            f"{listed(missing)} is NaN for some subjects, as when a fit failed or a subject lacked "
            "a condition, so they cannot be simulated"
        )
    centre.validate()
    if subjects is None:
        subjects = held[0] if held else 1
    subjects = whole_number("subjects", subjects, 1, MAX_SUBJECTS)
    if held not in ((), (subjects,)):
        raise ValueError(f"the model holds values for {held[0]} subjects, not {subjects}")
    rows, described = design.trials()
    if counts:
        check_rows(subjects * len(design.rows()) * design.responses, "Use fewer subjects")
    else:
        check_rows(subjects * len(rows), "Use counts=True or fewer subjects")
    seed = checked_seed(seed)
    people = population.draw(centre, design, subjects, seed) if population else centre
    values = run(design, people, subjects, seed, counts, batch_size, progress)
    ids = {"subject": np.arange(1, subjects + 1)}
    lost = _diverged(values, counts, len(rows)) if isinstance(model, Connectionist) else []
    if counts:
        table = cell_table(design, ids, {"count": values})
    elif design.is_plain:
        table = long_table(design, ids, rows, described, design.lead.outcomes(values))
    else:
        table = record_table(design, values)
    used = people.with_values(dict.fromkeys(design.ignores(people)))
    for name, truth in named_values(used).items() if population else ():
        table[f"true_{name}"] = truth[table["subject"].to_numpy() - 1]
    if lost:
        warnings.warn(
            f"a network diverged for subjects {listed(lost)}, who are left out", stacklevel=3
        )
        table = table[~table["subject"].isin(lost)].reset_index(drop=True)
        table.attrs["diverged"] = lost
    return table


def _diverged(values: np.ndarray, counts: bool, trials: int) -> list[int]:
    """The subjects who lack some response."""
    flat = (values[..., 0] if values.ndim == 4 else values).reshape(len(values), -1)
    given = flat.sum(1) if counts else np.count_nonzero(flat, axis=1)
    return [int(index) + 1 for index in np.flatnonzero(given < trials)]


def design_for(
    model: Model,
    task: Tasks | None,
    population: Population | None = None,
    between: Collection[str] = (),
) -> tuple[Design, Model]:
    """The design that a model is run on, and its median subject checked and bound to it."""
    check_is_model(model)
    if not isinstance(population, Population | None):
        raise TypeError(f"expected a jm.Population, got {population!r}")
    model = population.centre(model) if population else model
    design = Design.of(model.example_task() if task is None else task)
    model = design.bind(model)
    if len(model.batch_shape()) > 1:
        raise ValueError(f"parameters may have one leading axis, got {model.batch_shape()}")
    return design.for_model(model, between), model


def run(
    design: Design,
    model: Model,
    subjects: int,
    seed: int,
    counts: bool,
    batch_size: int | None = None,
    progress: bool = False,
    first: int = 0,
) -> np.ndarray:
    """`Design.simulate` for each subject, numbered from ``first``."""
    trials, is_search = len(design.trials()[0]), isinstance(design.lead, FreeRecall)
    if batch_size is None:
        # A search deals its own lists out in cache-sized parts.
        lightness = 8 if is_search else model.lightness
        most, room = (
            (_CPU_BATCH * lightness, _CPU_ROOM)
            if on_cpu()
            else (_GPU_BATCH, gpu_room(_GPU_ROOM, 8))
        )
        batch_size = max(1, min(most // trials, room // max(map(model.working_set, design.tasks))))
        if on_cpu() and isinstance(model, Connectionist):
            # A batch is simulated whole, so it holds no more than fills the lanes.
            lists = design.lead.lists if isinstance(design.lead, NetworkTask) else 1
            batch_size = min(batch_size, LANES // gcd(lists, LANES))
    batch = whole_number("batch_size", batch_size, 1, 2**24)
    own = devices()
    size = len(own) * batch * max(1, _CPU_CALL // (batch * trials))
    people, key = model.broadcast(subjects), seeded_key(seed)
    cells, whole = (len(design.rows()), design.responses), counts or design.is_plain
    shape = cells if counts else (trials,) if whole else design.record_shape
    out = np.empty((subjects, *shape), np.int64 if whole else np.float32)

    def fill(part: slice) -> int:
        values = jax.tree.map(lambda leaf: filled(leaf[part], size), people)
        needed = part.stop - part.start
        drawn = _chunk(
            design,
            values,
            key,
            first + part.start,
            needed,
            counts,
            batch,
            size // len(own),
            out.shape[1:],
            own,
        )
        out[part] = np.asarray(drawn)[:needed]
        if isinstance(model, Simulator):
            _check_scale(model, out[part], trials, cells[1], counts)
        elif isinstance(model, SearchModel):
            given = (
                out[part].sum()
                if counts
                else np.count_nonzero(out[part, ..., 0] if not whole else out[part])
            )
            if given != needed * trials:
                raise ValueError(
                    f"a search by {type(model).__name__} reached the bound of {MAX_STEPS:,} steps; "
                    "lower its stopping criterion, or shorten the delay"
                )
        return needed

    # A job too small to repay a thread stays whole.
    share = (
        len(own) * batch * max(1 if is_search else 4, -(-subjects // (len(own) * batch * cores())))
    )
    with progress_bar("Simulating", subjects, progress) as advance:
        for done in in_parallel(fill, slices(subjects, min(size, share))):
            advance(done)
    return out


def forget_simulators() -> None:
    """Compile them again. JAX would not notice that a function which one calls has changed."""
    _chunk.clear_cache()  # type: ignore[attr-defined]


def _check_scale(model: Model, drawn: np.ndarray, trials: int, scale: int, counts: bool) -> None:
    if (drawn.sum() != len(drawn) * trials) if counts else (drawn.min() < 1 or drawn.max() > scale):
        raise ValueError(
            f"{type(model).__name__} gave a response that is not a whole number from 1 to {scale}"
        )


@partial(
    jax.jit,
    static_argnames=("counts", "batch", "size", "shape", "own"),
    compiler_options=WIDE_VECTORS,
)
def _chunk(
    design: Design, people: Model, key: Array, first: int, needed: int, counts: bool, batch: int,
    size: int, shape: tuple[int, ...], own: tuple,
) -> Array:  # fmt: skip
    """Simulate only the batches that are needed, so that a small job reuses the same code."""
    dtype = jnp.int32 if counts or design.is_plain else jnp.float32

    def share(common: tuple, people: Model, device: Any) -> Array:
        design, key, first, needed = common

        def one(model: Model, number: Array) -> Array:
            return design.simulate(model, jax.random.fold_in(key, number), counts).astype(dtype)

        def add(index: Array, out: Array) -> Array:
            start = index * batch
            models = jax.tree.map(lambda x: jax.lax.dynamic_slice_in_dim(x, start, batch), people)
            drawn = jax.vmap(one)(models, first + device * size + start + jnp.arange(batch))
            return jax.lax.dynamic_update_slice_in_dim(out, drawn, start, 0)

        batches = -(-jnp.clip(needed - device * size, 0, size) // batch)
        return jax.lax.fori_loop(0, batches, add, jnp.zeros((size, *shape), dtype))

    return across(share, own)((design, key, first, needed), people)  # type: ignore[no-any-return]
