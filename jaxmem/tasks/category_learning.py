"""Learning categories trial by trial, from feedback."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial, reduce
from itertools import accumulate
from operator import add
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_derivatives import SymbolicZero
from jax.typing import ArrayLike

from jaxmem.core import Model
from jaxmem.core.checks import listed, whole_number
from jaxmem.core.decision import softmax
from jaxmem.ops.draws import kept, single
from jaxmem.ops.exponential import LOG2E, halved
from jaxmem.ops.lanes import in_lanes, keys, looked_up, secret_of, shuffles, uniforms
from jaxmem.tasks.categorization import StudiedTask
from jaxmem.tasks.cycles import MAX_TRIALS
from jaxmem.tasks.records import Predicted, Seen, one_hot
from jaxmem.tasks.stimuli import StimulusTask, floored, fresh, whole_numbers
lazy from jaxmem.tasks.learning_curve import LearningCurve

MAX_STEPS, MAX_SHOWN = 20_000, 5_000
_LANES = 256


class CategoryLearning(StudiedTask):
    """On each trial a stimulus is categorized, and then its category is told.

    Tables have the columns ``trial`` (from 1, through the whole run), ``stimulus`` and
    ``response``; simulated ones also have ``list``, ``block`` and ``correct``. The likelihood uses
    each subject's own order. Responses have the shape ``[lists, trials, 2]``: the response, and
    the stimulus's number.

    Parameters
    ----------
    coordinates, categories, stimuli
        As in `Categorization`; by default the 5-4 structure.
    blocks, passes
        Each block of training has this many passes, each through the stimuli in a random order.
    transfer
        Final passes through every stimulus, with no feedback.
    frequencies
        How many times each stimulus comes in a pass.
    order
        The stimuli in one order for everyone, in place of ``blocks``. One whose category is 0 has
        no feedback.
    lists
        Independent runs for each subject, each from a fresh start.
    orders
        How many random orders a learning curve is averaged over.
    """

    method: ClassVar[str] = "learn"
    case_column: ClassVar[str] = "list"
    has_table: ClassVar[bool] = False

    order: Any
    """The index of each stimulus of one pass, or of the whole fixed order."""

    is_fixed: bool = eqx.field(static=True)
    training: int = eqx.field(static=True)
    block: int = eqx.field(static=True)
    lists: int = eqx.field(static=True)
    orders: int = eqx.field(static=True)

    def __init__(
        self, coordinates: Any = None, categories: Any = None, blocks: int = 16, *, passes: int = 1,
        transfer: int = 0, frequencies: Any = None, order: Sequence | None = None, lists: int = 1,
        stimuli: Sequence | None = None, orders: int = 128,
    ) -> None:  # fmt: skip
        self._study(coordinates, categories, frequencies, stimuli, None)
        count = whole_number("the number of stimuli", len(self.stimuli), 2, MAX_SHOWN)
        times = whole_numbers("frequencies", self.frequencies, len(self.stored))
        self.block = whole_number("passes", passes, 1, MAX_STEPS) * int(times.sum())
        self.is_fixed, self.orders = order is not None, whole_number("orders", orders, 1, 10_000)
        if order is None:
            self.training = self.block * whole_number("blocks", blocks, 1, MAX_STEPS)
        else:
            self.training = len(order)
        steps = self.training + count * whole_number("transfer", transfer, 0, MAX_STEPS)
        whole_number("the number of trials", steps, 1, MAX_STEPS)
        self.lists = whole_number("lists", lists, 1, MAX_TRIALS // steps)
        self.sizes = (self.lists,) * steps
        if order is None:
            self.order = np.repeat(self.stored, times)
        else:
            index = {label: number for number, label in enumerate(self.stimuli.labels)}
            if missing := [label for label in order if label not in index]:
                raise ValueError(super().unknown({"stimulus": missing[0]}))
            tests = np.tile(np.arange(count), transfer)
            self.order = np.r_[[index[label] for label in order], tests].astype(np.int32)

    @property
    def fields(self) -> int:
        return 2

    @property
    def steps(self) -> int:
        return len(self.sizes)

    @property
    def blocks(self) -> np.ndarray:
        """Each trial's, numbered from 1. The transfer trials are one more."""
        steps = np.arange(self.steps)
        return (
            np.where(steps < self.training, steps, self.training + self.block - 1) // self.block + 1
        )

    def rows(self) -> list[dict[str, Hashable]]:
        return [{"trial": step + 1} for step in range(self.steps)]

    def trials(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        lists, rows = np.indices((self.lists, self.steps))
        return rows, {"list": lists + 1, "block": self.blocks[rows]}

    def unknown(self, row: Mapping[str, Hashable]) -> str:
        if "trial" not in row:
            return super().unknown(row)
        return (
            f"the data have a trial {listed([row['trial']])}, but the task's are 1 to {self.steps}"
        )

    def levels(self, model: Model, name: str, column: Any) -> dict[Hashable, list[int]]:
        if column is not None:
            raise ValueError(f"{name} holds through a whole run, so it cannot vary by {column!r}")
        return super().levels(model, name, column)

    def recorded_columns(self, given: np.ndarray) -> dict[str, np.ndarray]:
        responses, shown = given[..., 0].astype(np.int64), given[..., 1].astype(np.int64)
        labels, truth = self.stimuli.labels, np.r_[0, self.categories].astype(np.int16)[shown]
        correct = (truth == responses).astype(np.int64)
        return {
            "stimulus": shown if isinstance(labels, range) else np.array(labels)[shown - 1],
            "response": responses,
            "correct": correct if truth.all() else np.where(truth > 0, correct, np.nan),
        }

    def records(self, responses: ArrayLike) -> Array:
        return jnp.asarray(responses)

    def from_records(self, records: np.ndarray) -> np.ndarray:
        return records[..., : self.lists, :, :2]

    def averaged(self) -> StimulusTask:
        return LearningCurve(self)

    def expected(self) -> StimulusTask:
        return self if self.is_fixed else self.averaged()

    def feedback(self, shown: Array) -> Array:
        """The category that is told on each trial, or 0."""
        told = np.arange(self.steps)[:, None] < self.training
        return kept(jnp.where(told, looked_up(fresh(self.categories), shown), 0))

    def choices(self, model: Any, shown: Array) -> Array:
        """``[trials, responses, lanes]`` for the stimuli ``shown[trials, lanes]``, from 0.

        Each of the model's values has a last axis, of the lanes or of one.
        """
        logits = jnp.unstack(model.learn(self, shown, self.feedback(shown)), axis=1)
        if len(logits) == 1:
            is_first = logits[0] > 0
            odds = kept(halved(2 * LOG2E * jnp.where(is_first, logits[0], -logits[0])))
            shares = [jnp.where(own, 1, odds) / (1 + odds) for own in (is_first, ~is_first)]
        else:
            shares = list(softmax(jnp.stack(logits), 0))
        rate = model.lapse[None] if hasattr(model, "lapse") else 0
        return jnp.stack([(1 - rate) * own + rate / len(shares) for own in shares], 1)

    def ask(self, model: Any) -> Array:
        return self.table(model)

    def table(self, bound: Any) -> Array:
        if not self.is_fixed:
            raise TypeError(
                "a trial's probabilities depend on the order. Give the task an order=, or use "
                "task.averaged() for the learning curve"
            )
        return floored(runs(self, bound, jnp.asarray(fresh(self.order))[None])[0])

    def draw(self, bound: Any, key: Array) -> Array:
        values = jax.tree.map(single, bound)

        def run(key: Array) -> Array:
            packed = in_lanes(
                lambda own, task: task._run(own), (values, secret_of(key)), self, most=_LANES
            )
            return jnp.stack([packed % 256, packed // 256], -1)

        return jax.vmap(run)(keys(key, self.lists))

    def _run(self, inputs: tuple[Any, Array]) -> Array:
        model, secret = inputs
        draws, order = uniforms(secret, 0, self.steps), jnp.asarray(fresh(self.order))
        if self.is_fixed:
            shown = jnp.broadcast_to(order[:, None], draws.shape)
        else:
            shown = looked_up(order, shuffles(secret, 1, self.training // len(order), len(order)))
            if passes := (self.steps - self.training) // len(self.stimuli):
                shown = jnp.concatenate([shown, shuffles(secret, 2, passes, len(self.stimuli))])
        shown = kept(shown)
        below = accumulate(jnp.unstack(self.choices(model, shown), axis=1)[:-1])
        return kept(
            reduce(add, ((draws > own).astype(jnp.int32) for own in below), 256 * shown + 257)
        )

    def seen(self, records: Array) -> Seen:
        shown = jnp.maximum(records[..., 1].T.astype(jnp.int32) - 1, 0)
        return Seen(one_hot(records[..., 0], self.responses), more=shown)

    def predicted(self, model: Model, seen: Seen) -> Predicted:
        return Predicted(runs(self, self._single(model), seen.more.T).T)

    def faults(self, records: Array) -> dict[str, Array]:
        known = one_hot(records[..., 1], len(self.stimuli)).any(0).all()
        return super().faults(records) | {"a stimulus has no coordinates": ~known}


def one_lane[T](model: T) -> T:
    return jax.tree.map(lambda x: jnp.asarray(x)[..., None], model)


@jax.custom_jvp
def runs(task: CategoryLearning, model: Model, shown: Array) -> Array:
    """Probabilities ``[runs, trials, responses]`` for the stimuli ``shown[runs, trials]``."""
    return _each_run(lambda own, task: task.choices(*own), task, model, shown)


def _each_run(kernel: Callable, task: CategoryLearning, model: Model, shown: Array) -> Array:
    return jax.vmap(lambda own: in_lanes(kernel, (model, own), task, most=_LANES))(shown)


@partial(runs.defjvp, symbolic_zeros=True)
def _runs_slope(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    """A learner has few parameters, so each one's slope is carried forwards, in the lanes too."""
    (task, model, shown), (values, structure) = primals, jax.tree.flatten(primals[:2])
    changes = jax.tree.leaves(tangents[:2])
    moving = [n for n, change in enumerate(changes) if not isinstance(change, SymbolicZero)]
    first = len(jax.tree.leaves(task))

    def at(leaves: list, shown: Array, moved: list) -> Array:
        own = [dict(zip(moving, moved, strict=True)).get(n, x) for n, x in enumerate(leaves)]
        task, model = jax.tree.unflatten(structure, own)
        return task.choices(model, shown)

    if any(n < first or jnp.ndim(values[n]) for n in moving):
        leaves = values[:first] + one_lane(values[first:])
        slopes = [changes[n] if n < first else changes[n][..., None] for n in moving]
        found = jax.jvp(partial(at, leaves, shown.T), ([leaves[n] for n in moving],), (slopes,))
        return jnp.moveaxis(found[0], -1, 0), jnp.moveaxis(found[1], -1, 0)

    def kernel(inputs: tuple, task: CategoryLearning) -> Array:
        leaves = jax.tree.leaves((task, inputs[0]))
        moved = [leaves[n] for n in moving]

        def along(direction: Array) -> tuple[Array, Array]:
            ones = [jnp.full_like(x, own) for x, own in zip(moved, direction, strict=True)]
            return jax.jvp(partial(at, leaves, inputs[1]), (moved,), (ones,))

        table, slopes = jax.vmap(along, out_axes=(None, 0))(jnp.eye(len(moving)))
        return jnp.concatenate([table[None], slopes])

    table, *slopes = jnp.unstack(_each_run(kernel, task, model, shown), axis=1)
    return table, reduce(add, (slope * changes[n] for slope, n in zip(slopes, moving, strict=True)))
