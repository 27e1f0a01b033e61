"""Anderson's rational model of categorization."""

from collections.abc import Mapping
from functools import reduce
from operator import add
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import gammaln

from jaxmem.core import SCALE, UNIT, Prior, Value, option, param
from jaxmem.core.checks import one_of, whole_number
from jaxmem.models.similarity import declarations as declared
from jaxmem.models.similarity.declarations import check_levels, logged
from jaxmem.models.similarity.learners import Learner
from jaxmem.tasks.category_learning import one_lane

MAX_STEPS = 2000
# In log probability: rounding must not choose between clusters that are equally likely.
_TIE = 1e-4


class RationalCategorization(Learner):
    """The rational model of categorization (Anderson, 1990, 1991), as a reconstruction.

    An item joins the most probable cluster, or the earliest of several. A cluster of ``n_k`` has
    the prior weight ``c n_k``, and a new one ``1 − c``. A discrete value has the probability
    ``(n_kv + α) / (n_k + V α)``, and the label is one more such feature, with its own α. The label
    is predicted from every cluster, and ``P(J) ∝ prediction^γ``, where γ is 1 in the original.

    A continuous dimension has a Student t, whose prior is worth one item. It is centred on the
    middle of the stimuli's range, with an SD of ``breadth`` times that range.

    ``features`` is ``discrete`` or ``continuous``; by default discrete if no dimension has more
    than two values. With ``predicts_new=False``, a new cluster plays no part in a prediction.

    Each choice of a cluster makes the likelihood jump, so its Wald intervals are only a guide.
    """

    multimodal = True
    is_rough = has_jumps = True

    coupling: Value = param(
        0.3, UNIT, prior=Prior(sd=0.7, spread=0.3), plausible=(0.15, 0.6), symbol="c",
        meaning="prior probability that two items are in one cluster",
    )  # fmt: skip
    feature_prior: Value = param(
        1.0, SCALE, prior=Prior(sd=0.6, spread=0.3), plausible=(0.3, 1.5), symbol="α",
        meaning="prior count of each value of a discrete feature",
    )  # fmt: skip
    label_prior: Value = param(
        0.1, SCALE, prior=Prior(sd=0.8, spread=0.3), plausible=(0.02, 0.3), symbol="αL",
        meaning="prior count of each label",
    )  # fmt: skip
    breadth: Value = param(
        0.25, SCALE, prior=Prior(sd=0.5, spread=0.3), plausible=(0.15, 0.4), symbol="σ0",
        meaning="prior SD of a cluster on a continuous dimension, as a share of its range",
    )  # fmt: skip
    response_scaling: Value = declared.response_scaling(1.0, (0.8, 2.0), "γ")
    features: Literal["discrete", "continuous"] | None = option(None)
    predicts_new: bool = option(True)

    def validate(self) -> None:
        super().validate()
        one_of("features", self.features or "discrete", ("discrete", "continuous"))

    def check(self, task: Any) -> None:
        super().check(task)
        whole_number("the number of trials for the rational model", task.steps, 1, MAX_STEPS)
        if self.is_discrete(task):
            check_levels(self, task)

    def is_discrete(self, task: Any) -> bool:
        if self.features is None:
            return max(task.stimuli.distinct, default=3) <= 2
        return self.features == "discrete"

    def uses(self, task: Any) -> Mapping[str, bool]:
        own = "feature_prior" if self.is_discrete(task) else "breadth"
        return {
            "coupling": True,
            "response_scaling": False,
            "label_prior": False,
            own: False,
            "lapse": False,
        }

    def working_set(self, task: Any) -> int:
        return int(8 * task.lists * task.steps * (task.coordinates.shape[1] + task.responses))

    def clusters(self, task: Any) -> np.ndarray:
        """The cluster, from 1, that each trial of a fixed ``order`` joins; 0 with no feedback."""
        if not task.is_fixed:
            raise ValueError("clusters depend on the order of trials; give the task an order=")
        shown = jnp.asarray(task.order)[:, None]
        feedback = task.feedback(shown)
        joined = one_lane(task.bind(self))._run(task, shown, feedback)[1]
        return np.where(feedback > 0, joined + 1, 0)[:, 0]

    def learn(self, task: Any, shown: Array, feedback: Array) -> Array:
        return self.response_scaling[None, None] * logged(self._run(task, shown, feedback)[0])

    def _run(self, task: Any, shown: Array, feedback: Array) -> tuple[Array, Array]:
        """The state is ``[..., clusters, lanes]``. The first empty cluster is the new one."""
        dtype, (steps, lanes) = self.coupling.dtype, shown.shape
        is_discrete, index = self.is_discrete(task), np.arange(steps, dtype=np.int32)[:, None]
        traits = jnp.moveaxis(self._traits(task).astype(dtype)[shown], 1, -1)
        told = (feedback[:, None] == np.arange(1, task.responses + 1)[None, :, None]).astype(dtype)
        coupling, prior = self.coupling.clip(1e-30)[None], self.label_prior[None]

        def step(state: tuple, trial: tuple) -> tuple[tuple, tuple]:
            (sums, labels, used), (trait, label) = state, trial
            sizes = reduce(add, labels)
            fits = (self._discrete if is_discrete else self._continuous)(task, sums, sizes, trait)
            new = jnp.where(index == used[None], logged(1 - coupling), -jnp.inf)
            weights = fits + jnp.where(sizes > 0, jnp.log(coupling * sizes.clip(1)), new)
            chances = (labels + prior[None]) / (sizes + len(labels) * prior)[None]
            heard = (
                weights
                if self.predicts_new
                else jnp.where((sizes > 0) | (used == 0)[None], weights, -jnp.inf)
            )
            heard = jnp.exp(heard - jax.lax.stop_gradient(heard.max(0))[None])
            predicted = (chances * heard[None]).sum(1) / heard.sum(0)[None]
            score = jax.lax.stop_gradient(weights + logged(reduce(add, chances * label[:, None])))
            chosen = jnp.where(score > score.max(0)[None] - _TIE, index, steps).min(0)
            learns = label.any(0)
            joins = ((index == chosen[None]) & learns[None]).astype(dtype)
            sums += trait[:, :, None] * joins[None, None]
            labels += label[:, None] * joins[None]
            return (sums, labels, used + (learns & (chosen == used))), (predicted, chosen)

        start = (
            jnp.zeros((*traits.shape[1:3], steps, lanes), dtype),
            jnp.zeros((task.responses, steps, lanes), dtype),
            jnp.zeros(lanes, jnp.int32),
        )
        return jax.lax.scan(step, start, (traits, told))[1]

    def _traits(self, task: Any) -> Array:
        """``[stimuli, dimensions, traits]``, which a cluster adds up: each value, or x and x²."""
        if self.is_discrete(task):
            return jax.nn.one_hot(task.stimuli.codes, max(task.stimuli.distinct))
        points = jnp.asarray(task.coordinates)
        low, high = points.min(0)[None], points.max(0)[None]
        scaled = (points - (low + high) / 2) / jnp.where(high > low, high - low, 1)
        return jnp.stack([scaled, scaled**2], -1)

    def _discrete(self, task: Any, sums: Array, sizes: Array, trait: Array) -> Array:
        prior = self.feature_prior[None]
        shares = [
            (reduce(add, own * value[:, None]) + prior) / (sizes + values * prior)
            for own, value, values in zip(sums, trait, task.stimuli.distinct, strict=True)
        ]
        groups = (jnp.stack(shares[n : n + 4]).prod(0) for n in range(0, len(shares), 4))
        return reduce(add, map(logged, groups))

    def _continuous(self, task: Any, sums: Array, sizes: Array, trait: Array) -> Array:
        freedom, every = sizes + 1, np.arange(len(sizes) + 1) + 1.0
        constant = jnp.asarray(gammaln((every + 1) / 2) - gammaln(every / 2), sizes.dtype)
        centre = sums[:, 0] / freedom[None]
        squares = self.breadth[None, None] ** 2 + (sums[:, 1] - sums[:, 0] * centre).clip(0)
        width = squares * (1 + 1 / freedom)[None]
        misses = jnp.log1p((trait[:, 0, None] - centre) ** 2 / width)
        each = jnp.log(width) + (freedom + 1)[None] * misses
        return len(sums) * constant[sizes.astype(jnp.int32)] - reduce(add, each) / 2
