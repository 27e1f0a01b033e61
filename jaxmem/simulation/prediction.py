"""A model's response probabilities, as a table."""

from operator import itemgetter

import jax
import numpy as np
import pandas as pd
from jax import Array

from jaxmem.core import Model
from jaxmem.io.tables import cell_table
from jaxmem.runtime import verb
from jaxmem.simulation.subjects import design_for, run
from jaxmem.tasks.coverage import NotLearnedError
from jaxmem.tasks.design import Design, Tasks

_LATTICE_TRIALS, _SIMULATED_TRIALS = 4_000_000, 500_000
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
        value which noise-free evidence often takes.
    """
    design, model = design_for(model, task)
    shape = model.batch_shape()
    if not any(np.isnan(leaf).any() for leaf in jax.tree.leaves(model)):
        model.validate()
    people = model.broadcast(shape[0] if shape else 1)
    label = design.likelihood(model)
    if label == "learned":
        return _tabled(design, shape, *_learned(design, people))
    table = np.array(_probabilities(design, people))
    for index in np.flatnonzero(design.is_stepped(people)):
        one, numerical = jax.tree.map(itemgetter(index), people), table[index]
        rates, error = simulated_rates(design, one, _LATTICE_TRIALS, 0)
        if (np.abs(rates - numerical) > 4 * error + _LATTICE_TOLERANCE).any():
            rates = np.where(rates > 0, rates, np.minimum(numerical, 1e-9))
            table[index], label = np.where(np.isnan(numerical), np.nan, rates), "simulated"
    return _tabled(design, shape, table, label)


def _learned(design: Design, people: Model) -> tuple[np.ndarray, str]:
    """From the model's emulators where they cover its values, and otherwise by simulation."""
    try:
        table = np.array(_probabilities(design, people))
    except NotLearnedError:
        table = np.full((*people.batch_shape(), len(design.rows()), design.lead.responses), np.nan)
    known = ~np.any([np.isnan(x).reshape(len(x), -1).any(1) for x in jax.tree.leaves(people)], 0)
    (uncovered,) = np.nonzero(np.isnan(table).any((1, 2)) & known)
    for index in uncovered:
        one = jax.tree.map(itemgetter(index), people)
        table[index] = simulated_rates(design, one, _SIMULATED_TRIALS, 0)[0]
    return table, "simulated" if len(uncovered) else "learned"


def _tabled(design: Design, shape: tuple, table: np.ndarray, label: str) -> pd.DataFrame:
    ids = {"subject": np.arange(1, len(table) + 1)} if shape else {}
    result = cell_table(design, ids, {"probability": table})
    result.attrs["likelihood"] = label
    return result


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
    return rates.mean(0), rates.std(0) / subjects**0.5
