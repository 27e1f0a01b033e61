"""A model and task as a NumPyro distribution, for users' own hierarchical models."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from jax.scipy.special import gammaln
from numpyro.distributions import Distribution, constraints
from numpyro.distributions.util import validate_sample

from jaxmem.core import Model, Value
from jaxmem.core.checks import listed
from jaxmem.core.model import check_is_model
from jaxmem.inference.problem import Problem, typical_model
from jaxmem.inference.roles import Fixed, Names, Roles, Vary
from jaxmem.io.tally import names, tally
from jaxmem.models import UVSD
from jaxmem.runtime import verb
from jaxmem.tasks import Task
from jaxmem.tasks.base import log_likelihood
from jaxmem.tasks.coverage import lies_between
from jaxmem.tasks.design import Design


class _Records(constraints.Constraint):
    """Anything, since an error's latency is NaN. What is invalid has a log probability of −∞."""

    is_discrete = True

    def __init__(self, axes: int) -> None:
        self.axes = axes

    @property
    def event_dim(self) -> int:
        return self.axes

    def __call__(self, value: Array) -> Array:
        return jnp.ones(np.shape(value)[: -self.axes], bool)

    def tree_flatten(self) -> tuple:
        return (), ((), {"axes": self.axes})


class Responses(Distribution):
    """A subject's responses to a task. A model with a value for each subject makes a batch.

    As in ``task.log_prob``, trials of one list count as independent, except in a sequence.

    Parameters
    ----------
    model, task
        The task is by default the model's example.
    counts
        Whether a value is a table ``[rows, responses]``, as from `counts`, in place of the
        responses ``[lists, trials]``. Each row is then multinomial, with its own total.

    Examples
    --------
    >>> people = Responses(UVSD(mu=[0.5, 1.0, 2.0]), counts=True)
    >>> people.sample(jax.random.key(0)).shape
    (3, 2, 6)
    """

    pytree_data_fields = ("model", "problem")
    pytree_aux_fields = ("task", "counts")

    def __init__(
        self, model: Model, task: Task | None = None, *, counts: bool = False,
        validate_args: bool | None = None,
    ) -> None:  # fmt: skip
        self.task = _one_task(model, task)
        self.model, self.counts = self.task.bind(model), counts
        self.problem: Problem | None = None
        table = len(self.task.rows()), self.task.responses
        if counts and self.task.fields:
            raise ValueError(
                f"the counts of {type(self.task).__name__} lose what its likelihood needs"
            )
        event = table if counts else self.task.shape
        super().__init__(self.model.batch_shape(), event, validate_args=validate_args)

    @classmethod
    @verb
    def prepare(
        cls, model: Model, task: Task | None = None, *, counts: bool = False, fixed: Fixed = None,
        free: Names = None, vary: Vary = None, progress: bool = True,
    ) -> Callable[..., Responses]:  # fmt: skip
        """A function from free parameters' values to the distribution, with `fit`'s likelihood.

        That is a table or a learned likelihood where the model has no closed form. Beyond their
        range the log probability is −∞. Call this outside your NumPyro model.
        """
        task = _one_task(model, task)
        roles = Roles.of(model, fixed, free, None, vary, task.rows()[0])
        if roles.formulas or not set(roles.conditions) <= task.rows()[0].keys():
            raise ValueError("here vary= takes only the task's own columns, and no formulas")
        # As NumPy's, the arrays take the caller's precision.
        problem = jax.tree.map(np.asarray, Problem.of(roles, Design.of(task), None, progress))
        typical = typical_model(problem.model, problem.layout)

        def at(**values: Value) -> Responses:
            if held := [name for name in values if name not in problem.layout.free]:
                raise ValueError(f"{listed(held)} is not free; name it in free= when preparing")
            found = cls(typical.replace(**values), task, counts=counts)
            found.problem = problem
            return found

        return at

    @constraints.dependent_property(is_discrete=True)
    def support(self) -> Any:
        if self.task.fields:
            return _Records(len(self.event_shape))
        each = constraints.integer_interval(1, self.task.responses)
        return constraints.independent(constraints.nonnegative_integer if self.counts else each, 2)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        """From the faithful simulator."""
        shape = (*sample_shape, *self.batch_shape)

        def one(model: Model, key: Array) -> Array:
            responses = self.task.simulate(model, key)
            return self.task.tally(responses) if self.counts else responses

        drawn = jax.vmap(one)(self._flat(shape), jax.random.split(key, prod(shape)))
        return drawn.reshape(*shape, *self.event_shape)

    @validate_sample
    def log_prob(self, value: Array) -> Array:
        axes = len(self.event_shape)
        if np.shape(value)[-axes:] != self.event_shape:
            raise ValueError(
                f"expected a shape that ends in {self.event_shape}, got {np.shape(value)}"
            )
        shape = jnp.broadcast_shapes(np.shape(value)[:-axes], self.batch_shape)
        values = jnp.broadcast_to(value, (*shape, *self.event_shape)).reshape(-1, *self.event_shape)
        return jax.vmap(self._log_prob)(self._flat(shape), values).reshape(shape)

    def _log_prob(self, model: Model, value: Array) -> Array:
        likelihood = self.task if self.problem is None else self.problem.likelihoods[0]
        likelihood = jax.tree.map(jnp.asarray, likelihood)
        if self.task.fields:
            total, possible = self.task.recorded_log_prob(model, value, likelihood)
        else:
            counts = value if self.counts else self.task.tally(value)
            total = log_likelihood(likelihood.given(model, counts), counts).sum()
            if self.counts:
                total += gammaln(counts.sum(1) + 1.0).sum() - gammaln(counts + 1.0).sum()
            possible = (counts >= 0).all() if self.counts else counts.sum() == value.size
        if self.problem is not None:
            possible &= _is_in_range(self.problem, model)
        return jnp.where(possible, total, -jnp.inf)

    def _flat(self, shape: tuple[int, ...]) -> Model:
        """The model with a value for each entry of ``shape``, on one axis."""

        def flat(axes: int, leaf: Value) -> Array:
            tail = np.shape(leaf)[np.ndim(leaf) - axes :]
            return jnp.broadcast_to(leaf, (*shape, *tail)).reshape(-1, *tail)

        return self.model.with_values(
            {
                name: jax.tree.map(partial(flat, spec.support.axes), getattr(self.model, name))
                for name, spec in self.model.specs().items()
            }
        )


