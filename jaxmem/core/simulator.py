"""Models that are given only as a simulator."""

from abc import abstractmethod
from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core.model import Model


class Simulator(Model):
    """A model that can only be run. The verbs learn its likelihood from its responses."""

    likelihood: ClassVar[str] = "learned"

    @abstractmethod
    def respond(self, task: Any, key: Array) -> Array:
        """The responses to one list, numbered from 1, in the order of ``task.one_list()``.

        A parameter that varies within the list arrives with a value for each trial.
        """


class NumPySimulator(Simulator):
    """A simulator in plain Python, which is called once for each list."""

    @abstractmethod
    def run(self, task: Any, rng: np.random.Generator) -> Any:
        """As `Simulator.respond`, with NumPy's arrays and random numbers."""

    def respond(self, task: Any, key: Array) -> Array:
        shape = jax.ShapeDtypeStruct(task.trials()[0].shape[1:], jnp.int32)
        seed = jax.random.bits(key, (4,), jnp.uint32)
        single = jax.tree.map(lambda x: jnp.asarray(x, jnp.float32), self)
        return jax.pure_callback(
            partial(_run, task), shape, single, seed, vmap_method="broadcast_all"
        )

    def working_set(self, task: Any) -> int:
        # A call to Python costs about as much as this many compiled steps.
        return 10**5


def _run(task: Any, models: NumPySimulator, seeds: Array) -> np.ndarray:
    """Every list of a batch, whose axes lead each value."""
    leaves, structure = jax.tree.flatten(models)
    leaves, own = [np.asarray(leaf, np.float64) for leaf in leaves], np.asarray(seeds)
    responses = np.zeros((*own.shape[:-1], task.trials()[0].shape[1]), np.int32)
    for index in np.ndindex(own.shape[:-1]):
        model = jax.tree.unflatten(structure, [leaf[index] for leaf in leaves])
        given = np.asarray(model.run(task, np.random.default_rng(own[index])))
        if given.shape != responses.shape[-1:]:
            raise ValueError(
                f"run must give {responses.shape[-1]} responses, got shape {given.shape}"
            )
        # What is not a whole number is then off the scale, and not rounded quietly.
        responses[index] = np.where(given % 1 == 0, given, 0)
    return responses
