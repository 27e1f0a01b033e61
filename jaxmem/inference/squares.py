"""Least squares as a likelihood: each mean is normal around the model's, with a given scale."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import Model
from jaxmem.io.means import averaged_columns
from jaxmem.tasks import Task
from jaxmem.tasks.records import Predicted, Seen


def seen(task: Task, records: Array, loss: str) -> Seen:
    """From the records of `jaxmem.io.means.averages`."""
    known, mean, scale = records[: len(averaged_columns(task))].T
    value = jnp.log(jnp.where(known > 0, mean, 1)) if loss == "log_squares" else mean
    return Seen(None, value, known > 0, more=scale)


def predicted(task: Task, likelihood: Any, model: Model, data: Seen, loss: str) -> Predicted:
    options = task.outcomes(np.arange(1, task.responses + 1)).values()
    table: Any = likelihood.given(model) if options else None
    parts = [table @ own.astype(float) for own in options]
    means = jnp.stack(parts + ([task.mean_measure(model)] if task.measure else []), axis=1)
    means = jnp.where(data.measured, means, 1)
    return Predicted(None, jnp.log(means) if loss == "log_squares" else means, data.more)