def counts(
    data: pd.DataFrame, task: Task, *, by: Names = "subject", pool: Names = None
) -> np.ndarray:
    """A table as ``counts[groups, rows, responses]``, checked as `fit` would check it.

    Groups come in the order in which they first appear, and rows in that of ``task.rows()``.
    """
    found = tally(
        data, UVSD(), _one_task(UVSD(), task), by=names(by), conditions=(), pool=names(pool)
    )
    return found.counts.astype(np.int64)


def responses(
    data: pd.DataFrame, task: Task, *, by: Names = "subject", pool: Names = None
) -> np.ndarray:
    """Free recall, latencies or paired associates as ``task.simulate`` gives them, for each group.

    Every group must have as many trials as the task.
    """
    task = _one_task(UVSD(), task)
    if not task.fields:
        raise ValueError(f"counts say everything in {type(task).__name__}; use jm.counts")
    found = tally(data, UVSD(), task, by=names(by), conditions=(), pool=names(pool))
    wrong = (found.counts.sum(-1) != np.bincount(task.trials()[0].ravel())).any(1)
    if wrong.any() or found.records is None:
        group = listed(found.groups.iloc[wrong.argmax()]) or "the table"
        raise ValueError(f"{group} does not have the same numbers of trials as {task!r}")
    return task.from_records(found.records)


def _is_in_range(problem: Problem, model: Model) -> Array:
    inside = jnp.array(True)
    for entry in (own for own in problem.layout.entries if np.isfinite(own.limits).any()):
        for value in jax.tree.leaves(getattr(model, entry.name)):
            link = entry.support.to_link(jnp.atleast_1d(value) / entry.unit)
            inside &= lies_between(link, *np.array(entry.limits))
    return inside


def _one_task(model: Model, task: Task | None) -> Task:
    check_is_model(model)
    task = model.example_task() if task is None else task
    if not isinstance(task, Task):
        raise TypeError(f"expected one task, such as jm.tasks.Recognition(), got {task!r}")
    return task
