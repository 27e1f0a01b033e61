"""A set of stimuli, and what the tasks share that present them one or two at a time."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import Model, StimulusModel, Value
from jaxmem.core.checks import is_traced, listed, whole_number
from jaxmem.core.decision import lapse
from jaxmem.core.parameter import level_of
from jaxmem.core.pytree import Pytree
from jaxmem.ops.draws import fine_uniform, secrets, single
from jaxmem.tasks.base import Task
from jaxmem.tasks.cycles import MAX_TRIALS

MAX_STIMULI, MAX_DIMENSIONS, MAX_RESPONSES = 2_000_000, 4096, 200


class Stimuli(Pytree):
    """Their ``labels``, and any ``coordinates[stimuli, dimensions]``.

    ``codes`` ranks each coordinate among the ``distinct`` values of its dimension.
    """

    labels: Sequence[Hashable] = eqx.field(static=True)
    coordinates: Any = None
    codes: Any = None
    distinct: tuple[int, ...] = eqx.field(static=True, default=())

    @classmethod
    def of(cls, stimuli: Any, coordinates: Any, most: int = MAX_STIMULI) -> Stimuli:
        """From a number or labels, from coordinates, or from both."""
        points = None if coordinates is None else _points(coordinates)
        stimuli = _indexed(coordinates) if stimuli is None else stimuli
        stimuli = len(points) if stimuli is None and points is not None else stimuli
        if isinstance(stimuli, Integral):
            labels: Sequence = range(1, whole_number("the number of stimuli", stimuli, 1, most) + 1)
        elif np.ndim(stimuli) != 1:
            raise TypeError("stimuli must be a number or labels; give points as coordinates=")
        else:
            labels = tuple(x.item() if isinstance(x, np.generic) else x for x in stimuli)
            whole_number("the number of stimuli", len(labels), 1, most)
            if len({str(label).strip() for label in labels}) < len(labels):
                raise ValueError(f"each stimulus needs a label of its own, got {listed(labels)}")
        if points is None:
            return cls(labels)
        check_each(labels, len(points), "coordinates")
        if is_traced(points):
            return cls(labels, points)
        if (bad := ~np.isfinite(points).all(1)).any():
            raise ValueError(
                f"stimulus {labels[int(bad.argmax())]!r} has no coordinates: its row of them is "
                f"{listed(points[bad.argmax()])}"
            )
        found = [np.unique(column, return_inverse=True) for column in points.T]
        codes = np.column_stack([inverse for _, inverse in found]).astype(np.int32)
        # A count that no model uses must not make new coordinates recompile.
        distinct = tuple(min(len(values), MAX_RESPONSES + 1) for values, _ in found)
        return cls(labels, points, codes, distinct)

    def __len__(self) -> int:
        return len(self.labels)


def _indexed(table: Any) -> list | None:
    """The labels of a DataFrame's rows, if its index has a name or is text."""
    index: Any = getattr(table, "index", None)
    if not hasattr(index, "dtype") or (index.name is None and index.dtype.kind in "iu"):
        return None
    return list(index.tolist())


def _points(coordinates: Any) -> Any:
    if "stimulus" in (str(name).lower() for name in getattr(coordinates, "columns", ())):
        raise ValueError("coordinates has a column 'stimulus'; make it the index, with set_index")
    try:
        points = (
            jnp.asarray(coordinates) * 1.0
            if is_traced(coordinates)
            else np.array(coordinates, float)
        )
    except TypeError, ValueError:
        raise ValueError(
            "coordinates must be numbers, with a row of the same length for each stimulus"
        ) from None
    points = points[:, None] if points.ndim == 1 else points
    if points.ndim != 2:
        raise ValueError(
            f"coordinates must be [stimuli, dimensions], got shape {points.shape}. Of a fit to "
            "several subjects, take one subject's, or fit with by=None"
        )
    whole_number("the number of dimensions", points.shape[1], 1, MAX_DIMENSIONS)
    return points


def check_each(labels: Sequence[Hashable], given: int, name: str) -> None:
    if given < len(labels):
        raise ValueError(
            f"stimulus {labels[given]!r} has no {name}: they are given for only {given} stimuli"
        )
    if given > len(labels):
        raise ValueError(f"there are {name} for {given} stimuli, but only {len(labels)} stimuli")


def whole_numbers(name: str, values: Any, count: int) -> np.ndarray:
    """One number ≥ 0 for all, or one for each."""
    array = np.asarray(values)
    if (
        array.dtype.kind not in "biuf"
        or not (np.isfinite(array) & (array >= 0)).all()
        or (array % 1).any()
    ):
        raise ValueError(f"{name} must be whole numbers ≥ 0, got {listed(array.ravel().tolist())}")
    if array.shape not in ((), (count,)):
        raise ValueError(f"{name} needs one number, or {count} of them; got {array.size}")
    return np.broadcast_to(array, count).astype(np.int64)


def sizes_of(trials: Any, rows: int) -> tuple[int, ...]:
    sizes = whole_numbers("trials", trials, rows)
    whole_number("the number of trials", int(sizes.sum()), 1, MAX_TRIALS)
    if not sizes.all():
        raise ValueError("trials must be at least 1 for each kind of trial")
    return tuple(sizes.tolist())


