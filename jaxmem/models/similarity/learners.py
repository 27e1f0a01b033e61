"""Networks that learn categories by correcting their errors."""

from collections.abc import Mapping
from functools import reduce
from operator import add, mul
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import MAGNITUDE, SCALE, ChoiceModel, Prior, Value, option, param
from jaxmem.core.checks import whole_number
from jaxmem.core.supports import RATE
from jaxmem.models.similarity import declarations as declared
from jaxmem.models.similarity.generalization import CLOSED
from jaxmem.ops.distances import gap_power, root
from jaxmem.ops.draws import kept
from jaxmem.ops.exponential import LOG2E, halved
from jaxmem.ops.lanes import looked_up
from jaxmem.ops.linalg import total
from jaxmem.tasks import CategoryLearning, six_types

MAX_DIMENSIONS = 64
_RUNAWAY = 1e3


class Learner(ChoiceModel):
    """``learn(task, shown, feedback)`` gives logits ``[trials, responses, lanes]``.

    Of two responses it may give the first alone, whose opposite is then the second.
    ``shown[trials, lanes]`` indexes the stimuli, and ``feedback`` is the category, or 0 for none.
    Each parameter has a last axis, of the lanes or of one.
    """

    lightness = 16

    def check(self, task: Any) -> None:
        whole_number("the number of dimensions", task.coordinates.shape[1], 1, MAX_DIMENSIONS)

    def example_task(self) -> CategoryLearning:
        return six_types(blocks=8, passes=1, lists=4)["type"][4]


def _targets(feedback: Array, responses: int, dtype: Any) -> Array:
    """``[trials, outputs, lanes]`` of ±1, or 0 with no feedback.

    Of two outputs the second is always the first's opposite, so it is left out.
    """
    outputs = np.arange(1, responses + 1 if responses > 2 else 2, dtype=np.int32)[None, :, None]
    signs = jnp.where(feedback[:, None] == outputs, 1, -1)
    return jnp.where(feedback[:, None] > 0, signs, 0).astype(dtype)


class ALCOVE(Learner):
    """ALCOVE (Kruschke, 1992), with a hidden node at each trained stimulus.

    ``h_j = exp(−c (Σ_m α_m |x_jm − x_m|^r)^(q/r))``, ``o_k = Σ_j w_kj h_j``, and
    ``P(k) ∝ exp(φ o_k)``. The humble teacher's target is ``max(1, o_k)`` for the right category,
    and ``min(−1, o_k)`` for the others. Weights start at 0, and attention at 1 / dimensions. Both
    descend the gradient of half the squared error, and attention stops at 0.

    ``metric`` is r and ``gradient`` is q. With ``normalized=True`` attention always sums to 1.
    """

    multimodal = True
    is_rough = True

    sensitivity: Value = declared.sensitivity(6.5, (3.0, 8.0))
    response_scaling: Value = declared.response_scaling(2.0, (1.2, 2.5), "φ")
    learning_rate: Value = param(
        0.03, RATE, prior=Prior(0.08, sd=0.8, spread=0.4), plausible=(0.03, 0.2), symbol="λw",
        meaning="how fast the weights learn",
    )  # fmt: skip
    attention_rate: Value = param(
        0.0033, MAGNITUDE, prior=Prior(0.01, sd=1.0), plausible=(0.003, 0.03), symbol="λα",
        meaning="how fast attention learns",
    )  # fmt: skip
    metric: float = option(1)
    gradient: float = option(1)
    normalized: bool = option(False)

    def validate(self) -> None:
        super().validate()
        if not (0 < self.metric < np.inf and 0 < self.gradient < np.inf):
            raise ValueError("metric and gradient must be above 0")

    def units(self, task: Any) -> Mapping[str, float]:
        return {"sensitivity": declared.sensitivity_unit(task.coordinates, self.gradient)}

    def working_set(self, task: Any) -> int:
        return int(task.lists * task.exemplars.size * 4)

    def learn(self, task: Any, shown: Array, feedback: Array) -> Array:
        return self.response_scaling[None, None] * self.train(task, shown, feedback)[1]

    def train(self, task: Any, shown: Array, feedback: Array) -> tuple[Array, Array]:
        """The final attention ``[dimensions, lanes]``, and the outputs on each trial."""
        dtype, lanes, power = self.sensitivity.dtype, shown.shape[1], self.gradient / self.metric
        nodes = jnp.asarray(task.exemplars, dtype)
        inputs = [looked_up(own, shown) for own in jnp.asarray(task.coordinates, dtype).T]
        targets = _targets(feedback, task.responses, dtype)
        outputs, dimensions = targets.shape[1], nodes.shape[1]
        decay = self.sensitivity[None] * LOG2E
        rate = self.attention_rate * self.sensitivity * (2 if outputs == 1 else 1)

        def step(state: tuple, trial: tuple) -> tuple[tuple, Array]:
            (attention, weights), (point, target) = state, trial
            gaps = [
                gap_power(nodes[:, m, None] - point[m][None], self.metric)
                for m in range(dimensions)
            ]
            powered = reduce(add, (attention[m][None] * gap for m, gap in enumerate(gaps)))
            scaled = root(powered, power)
            hidden = kept(halved(decay * scaled))
            output = kept(total(weights * hidden[:, None]))
            error = target * jnp.maximum(1 - target * output, 0)
            blame = reduce(add, (weights[:, k] * error[k][None] for k in range(outputs))) * hidden
            if power != 1:
                blame *= power * scaled / jnp.where(powered > 0, powered, 1)
            change = jnp.stack([total(blame * gap) for gap in gaps])
            attention = (attention - rate[None] * change).clip(0)
            if self.normalized:
                attention = (attention + 1e-20) / total(attention + 1e-20)[None]
            weights += self.learning_rate[None, None] * error[None] * hidden[:, None]
            return (attention, weights.clip(-_RUNAWAY, _RUNAWAY)), output

        start = (
            jnp.full((dimensions, lanes), 1 / dimensions, dtype),
            jnp.zeros((len(nodes), outputs, lanes), dtype),
        )
        (attention, _), found = jax.lax.scan(step, start, (inputs, targets))
        return attention, found


