"""Likelihoods that a network has learned from nothing but a model's responses."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
lazy from scipy.stats import qmc

from jaxmem.core import Model, Support
from jaxmem.core.pytree import Frozen, Pytree
from jaxmem.ops.layers import Weights, perceptron, recurrent
from jaxmem.tasks.axes import aligned
from jaxmem.tasks.coverage import lies_between

HELD_OUT = 8
SIGNS = np.array([1, 1, 1, 1, -1, -1], np.float32)
"""Whether each factor adds variance. The trials of a list can also balance each other."""


@dataclass(frozen=True)
class Reach:
    """The box, on the link scale, over which a network learns one parameter."""

    name: str
    support: Support
    unit: float
    low: tuple[float, ...]
    high: tuple[float, ...]

    def link(self, value: Any) -> Any:
        return self.support.to_link(
            (value if self.support.vector else value[..., None]) / self.unit
        )

    def value(self, link: Any) -> Any:
        value = self.unit * self.support.from_link(link)
        return value if self.support.vector else value[..., 0]


@dataclass(frozen=True)
class Inputs:
    """A model with every value held but those that a network takes, each level on its own."""

    held: Frozen
    reaches: tuple[Reach, ...]

    @property
    def corners(self) -> np.ndarray:
        """``[2, coordinates]``."""
        ends = [(reach.low, reach.high) for reach, _ in self._levels(self.held.thawed())]
        return np.concatenate([np.zeros((2, 0)), *ends], axis=1)

    def at(self, links: np.ndarray) -> Model:
        """The model at ``links[..., coordinates]``."""
        model, values, start = self.held.thawed(), [], 0
        for reach, _ in self._levels(model):
            values.append(reach.value(links[..., start : start + len(reach.low)]))
            start += len(reach.low)
        free = {reach.name: getattr(model, reach.name) for reach in self.reaches}
        shape = jax.tree.structure(list(free.values()))
        return model.with_values(dict(zip(free, jax.tree.unflatten(shape, values), strict=True)))

    def middle_half(self) -> list[Model]:
        """The models, spread over the middle half of the box, at which a network is checked."""
        low, high = self.corners
        shares = qmc.Sobol(len(low) + 1, scramble=False).random(HELD_OUT)[:, 1:] + 0.5 / HELD_OUT
        return [self.at(links) for links in low + (high - low) * (shares / 2 + 0.25)]

    def features(self, model: Model) -> Any:
        """``[..., features]``. Responses follow criteria more simply than they do their gaps."""
        parts = []
        for reach, value in self._levels(model):
            value, (low, high) = jnp.asarray(value), np.array([reach.low, reach.high], np.float32)
            link = reach.link(value)
            middle, half = (
                jnp.broadcast_to(x, link.shape) for x in ((high + low) / 2, (high - low) / 2)
            )
            parts.append(2.5 * (link - middle) / half)
            if reach.support.vector:
                centre = reach.value(middle)
                parts.append(jnp.arcsinh((value - centre) / reach.unit))
        return jnp.concatenate(parts, axis=-1)

    def covers(self, model: Model) -> Any:
        """Whether these values are in the box; False outright if the settings differ."""
        held, names = self.held.thawed(), [reach.name for reach in self.reaches]
        model = model.with_values({"emulators": ()})
        shapes = (jax.tree.flatten(jax.tree.map(np.shape, x)) for x in (held, model))
        if next(shapes) != next(shapes):
            return False
        rest, same = (x.with_values(dict.fromkeys(names)) for x in (model, held))
        with np.errstate(divide="ignore", invalid="ignore"):
            links = [reach.link(value) for reach, value in self._levels(model)]
        reaches = [reach for reach, _ in self._levels(held)]
        low, high = ([np.array(getattr(r, end)) for r in reaches] for end in ("low", "high"))
        return lies_between((rest, links), (same, low), (same, high))

    def _levels(self, model: Model) -> list[tuple[Reach, Any]]:
        return [(r, x) for r in self.reaches for x in jax.tree.leaves(getattr(model, r.name))]


@dataclass(frozen=True, eq=False, repr=False)
class Network(ABC):
    """A learned likelihood for one task.

    Attributes
    ----------
    lists
        The simulated lists that it learned from.
    error
        The largest gap between a cumulative probability and fresh simulations, at eight points
        in the middle half of its range. It includes the sampling error of those simulations.
    """

    task: Any
    inputs: Inputs
    lists: int
    weights: Weights
    error: float = np.nan

    def __repr__(self) -> str:
        names = " and ".join(reach.name for reach in self.inputs.reaches)
        return (
            f"a likelihood of {names} that a network learned from {self.lists:,} simulated lists, "
            f"whose largest held-out error is {self.error:.4f}"
        )

    @property
    def held(self) -> Frozen:
        return self.inputs.held

    def covers(self, model: Model) -> Any:
        return self.inputs.covers(model)

    def given(self, model: Model, counts: Array | None) -> Array:
        """Probabilities ``[rows, responses]``."""
        features = self.inputs.features(model)[None]
        scored = None if counts is None else counts[None]
        return jax.nn.softmax(self.logits(self.task, self.weights, features, scored)[0])

    @staticmethod
    @abstractmethod
    def logits(task: Any, weights: Weights, features: Array, counts: Any) -> Array:
        """``[subjects, rows, responses]``."""


@jax.tree_util.register_static
class CountNetwork(Network):
    """One perceptron gives the probabilities, and another how they move from list to list."""

    @staticmethod
    def logits(task: Any, weights: Weights, features: Array, counts: Any) -> Array:
        return perceptron("mean", weights, features).reshape(len(features), -1, task.responses)

    @staticmethod
    def swings(weights: Weights, features: Array, probabilities: Array) -> Array:
        """``[subjects, rows, responses, factors]``: the relative change for one SD of a factor."""
        raw = perceptron("swing", weights, features).reshape(*probabilities.shape, -1)
        return raw - (probabilities[..., None] * raw).sum(2, keepdims=True)

    def excess(
        self, model: Model, probabilities: np.ndarray, counts: np.ndarray, scores: np.ndarray
    ) -> np.ndarray:
        """As `Dependence.excess`."""
        features = self.inputs.features(aligned(model, self.held))
        swings = np.asarray(self.swings(self.weights, features, jnp.asarray(probabilities)))
        trials = counts.sum(-1, keepdims=True)
        loadings = np.einsum("grk,grkf,grkp->gfp", trials * probabilities, swings, scores)
        # More trials than the task describes are taken to come from further lists like it.
        usual = np.bincount(self.task.trials()[0].ravel())
        repeats = np.maximum((trials[..., 0] / usual).max(1), 1)
        return (loadings.mT * SIGNS) @ loadings / repeats[:, None, None]


@jax.tree_util.register_static
class SequenceNetwork(Network):
    """A recurrent network gives each response's probability, given those before it in the list."""

    @staticmethod
    def logits(task: Any, weights: Weights, features: Array, counts: Any) -> Array:
        steps = counts.reshape(-1, task.length, task.responses).swapaxes(0, 1)
        earlier = jnp.pad(steps[:-1], ((1, 0), (0, 0), (0, 0))).astype(features.dtype)
        drive = perceptron("drive", weights, features).repeat(steps.shape[1] // len(features), 0)
        logits = perceptron("out", weights, recurrent(weights, drive, earlier))
        return logits.swapaxes(0, 1).reshape(counts.shape)


class Learned(Pytree):
    """A task's likelihood, read from a network."""

    source: Network

    def given(self, model: Model, counts: Array | None = None) -> Array:
        bound = self.source.task._single(model)
        return self.source.given(aligned(bound, self.source.held), counts)

    def dependence(self, model: Model) -> CountNetwork | None:
        return self.source if isinstance(self.source, CountNetwork) else None