def fresh(array: Any) -> Any:
    """JAX ties a NumPy constant to the precision it was first traced at; a view is new."""
    return array.view() if isinstance(array, np.ndarray) else array


class StimulusTask(Task):
    """Each row has ``sizes`` trials. Responses have the shape ``[1, trials]``, row after row."""

    response_column: ClassVar[str] = "response"
    method: ClassVar[str]
    """The method that it asks of a `StimulusModel`."""

    stimuli: Stimuli
    sizes: tuple[int, ...] = eqx.field(static=True)

    def __hash__(self) -> int:
        leaves, structure = jax.tree.flatten(self)
        return hash((structure, *(np.asarray(leaf).tobytes() for leaf in leaves)))

    def __repr__(self) -> str:
        space = "" if self.coordinates is None else f" in {self.coordinates.shape[1]} dimensions"
        return (
            f"{type(self).__name__}({len(self.stimuli)} stimuli{space}, {sum(self.sizes)} trials)"
        )

    @property
    def coordinates(self) -> Any:
        return fresh(self.stimuli.coordinates)

    @property
    def responses(self) -> int:
        return 2

    @property
    def is_binary(self) -> bool:
        """Whether its response is a column of 0 and 1."""
        return self.first_response == 0

    @abstractmethod
    def ask(self, model: Any) -> Array:
        """``[rows, responses]`` from a model that has one value of each parameter."""

    def trials(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        return np.repeat(np.arange(len(self.sizes), dtype=np.int32), self.sizes)[None], {}

    def accepts(self, model: Model) -> bool:
        return (
            isinstance(model, StimulusModel) and hasattr(model, self.method) and model.suits(self)
        )

    def likelihood(self, model: Any) -> str:
        return "learned" if self.is_black_box(model) else model.label(self)

    def needing(self) -> str:
        return f"this {type(self).__name__} task needs"

    def unknown(self, row: Mapping[str, Hashable]) -> str:
        labels = self.stimuli.labels
        for label in (
            row.get(name) for name in ("stimulus", "first", "second", "target", "distractor")
        ):
            if label is not None and label not in labels:
                lacks = "is not in the task" if self.coordinates is None else "has no coordinates"
                return f"stimulus {label!r} {lacks}: the task's stimuli are {listed(labels)}"
        return ""

    def guess(self, model: Model, rows: list[dict], counts: np.ndarray) -> dict[str, Value]:
        own = {tuple(row.values()): n for n, row in enumerate(self.rows())}
        names, summed = list(self.rows()[0]), np.zeros((len(counts), len(own), counts.shape[-1]))
        for index, row in enumerate(rows):
            if (place := own.get(tuple(row.get(name) for name in names))) is not None:
                summed[:, place] += counts[:, index]
        return model.guess(self, summed) if isinstance(model, StimulusModel) else {}

    def by_level(self, bound: Any, function: Callable[[Any], Any], rows: Any = None) -> Any:
        """The function's arrays, which have ``rows`` first, each row at its own values."""
        if not (varied := bound.varied().values()):
            return function(bound)
        known, found = self.rows(), None
        levels = [tuple(level_of(own.column, row) for own in varied) for row in known]
        for level in dict.fromkeys(levels):
            here = np.array([own == level for own in levels])[slice(None) if rows is None else rows]
            new = function(bound.at(known[levels.index(level)]))
            found = jax.tree.map(
                lambda x, old, here=here: jnp.where(here.reshape(-1, *[1] * (x.ndim - 1)), x, old),
                new,
                new if found is None else found,
            )
        return found

    def table(self, bound: Any) -> Array:
        return self.by_level(bound, lambda own: floored(guessing(self.ask(own), own)))

    def draw(self, bound: Any, key: Array) -> Array:
        rows, (for_process, for_choice) = self.trials()[0][0], jax.random.split(key)
        draws = fine_uniform(secrets(for_choice, 1)[0], rows.shape)

        def respond(model: Any) -> Array:
            if (responses := model.respond(self, rows, for_process)) is None:
                below = single(jnp.cumsum(guessing(self.ask(model), model), 1))[:, :-1]
                return 1 + (draws[:, None] > below[rows]).sum(1, dtype=jnp.int32)
            rate = getattr(model, "lapse", 0.0)
            guess = (draws / jnp.maximum(rate, 1e-9)).clip(0, 1 - 1e-6) * self.responses + 1
            return jnp.where(draws < rate, guess, responses).astype(jnp.int32)

        return self.by_level(bound, respond, rows)[None]

    def tally(self, responses: Array) -> Array:
        given = (responses[..., 0] if self.fields else responses).astype(jnp.int32)
        counts = jnp.zeros((len(self.sizes), self.responses), jnp.int32)
        cells = counts.at[self.trials()[0], given - 1]
        whole = given == (responses[..., 0] if self.fields else responses)
        return cells.add(whole.astype(jnp.int32), mode="drop", wrap_negative_indices=False)


def guessing(table: Array, model: Any) -> Array:
    return lapse(table, model.lapse) if hasattr(model, "lapse") else table


def floored(table: Array) -> Array:
    """No response is impossible, so that a log probability and its gradient stay finite.

    The floor is added, since a fit could not climb back off one that had no slope.
    """
    return table + (1e-100 if table.dtype == np.float64 else 1e-25)


def no_and_yes(probability: Array) -> Array:
    return jnp.stack([1 - probability, probability], -1)