class Associator(Learner):
    """The delta rule on a fixed code: ``Δw = β (t − o) x``, with targets of ±1.

    A trial moves every stimulus's output by the overlap of the two codes, so the code itself, which
    may be huge, is never built. ``learning_rate`` is the share of an error that one trial removes.
    """

    learning_rate: Value = param(
        0.2, RATE, prior=Prior(sd=0.8, spread=0.4), plausible=(0.08, 0.4),
        meaning="share of the error on a stimulus that one trial with it removes",
    )  # fmt: skip
    response_scaling: Value = declared.response_scaling(2.5, (1.5, 3.5), "θ")

    def overlap(self, gaps: list[Array]) -> Array:
        """Of the codes of stimuli this far apart on each dimension, as a share of either's own."""
        raise TypeError(f"{type(self).__name__} defines no overlap()")

    def working_set(self, task: Any) -> int:
        return int(task.lists * task.coordinates.size * 4)

    def learn(self, task: Any, shown: Array, feedback: Array) -> Array:
        dtype = self.learning_rate.dtype
        points, targets = (
            jnp.asarray(task.coordinates, dtype),
            _targets(feedback, task.responses, dtype),
        )
        inputs = [looked_up(own, shown) for own in points.T]
        index = np.arange(len(points), dtype=np.int32)[:, None]

        def step(outputs: Array, trial: tuple) -> tuple[Array, Array]:
            number, point, target = trial
            output = total(jnp.where((index == number[None])[:, None], outputs, 0))
            error = jnp.where(target == 0, 0, self.learning_rate[None] * (target - output))
            gaps = [jnp.abs(own[:, None] - x[None]) for own, x in zip(points.T, point, strict=True)]
            return outputs + self.overlap(gaps)[:, None] * error[None], output

        start = jnp.zeros((len(points), *targets.shape[1:]), dtype)
        found = jax.lax.scan(step, start, (shown, inputs, targets))[1]
        return self.response_scaling[None, None] / 2 * found


class ConfiguralCue(Associator):
    """The configural-cue network (Gluck and Bower, 1988), as a reconstruction.

    It has an input for each feature value and each conjunction of values, and
    ``P(1) = 1 / (1 + exp(−θ o))``. With n dimensions ``2ⁿ − 1`` inputs are on, so the published β
    is ``learning_rate / (2ⁿ − 1)``. With ``conjunctions=False`` it is the component-cue network,
    and β is ``learning_rate / n``.
    """

    conjunctions: bool = option(True)

    def overlap(self, gaps: list[Array]) -> Array:
        matches = [(gap == 0).astype(gap.dtype) for gap in gaps]
        if not self.conjunctions:
            return reduce(add, matches) / len(gaps)
        return (reduce(mul, (1 + own for own in matches)) - 1) / (2.0 ** len(gaps) - 1)


class ShepardKannappan(Associator):
    """A reconstruction of Shepard and Kannappan's (1991) network for generalization and
    discrimination learning, from its description in Nosofsky (1992).

    A hidden unit stands for each candidate consequential region, and is on if it holds the
    stimulus. The regions are boxes in every place, with sides from 0 to twice ``size``, each length
    with equal weight. So one reinforced trial gives a nearly exponential gradient. The delta rule
    then sharpens it, until even neighbours are told apart.
    """

    size: Value = param(
        2.0, SCALE, prior=Prior(sd=0.6, spread=0.3), plausible=(1.0, 4.0), symbol="μ",
        meaning="mean side of a region",
    )  # fmt: skip

    def units(self, task: Any) -> Mapping[str, float]:
        return {"size": declared.radius(task.coordinates) / 2}

    def overlap(self, gaps: list[Array]) -> Array:
        return reduce(mul, (CLOSED["uniform"](gap / self.size[None]) for gap in gaps))

    def example_task(self) -> CategoryLearning:
        return CategoryLearning(np.arange(8), [1, 1, 2, 2, 2, 1, 1, 2], blocks=8, lists=4)
