"""What the verbs ask of a task."""

from abc import abstractmethod
from collections.abc import Collection, Hashable, Mapping
from typing import Any, ClassVar, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxmem.core import Model, Value
from jaxmem.core.checks import is_traced
from jaxmem.core.model import check_is_model
from jaxmem.core.pytree import Pytree
from jaxmem.tasks.building import PLAIN, Builder


class Likelihood(Protocol):
    """A pytree that gives a task's response probabilities: the task, or a faster stand-in."""

    def probabilities(self, model: Model) -> Array: ...


class Task(Pytree):
    """A design whose trials fall into a few kinds, each with one of K responses.

    A table of counts has a row for each kind of trial and a column for each response.
    """

    response_column: ClassVar[str]
    first_response: ClassVar[int] = 1
    """What tables call the response that the pure functions number 1."""

    @property
    @abstractmethod
    def responses(self) -> int:
        """The number of response options."""

    @abstractmethod
    def rows(self) -> list[dict[str, Hashable]]:
        """The column values that identify each kind of trial."""

    @abstractmethod
    def trials(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Each trial's row, in the shape of the responses, and columns that describe trials."""

    @abstractmethod
    def accepts(self, model: Model) -> bool:
        """Whether the model has a capability that this task can use."""

    @abstractmethod
    def simulate(self, model: Model, key: Array) -> Array:
        """One subject's responses, numbered from 1, from the faithful process."""

    @abstractmethod
    def probabilities(self, model: Model) -> Array:
        """Response probabilities ``[rows, responses]``."""

    def log_prob(self, model: Model, responses: ArrayLike) -> Array:
        """The sum of the responses' log probabilities, differentiable in the parameters."""
        responses = self._checked(responses)
        counts = self.tally(responses)
        total = log_likelihood(self.probabilities(model), counts).sum()
        # Under jit a response off the scale cannot raise, and must not be dropped quietly.
        return jnp.where(counts.sum() == responses.size, total, jnp.nan)

    def tally(self, responses: Array) -> Array:
        """Counts ``[rows, responses]`` of one subject's responses."""
        rows, flat = self.trials()[0].ravel(), responses.ravel()
        given = flat[None, :] == np.arange(1, self.responses + 1, dtype=np.int32)[:, None]
        return jnp.stack(
            [(given & (rows == r)[None]).sum(1, dtype=jnp.int32) for r in range(len(self.rows()))]
        )

    def bind[M: Model](self, model: M) -> M:
        """The model with its task-dependent defaults filled in, after checking that it suits."""
        check_is_model(model)
        if not self.accepts(model):
            raise TypeError(f"{type(model).__name__} cannot do the {type(self).__name__} task")
        specs, ignored = model.specs(), self.ignores(model)
        model = model.with_values(dict.fromkeys(ignored)) if ignored else model
        unset = (name for name in specs if getattr(model, name) is None and name not in ignored)
        missing = [name for name in unset if model.needs(name, self)]
        if missing:
            defaults = model.defaults(self)
            model = model.with_values({name: defaults[name] for name in missing})
        for name, spec in specs.items():
            length = spec.support.length(self.responses)
            for leaf in jax.tree.leaves(getattr(model, name)):
                if spec.support.vector and np.shape(leaf)[-1] != length:
                    raise ValueError(
                        f"{name} has {np.shape(leaf)[-1]} values, but {self.responses} "
                        f"{self.response_column}s need {length}"
                    )
        # JAX ties a NumPy constant to the precision it was first traced at; a view is new.
        return jax.tree.map(lambda x: x.view() if isinstance(x, np.ndarray) else x, model)

    def likelihood(self, model: Model) -> str:
        """``exact``, ``numerical`` or ``learned``."""
        return model.likelihood

    def ignores(self, model: Model) -> set[str]:
        """The parameters that play no part in this task."""
        return set()

    def free_by_default(self, model: Model, vary: Mapping[str, str]) -> set[str]:
        """The parameters that this task identifies."""
        return model.free_by_default(self, vary) - self.ignores(model)

    def levels(self, model: Model, name: str, column: str) -> dict[Hashable, list[int]]:
        """The rows that depend on each level of a parameter varied by one of the task's columns."""
        levels: dict[Hashable, list[int]] = {}
        for index in self.rows_using(model, name):
            levels.setdefault(self.rows()[index][column], []).append(index)
        return levels

    def rows_using(self, model: Model, name: str) -> list[int]:
        """The rows that depend on a parameter."""
        wanted = model.applies(name).items()
        return [index for index, row in enumerate(self.rows()) if wanted <= row.items()]

    def guess(self, model: Model, rows: list[dict], counts: np.ndarray) -> dict[str, Value]:
        """Rough estimates ``[groups, ...]`` from ``counts[groups, rows, responses]``."""
        return {}

    def guess_criteria(
        self, model: Model, rough: dict[str, Value], rows: list[dict], counts: np.ndarray
    ) -> np.ndarray | None:
        """Criteria for these rows alone, where the evidence scale depends on the task."""
        return None

    def accelerated(
        self, model: Model, free: Collection[str], builder: Builder = PLAIN
    ) -> Likelihood:
        """The fastest way to the probabilities while only the ``free`` parameters change."""
        return self

    def dependence(self, model: Model) -> Any:
        """A `Dependence` if this model's trials are correlated, otherwise None."""
        return None

    def _single[M: Model](self, model: M) -> M:
        model = self.bind(model)
        if model.batch_shape():
            raise ValueError(
                f"the model holds values for {model.batch_shape()[0]} subjects; "
                "map over it with jax.vmap, or use jm.simulate or jm.predict"
            )
        for name, levels in model.varied().items():
            if levels.column not in self.rows()[0]:
                raise ValueError(f"{name} varies by {levels.column!r}, which the task lacks")
            for label in self.levels(model, name, levels.column):
                levels.check(label)
        return model

    def _checked(self, responses: ArrayLike) -> Array:
        shape = self.trials()[0].shape
        if np.shape(responses) != shape:
            raise ValueError(f"expected responses of shape {shape}, got {np.shape(responses)}")
        if not is_traced(responses):
            off = np.setdiff1d(np.asarray(responses), np.arange(1, self.responses + 1))
            if off.size:
                name = self.response_column if self.first_response == 1 else "response"
                raise ValueError(f"{name} {off[0]} is off the scale 1 to {self.responses}")
        return jnp.asarray(responses)


def log_likelihood(probabilities: Array, counts: Array) -> Array:
    """``count × log p`` for each cell. An empty cell gives 0, with gradient 0, even at p = 0."""
    return counts * jnp.log(jnp.where(counts > 0, probabilities, 1))
