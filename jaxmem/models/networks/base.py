"""How the networks do the recognition and recall tasks that the other models do."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import MAGNITUDE, UNIT, Prior, StudyList, param
from jaxmem.core.checks import whole_number
from jaxmem.core.connectionist import Connectionist, PatternNetwork
from jaxmem.core.recalling import CleanUpModel, CuedList, Recaller
from jaxmem.models.matching.base import Landmarks, ProcessModel
from jaxmem.ops.lanes import uniforms
from jaxmem.ops.linalg import inner
from jaxmem.tasks import CuedRecall, Interference, SequentialLearning
from jaxmem.tasks.lessons import NetworkTask
from jaxmem.tasks.teaching import WEIGHTS, alone, cued_matches, familiarities

MAX_UNITS = 4096
_OF_RECOGNITION = "criteria", "noise", "recall"
# In `working_set`'s numbers: the products that take as long as one, and the most for a list.
_PRODUCTS, _MOST = 100, 2**20


class Network(Recaller, ProcessModel, Connectionist):
    """Its likelihoods are learned. A list's evidence is NaN if its network diverged."""

    likelihood: ClassVar[str] = "learned"
    lightness: ClassVar[int] = 32
    recall_only: ClassVar[frozenset[str]] = frozenset({"response_scaling"})

    def uses(self, task: Any) -> Mapping[str, bool]:
        idle = *_OF_RECOGNITION, *["response_scaling"] * isinstance(task, CuedRecall)
        return {name: spec.free for name, spec in self.specs().items() if name not in idle}

    def has_cdf(self, study: StudyList) -> bool:
        return False

    def familiarity_cdf(self, x: Array, study: StudyList) -> Array:
        raise TypeError(f"{type(self).__name__} has no transform; its likelihood is learned")

    def landmarks(self, study: StudyList) -> Landmarks:
        return self._usual(study)

    def products(self) -> int:
        """About how many multiplications one trial takes."""
        return 1

    def lessons(self, task: Any) -> int:
        """The learning trials and tests of one list."""
        if isinstance(task, NetworkTask):
            return task.lessons
        if isinstance(task, Interference):
            return int(
                task.sizes[0] * (2 * len(task.kinds) + task.histories.presentations[:, 0].sum())
            )
        return 3 * (sum(task.sizes) if task.is_recall else task.study.presentations)

    def working_set(self, task: Any) -> int:
        return int(np.clip(self.products() * self.lessons(task) // _PRODUCTS, 2**12, _MOST))


class Associative(Network, CleanUpModel, PatternNetwork):
    """A presentation is ``rehearsals`` learning trials for each second."""

    def validate(self) -> None:
        super().validate()
        whole_number("features", self.features, 2, MAX_UNITS)
        if not 0 < self.rehearsals <= 1000:
            raise ValueError(
                f"rehearsals must be above 0 and at most 1,000, got {self.rehearsals!r}"
            )

    def products(self) -> int:
        return 4 * self.features**2

    def lessons(self, task: Any) -> int:
        return int(super().lessons(task) * max(self.rehearsals, 1))

    def familiarity(self, key: Array, study: StudyList) -> Array:
        return alone(partial(familiarities, study), self, key)

    def matches(self, key: Array, study: CuedList) -> Array:
        return alone(partial(cued_matches, study), self, key)

    def example_task(self) -> Any:
        return SequentialLearning(lists=8, epochs=(2, 2), every=1)


def learning_rate(
    default: float, plausible: tuple[float, float], tabulated: tuple[float, float], meaning: str,
    free: bool = True,
) -> Any:  # fmt: skip
    return param(
        default, MAGNITUDE, prior=Prior(sd=0.4, spread=0.25), plausible=plausible, symbol="η",
        meaning=meaning, tabulated=tabulated, free=free,
    )  # fmt: skip


def decay(free: bool = True) -> Any:
    return param(
        None, UNIT, prior=Prior(0.12, sd=0.5, spread=0.3), plausible=(0.05, 0.25), symbol="d",
        meaning="share of the weights that is lost on each learning trial",
        optional=True, tabulated=(0.0, 0.7), free=free,
    )  # fmt: skip


def lanewise(value: Array, like: Array) -> Array:
    """A parameter with as many axes as an array."""
    return jnp.expand_dims(value, range(like.ndim - 1))


def decayed(model: Any, weights: Array) -> Array:
    return weights if model.decay is None else weights * lanewise(1 - model.decay, weights)


def check_spread(spread: float) -> None:
    if not 0 < spread < np.inf:
        raise ValueError(f"spread must be above 0, got {spread!r}")


def if_stable(error: Array, gain: Array, model: Any) -> Array:
    """NaN where a step of the delta rule, which takes out ``gain`` times an error, enlarges it."""
    left = (gain - 1) * (1 if model.decay is None else 1 - model.decay)
    return jnp.where((left > 1 + 1e-4)[None], jnp.nan, error)


def random_weights(
    secret: Array, number: int, shape: tuple[int, ...], reach: float, dtype: Any
) -> Array:
    """Uniform on ±reach. Each array of a network has its own ``number``."""
    draws = uniforms(secret, WEIGHTS + number, int(np.prod(shape))).astype(dtype)
    return ((2 * draws - 1) * reach).reshape(*shape, -1)


def joined(cue: Array, target: Array | None) -> Array:
    """For a network that holds a pair as one pattern."""
    return cue if target is None else jnp.concatenate([cue, target])


def opened(cues: Array, target: int) -> Array:
    """The same for probes, whose target is unknown."""
    return jnp.pad(cues, ((0, target), (0, 0), (0, 0)))


def cosine(left: Array, right: Array) -> Array:
    return inner(left, right) / jnp.sqrt(inner(left, left) * inner(right, right) + 1e-30)
