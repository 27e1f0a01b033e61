"""The similarity choice model of identification, with free or spatial similarities."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import expit

from jaxmem.core import NON_NEGATIVE, ChoiceModel, Each, Prior, Value, option, param
from jaxmem.core.comparing import Summary
from jaxmem.core.decision import choice_ratio, softmax
from jaxmem.models.similarity import declarations as declared
from jaxmem.models.similarity.declarations import check_levels, even, logged, typical
from jaxmem.models.similarity.space import Spatial
from jaxmem.ops.distances import distances
from jaxmem.tasks import Identification

_TRACE, _STEPS = 1e-6, 40


class Chooser(ChoiceModel):
    """It also does a factorial identification in which each stimulus has a response."""

    bias: Value = declared.bias()

    def suits(self, task: Any) -> bool:
        return getattr(task, "ratings", None) == getattr(task, "factors", None)

    def identify_levels(self: Any, task: Any) -> Array:
        return self.identify(task)

    def example_task(self) -> Identification:
        return Identification(6, trials=200)


class SimilarityChoice(Chooser):
    """The similarity choice model (Shepard, 1957; Luce, 1963): ``P(j|i) ∝ b_j η_ij``.

    ``η`` is symmetric, with ``η_ii = 1``. ``similarities`` has it for the pairs (1, 2), (1, 3),
    ..., (2, 3), and so on; `matrix` gives it square.
    """

    similarities: Value = param(
        None, Each(NON_NEGATIVE), prior=Prior(sd=1.5), symbol="η",
        meaning="similarity of each pair of stimuli",
    )  # fmt: skip

    def shapes(self, task: Any) -> Mapping[str, tuple[int, ...]]:
        return {"similarities": (task.responses * (task.responses - 1) // 2,)}

    def defaults(self, task: Any) -> dict[str, Value]:
        count = self.shape_of("similarities", task)
        return {
            "similarities": np.full(count, min(0.3, 1.5 / task.responses)),
            "bias": even(task.responses),
        }

    def guess(self, task: Any, counts: np.ndarray) -> dict[str, Value]:
        """The maximum itself. Which way a pair's confusions go follows a Bradley-Terry model."""
        counts, size = counts + _TRACE, task.responses
        pairs, logs = (counts + counts.mT) * (1 - np.eye(size)), np.zeros(counts.shape[:2])
        for _ in range(_STEPS):
            shares = expit(logs[:, None] - logs[..., None])
            score = (counts * (1 - np.eye(size)) - pairs * shares).sum(1)
            weights = pairs * shares * shares.mT
            information = np.eye(size) * (weights.sum(1) + 1e-9)[:, None] - weights
            step = np.linalg.solve(information, score[..., None])[..., 0]
            logs += step / np.maximum(np.abs(step).max(1, keepdims=True), 1)
            if np.abs(step).max() < 1e-4:
                break
        right, (first, second) = np.einsum("gii->gi", counts), np.triu_indices(size, 1)
        similarities = pairs * np.sqrt(shares * shares.mT / (right[:, None] * right[..., None]))
        bias = np.sqrt(np.exp(logs) * right)
        return {
            "similarities": similarities[:, first, second],
            "bias": bias / bias.sum(1, keepdims=True),
        }

    def matrix(self) -> Any:
        """The similarities as ``[..., stimuli, stimuli]``."""
        return symmetric(self.similarities, 1.0)

    def identify(self, task: Any) -> Array:
        return choice_ratio(self.matrix(), self.bias)


def symmetric(values: Any, diagonal: float) -> Any:
    """A matrix from the entries above its diagonal, row by row."""
    xp, count = values.__array_namespace__(), int((2 * values.shape[-1]) ** 0.5) + 1
    places = np.zeros((count, count), np.int32)
    places[np.triu_indices(count, 1)] = np.arange(values.shape[-1]) + 1
    padded = xp.concatenate([xp.full_like(values[..., :1], diagonal), values], axis=-1)
    return padded[..., places + places.T]


