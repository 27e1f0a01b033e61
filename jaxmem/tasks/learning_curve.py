"""The mean course of category learning."""

from collections.abc import Hashable
from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_derivatives import SymbolicZero

from jaxmem.core import Model
from jaxmem.tasks.category_learning import CategoryLearning, runs
from jaxmem.tasks.stimuli import StimulusTask, floored, fresh, no_and_yes

_SPAN = 0.05


class LearningCurve(StimulusTask):
    """A learning task's accuracy in each ``block`` of training, over fixed random orders."""

    method: ClassVar[str] = "learn"
    response_column: ClassVar[str] = "correct"
    first_response: ClassVar[int] = 0

    task: CategoryLearning
    shown: Any

    def __init__(self, task: CategoryLearning) -> None:
        self.task, self.stimuli, shown = task, task.stimuli, task.order[:, None]
        if not task.is_fixed:
            passes = np.broadcast_to(shown, (task.training // len(shown), len(shown), task.orders))
            shown = np.random.default_rng(0).permuted(passes, axis=1).reshape(task.training, -1)
            shown = np.pad(shown, ((0, task.steps - task.training), (0, 0)))
        self.shown = shown
        self.sizes = tuple(np.bincount(task.blocks[: task.training])[1:].tolist())

    def __getattr__(self, name: str) -> Any:
        # A model asks a learning task about its stimuli.
        if name in ("exemplars", "lists", "steps"):
            return getattr(self.task, name)
        raise AttributeError(name)

    def rows(self) -> list[dict[str, Hashable]]:
        return [{"block": block + 1} for block in range(len(self.sizes))]

    def likelihood(self, model: Any) -> str:
        return "exact" if self.task.is_fixed else "numerical"

    def levels(self, model: Model, name: str, column: Any) -> dict[Hashable, list[int]]:
        self.task.levels(model, name, column)
        return super().levels(model, name, column)

    def ask(self, model: Any) -> Array:
        return self.table(model)

    def table(self, bound: Any) -> Array:
        if not bound.is_rough or self.task.is_fixed:
            return floored(no_and_yes(self.accuracy(bound)))
        value = self.accuracy(jax.lax.stop_gradient(bound)) + _trend(self, bound)
        return floored(no_and_yes(value))

    def accuracy(self, bound: Any) -> Array:
        task, shown = self.task, jnp.asarray(fresh(self.shown))
        truth = task.take(task.categories, shown[: task.training])
        is_right = truth[:, None] == np.arange(1, task.responses + 1)[None, :, None]
        right = jnp.where(
            is_right, jnp.moveaxis(runs(task, bound, shown.T), 0, -1)[: task.training], 0
        )
        total = partial(
            jax.ops.segment_sum, segment_ids=self.trials()[0][0], num_segments=len(self.sizes)
        )
        return total(right.sum((1, 2))) / total((truth > 0).sum(1)).clip(1)

    def draw(self, bound: Any, key: Array) -> Array:
        responses, shown = self.task.draw(bound, key)[0, : self.task.training].T
        return 1 + (responses == self.task.take(self.task.categories, shown - 1))[None].astype(
            jnp.int32
        )


@jax.custom_jvp
def _trend(curve: LearningCurve, model: Any) -> Array:
    """0, with the slope of the curve over a span of each parameter.

    Fast attention can make a run chaotic, and its own slope then says nothing of the mean's.
    """
    return jnp.zeros(len(curve.sizes))


@partial(_trend.defjvp, symbolic_zeros=True)
def _trend_slope(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    (curve, model), total = primals, _trend(*primals)
    for name, spec in model.specs().items():
        value, change = getattr(model, name), getattr(tangents[1], name)
        if value is None or isinstance(change, SymbolicZero):
            continue
        step = _SPAN * jnp.maximum(jnp.abs(value), 1e-4)
        ends = jnp.stack([value - step, value + step]).clip(*spec.support.limits)
        low, high = jax.lax.map(
            lambda x, name=name: curve.accuracy(model.with_values({name: x})), ends
        )
        total += (high - low) / (ends[1] - ends[0]) * change
    return _trend(*primals), total
