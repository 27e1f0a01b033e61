"""The tasks that only networks do, and training a whole population on one."""

from abc import abstractmethod
from collections.abc import Hashable
from functools import partial
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import Model
from jaxmem.core.checks import whole_number
from jaxmem.core.connectionist import Connectionist, Run
from jaxmem.core.pytree import Pytree
from jaxmem.ops.bits import threefry
from jaxmem.ops.lanes import keys, secret_of, uniforms
from jaxmem.tasks.base import Task
from jaxmem.tasks.cycles import MAX_TRIALS, counted
from jaxmem.tasks.stimuli import no_and_yes
from jaxmem.tasks.teaching import CHOICES, alone, unless_diverged

MAX_NETWORKS = 10**7
_AVERAGED = 1024


class Lesson(Pytree):
    """A course of training, with tests along the way."""

    @abstractmethod
    def run(self, model: Any, secret: Array) -> Run:
        """With the lanes last."""

    @abstractmethod
    def tests(self) -> dict[str, np.ndarray]:
        """The columns that describe each of a run's tests."""

    def train(
        self, model: Any, key: Array, networks: int = 100, first: Any = 0, precision: Any = None
    ) -> Run:
        """Train separately initialised networks. It is pure, and differentiable in the parameters.

        The model has one value of each parameter, or one for each network. Every array of the
        result has the networks on its last axis, and depends only on the key and the network's
        number, which starts from ``first``. The ``precision`` is by default the caller's.
        """
        precision = precision or jnp.zeros(()).dtype.type
        networks = whole_number("networks", networks, 1, MAX_NETWORKS)
        model = model.with_values({"criteria": None, "emulators": (), "precision": precision})
        if model.batch_shape() not in ((), (networks,)):
            raise ValueError(
                f"the model holds values for {model.batch_shape()[0]} networks, not {networks}"
            )
        numbers = (first + jnp.arange(networks)).astype(jnp.uint32)
        secret = jnp.stack(threefry(secret_of(key), numbers, jnp.uint32(0)))
        own = (
            jax.tree.map(lambda x: jnp.broadcast_to(jnp.asarray(x, precision), networks), model),
            secret,
            self.each(networks),
        )
        lanes = min(networks, model.lanes) if jax.default_backend() == "cpu" else networks

        def dealt(x: Array) -> Array:
            padded = jnp.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, -networks % lanes)], "edge")
            return jnp.moveaxis(padded.reshape(*x.shape[:-1], -1, lanes), -2, 0)

        def one(own: tuple) -> Run:
            run = self.given_each(own[2]).run(*own[:2])
            return run._replace(settled=jnp.broadcast_to(run.settled, lanes))

        if lanes == networks:
            return one(own)
        found = jax.lax.map(one, jax.tree.map(dealt, own))
        return jax.tree.map(
            lambda x: jnp.moveaxis(x, 0, -2).reshape(*x.shape[1:-1], -1)[..., :networks], found
        )

    def each(self, networks: int) -> Any:
        """Any arrays of its own that differ between networks, with those last."""

    def given_each(self, arrays: Any) -> Self:
        return self


class NetworkTask(Task, Lesson):
    """Each of a subject's ``lists`` is a fresh network. Responses have the shape
    ``[lists, tests]``.

    They are 0 for a network that diverged.
    """

    response_column: ClassVar[str] = "correct"
    first_response: ClassVar[int] = 0
    is_recall: ClassVar[bool] = True
    kind: ClassVar[type[Connectionist]]

    kinds: tuple[tuple[tuple[str, Hashable], ...], ...] = eqx.field(static=True)
    size: int = eqx.field(static=True)
    lists: int = eqx.field(static=True, converter=counted("lists", 1, MAX_TRIALS))
    is_mean: bool = eqx.field(static=True)

    def __check_init__(self) -> None:
        whole_number(
            "the number of test trials", self.lists * self.size * len(self.kinds), 1, MAX_TRIALS
        )

    def __repr__(self) -> str:
        shared = set(NetworkTask.__dataclass_fields__) - {"lists"}
        shown = (f"{name}={x!r}" for name, x in vars(self).items() if name not in shared)
        return f"{type(self).__name__}({', '.join(shown)})"

    @property
    def responses(self) -> int:
        return 2

    @property
    @abstractmethod
    def lessons(self) -> int:
        """The learning trials and tests of one network."""

    def rows(self) -> list[dict[str, Hashable]]:
        return [dict(kind) for kind in self.kinds]

    def trials(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        lists, tests = np.indices((self.lists, len(self.kinds) * self.size))
        return tests // self.size, {"list": lists + 1}

    def tests(self) -> dict[str, np.ndarray]:
        return {
            name: np.repeat([row[name] for row in self.rows()], self.size)
            for name in self.rows()[0]
        }  # type: ignore[arg-type]

    def accepts(self, model: Model) -> bool:
        return isinstance(model, self.kind)

    def is_black_box(self, model: Any) -> bool:
        is_smooth = getattr(model, "is_smooth", False) and model.response_scaling is not None
        return not (self.is_mean and is_smooth)

    def likelihood(self, model: Model) -> str:
        return "learned" if self.is_black_box(model) else "numerical"

    def averaged(self) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), is_mean=True)
        return copy

    def levels(self, model: Model, name: str, column: Any) -> dict[Hashable, list[int]]:
        if column is not None:
            raise ValueError(f"{name} holds through a whole run, so it cannot vary by {column!r}")
        return super().levels(model, name, column)

    def table(self, bound: Any) -> Array:
        """The mean over fixed networks, through whose training a fit by squares differentiates."""
        run = self.train(bound, jax.random.key(0, impl="threefry2x32"), _AVERAGED)
        chances = unless_diverged(run, run.measures[self.response_column])
        return no_and_yes(chances.reshape(len(self.kinds), -1).mean(1))

    def draw(self, bound: Any, key: Array) -> Array:
        return jax.vmap(partial(alone, self._responses, bound))(keys(key, self.lists))

    def _responses(self, model: Any, secret: Array) -> Array:
        run = self.run(model, secret)
        chances = run.measures[self.response_column]
        responses = 1 + (uniforms(secret, CHOICES, len(chances)) < chances).astype(jnp.int32)
        return jnp.where(run.diverged[None], 0, responses)

    def tally(self, responses: Array) -> Array:
        by_row = responses.reshape(self.lists, len(self.kinds), self.size)
        return jnp.stack([(by_row == own).sum((0, 2), dtype=jnp.int32) for own in (1, 2)], 1)