class MDSChoice(Chooser, Spatial):
    """The MDS-choice model (Shepard, 1957): the choice model with ``η_ij = exp(−c d_ij^p)``, where
    ``d_ij = (Σ_m w_m |x_im − x_jm|^r)^(1/r)``, as in the `GCM`.

    Its coordinates are estimated, with c and w held, unless the task has them. With
    ``physical=True``, stimuli that share a value in the task's coordinates, or a level in a
    factorial task, share a place on that dimension (Nosofsky, 1985). The parameter is then the
    ``gaps`` between successive levels, dimension after dimension.

    ``model.space(task)`` gives the coordinates in every case.
    """

    sensitivity: Value = declared.sensitivity(2.0, (1.0, 4.0))
    attention: Value = declared.attention()
    metric: Value = declared.metric()
    gradient: Value = declared.gradient()
    gaps: Value = param(
        None, Each(NON_NEGATIVE), prior=Prior(sd=0.6, spread=0.3),
        meaning="distance between successive physical levels",
    )  # fmt: skip
    physical: bool = option(False)

    def validate(self) -> None:
        super().validate()
        self.refuse_given(["coordinates" if self.physical else "gaps"], f"physical={self.physical}")

    def check(self, task: Any) -> None:
        super().check(task)
        if self.physical:
            check_levels(self, task)

    def estimates(self, task: Any) -> bool:
        return super().estimates(task) and not self.physical

    def axes(self, task: Any) -> int:
        return len(task.stimuli.distinct) if self.physical else super().axes(task)

    def uses(self, task: Any) -> Mapping[str, bool]:
        is_known = not (self.physical or self.estimates(task))
        held = dict.fromkeys(("metric", "gradient", "lapse"), False)
        own = {"sensitivity": is_known, "attention": is_known and self.axes(task) > 1, "bias": True}
        return {**super().uses(task), **held, **own} | ({"gaps": True} if self.physical else {})

    def shapes(self, task: Any) -> Mapping[str, tuple[int, ...]]:
        gaps = sum(task.stimuli.distinct) - len(task.stimuli.distinct)
        return {**super().shapes(task), "attention": (self.axes(task),), "gaps": (gaps,)}

    def defaults(self, task: Any) -> dict[str, Value]:
        own = {"attention": even(self.axes(task)), "bias": even(task.responses)}
        return super().defaults(task) | own | {"gaps": np.ones(self.shapes(task)["gaps"])}

    def units(self, task: Any) -> Mapping[str, float]:
        if self.physical or self.estimates(task):
            return {} if self.physical else super().units(task)
        return {"sensitivity": declared.sensitivity_unit(task.coordinates, self.gradient)}

    def owners(self, name: str, task: Any) -> list:
        return declared.levels_of(task) if name == "gaps" else super().owners(name, task)

    def separations(self, task: Any, data: Summary) -> np.ndarray:
        logs = np.log(data.counts + 0.5)
        odds = np.einsum("gii->gi", logs)[..., None] - logs
        scaled = ((odds + odds.mT) / 2).clip(0.01) / max(typical(self.sensitivity), 1e-9)
        found = scaled ** (1 / typical(self.gradient)) * self.axes(task) ** (
            1 / typical(self.metric)
        )
        # A pair that is all but never confused is only known to be far apart.
        return np.where(data.counts + data.counts.mT > 1, found, np.nan)

    def space(self, task: Any) -> Array:
        if not self.physical:
            return super().space(task)
        sizes, gaps = np.array(task.stimuli.distinct) - 1, jnp.asarray(self.gaps)
        owner = np.repeat(np.arange(len(sizes)), sizes)
        rank = np.concatenate([np.arange(size) for size in sizes])
        passed = jnp.asarray(task.stimuli.codes)[..., None] > rank[None, None]
        passed &= (owner[None] == np.arange(len(sizes))[:, None])[None]
        return jnp.where(passed, gaps[..., None, None, :], 0).sum(-1)

    def identify(self, task: Any) -> Array:
        points = self.space(task)
        apart = distances(points[:, None], points[None], self.attention, self.metric, self.gradient)
        return softmax(logged(self.bias)[None] - self.sensitivity * apart)
