"""A model's response probabilities, as a table."""

import warnings
from operator import itemgetter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from jaxmem.core import Model
from jaxmem.io.tables import cell_table
from jaxmem.runtime import verb
from jaxmem.simulation.subjects import design_for, run
from jaxmem.tasks import FreeRecall
from jaxmem.tasks.coverage import NotLearnedError
from jaxmem.tasks.design import Design, Tasks
from jaxmem.tasks.lessons import NetworkTask

_LATTICE_TRIALS, _SIMULATED_TRIALS, _SIMULATED_LISTS = 4_000_000, 500_000, 100_000
_SIMULATED_NETWORKS = 2_000
_LATTICE_TOLERANCE = 5e-4


@verb
def predict(model: Model, task: Tasks | None = None) -> pd.DataFrame:
    """The probability of each response on each kind of trial.

    Parameters
    ----------
    model
        One set of values, or one for each subject as in ``Fit.model``, which adds a ``subject``
        column that numbers the rows of ``Fit.table`` from 1. What a fit left as NaN gives NaN.
    task
        A task or ``{column: {value: task}}``; by default the model's example.

    Returns
    -------
    pandas.DataFrame
        A row per response with its ``probability``. ``attrs["likelihood"]`` says how it was
        found: ``exact``, ``numerical``, ``learned`` if the model has an emulator for the task, or
        ``simulated``. That is for a task with no transform, and for a criterion that sits on a
        value which noise-free evidence often takes. A right response has any mean ``latency``.
        Free recall has each ``serial_position`` at each ``output_position``, with 0 once it stops.
        Category learning in a random order has each ``block``'s accuracy.
    """
    design, model = design_for(model, task)
    design, shape = design.expected(), model.batch_shape()
    if not any(np.isnan(leaf).any() for leaf in jax.tree.leaves(model)):
        model.validate()
    table, means, label = expected_cells(design, model.broadcast(shape[0] if shape else 1))
    ids = {"subject": np.arange(1, len(table) + 1)} if shape else {}
    result = cell_table(design, ids, {"probability": table, **means})
    result.attrs["likelihood"] = label
    return result


def expected_cells(design: Design, people: Model) -> tuple[np.ndarray, dict[str, np.ndarray], str]:
    """Probabilities ``[subjects, rows, responses]``, each measure's means, and their label."""
    if design.is_plain:
        table, label = _table(design, people)
        return table, {}, label
    table = np.zeros((*people.batch_shape(), len(design.rows()), design.responses))
    means: dict[str, np.ndarray] = {}
    found = []
    for labels, task, rows in design.blocks():
        own = task.bind(people.at(labels))
        table[:, rows, : task.responses], label = _table(Design.of(task), own)
        found.append(label)
        if task.measure:
            mean = means.setdefault(task.measure, np.full(table.shape, np.nan))
            first = 0 if task.times_every_response else task.responses - 1
            mean[:, rows, first : task.responses] = _measures(task, own)
    return table, means, max(found, key=("exact", "numerical", "learned", "simulated").index)


def _table(design: Design, people: Model) -> tuple[np.ndarray, str]:
    label = design.likelihood(people)
    if label == "learned" or (design.lead.is_recall and not design.lead.has_table):
        return _learned(design, people)
    table = np.array(_probabilities(design, people))
    for index in np.flatnonzero(design.is_stepped(people)):
        one, numerical = jax.tree.map(itemgetter(index), people), table[index]
        rates, error = simulated_rates(design, one, _LATTICE_TRIALS, 0)
        if (np.abs(rates - numerical) > 4 * error + _LATTICE_TOLERANCE).any():
            rates = np.where(rates > 0, rates, np.minimum(numerical, 1e-9))
            table[index], label = np.where(np.isnan(numerical), np.nan, rates), "simulated"
    return table, label


def _learned(design: Design, people: Model) -> tuple[np.ndarray, str]:
    """From the model's emulators where they cover its values, and otherwise by simulation."""
    try:
        table = np.array(_probabilities(design, people))
    except NotLearnedError:
        table = np.full((*people.batch_shape(), len(design.rows()), design.responses), np.nan)
    known = ~np.any([np.isnan(x).reshape(len(x), -1).any(1) for x in jax.tree.leaves(people)], 0)
    (uncovered,) = np.nonzero(np.isnan(table).any((1, 2)) & known)
    least = _SIMULATED_TRIALS
    if isinstance(design.lead, FreeRecall):
        design, least = Design.of(design.lead.with_lists(256, FreeRecall)), _SIMULATED_LISTS
    elif isinstance(design.lead, NetworkTask):
        least = _SIMULATED_NETWORKS * design.lead.size
    for index in uncovered:
        one = jax.tree.map(itemgetter(index), people)
        table[index] = simulated_rates(design, one, least, 0)[0]
    return table, "simulated" if len(uncovered) else "learned"


@jax.jit
def _measures(task: Any, people: Model) -> Array:
    if task.times_every_response:
        return jax.lax.map(task.cell_measures, people)
    means = jax.lax.map(task.mean_measure, people)
    return jnp.where(task.can_measure[None], means, jnp.nan)[..., None]


@jax.jit
def _probabilities(design: Design, people: Model) -> Array:
    return jax.lax.map(design.probabilities, people)


def simulated_rates(
    design: Design, model: Model, least: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Response rates over at ``least`` this many trials, and their errors across subjects."""
    trials = np.bincount(design.trials()[0])
    subjects = max(100, -(-least // int(trials.min())))
    rates = run(design, model, subjects, seed, counts=True) / trials[:, None]
    if (lost := 1 - rates.sum(-1).mean()) > 1e-9:
        warnings.warn(
            f"a network diverged on {lost:.2%} of the trials, so the rates are NaN", stacklevel=5
        )
        rates *= np.nan
    return rates.mean(0), rates.std(0) / subjects**0.5
