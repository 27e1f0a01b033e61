"""The generalized context model, and the prototype model that it is set against."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import log_ndtr
from jax.typing import ArrayLike

from jaxmem.core import (
    MAGNITUDE,
    REAL,
    SCALE,
    ChoiceModel,
    Each,
    Prior,
    Support,
    Value,
    option,
    param,
)
from jaxmem.core.checks import one_of
from jaxmem.core.decision import softmax
from jaxmem.core.gauges import Gauged
from jaxmem.models.similarity import declarations as declared
from jaxmem.models.similarity.declarations import check_trained, decay, even, logged
from jaxmem.ops.distances import distances
from jaxmem.ops.exemplars import log_summed
from jaxmem.tasks import Categorization, OldNew


class Attending(ChoiceModel):
    """Similarity is ``exp(−c d^p)``, where ``d = (Σ_m w_m |x_m − y_m|^r)^(1/r)``."""

    sensitivity: Value = declared.sensitivity(3.0, (1.5, 6.0))
    attention: Value = declared.attention()
    metric: Value = declared.metric()
    gradient: Value = declared.gradient()

    def uses(self, task: Any) -> Mapping[str, bool]:
        held = dict.fromkeys(("metric", "gradient", "lapse"), False)
        return held | {"sensitivity": True, "attention": task.coordinates.shape[1] > 1}

    def shapes(self, task: Any) -> Mapping[str, tuple[int, ...]]:
        return {"attention": task.coordinates.shape[1:]}

    def defaults(self, task: Any) -> dict[str, Value]:
        return {"attention": even(task.coordinates.shape[1]), "bias": even(task.responses)}

    def units(self, task: Any) -> Mapping[str, float]:
        return {"sensitivity": declared.sensitivity_unit(task.coordinates, self.gradient)}

    def example_task(self) -> Categorization:
        return Categorization()


class GCM(Attending):
    """The generalized context model (Nosofsky, 1986). With ``S_J = Σ_{j∈J} M_j exp(−c d_ij^p)``:

    - categorization is ``P(J|i) ∝ b_J S_J^γ``;
    - recognition uses the sum F over all exemplars. ``P(old) = F^γ / (F^γ + k^γ)``, or with
      ``recognition="normal"`` it is ``Φ((F − k) / σ)``. These two rules are reconstructions.

    ``M_j`` is the task's frequency times ``strengths``, which has a value for each studied
    stimulus. Nosofsky (1986) writes ``exp(−(c d)^p)``; raise that c to the power p.

    Examples
    --------
    >>> task = Categorization([[0.0], [1.0]], [1, 2])
    >>> round(float(task.probabilities(GCM(sensitivity=1.0))[0, 0]), 4)
    0.7311
    """

    bias: Value = declared.bias()
    response_scaling: Value = declared.response_scaling(1.0, (0.8, 2.5), "γ")
    strengths: Value = param(
        None, Each(MAGNITUDE), prior=Prior(sd=0.5, spread=0.3), symbol="M", optional=True,
        meaning="each exemplar's strength in memory",
    )  # fmt: skip
    criterion: Value = param(
        1.5, SCALE, prior=Prior(sd=0.8, spread=0.3), plausible=(1.0, 2.5), symbol="k",
        meaning="the familiarity at which a probe is called old half the time",
    )  # fmt: skip
    noise: Value = param(
        0.5, SCALE, prior=Prior(sd=0.7, spread=0.3), plausible=(0.3, 0.8), symbol="σ",
        meaning="SD of the criterion, under the normal rule",
    )  # fmt: skip
    recognition: Literal["ratio", "normal"] = option("ratio")

    @classmethod
    def context(cls, mismatch: ArrayLike, **values: Value) -> Self:
        """Medin and Schaffer's (1978) context model, for dimensions coded 0 and 1: similarity is
        the product of ``mismatch`` over the dimensions that differ. Fit it with ``fixed="bias"``.
        """
        shares = np.array(mismatch, float)
        if shares.ndim != 1 or not ((shares > 0) & (shares <= 1)).all() or (shares == 1).all():
            raise ValueError(
                "mismatch needs a value in (0, 1] for each dimension, not all of them 1"
            )
        costs = np.abs(np.log(shares))
        return cls(
            sensitivity=costs.sum(), attention=costs / costs.sum(), metric=1, gradient=1, **values
        )

    def validate(self) -> None:
        super().validate()
        one_of("recognition", self.recognition, ("ratio", "normal"))

    def check(self, task: Any) -> None:
        if not isinstance(task, OldNew):
            check_trained(self, task)

    def uses(self, task: Any) -> Mapping[str, bool]:
        own = {**super().uses(task), "strengths": False}
        if not isinstance(task, OldNew):
            return own | {"bias": True, "response_scaling": False}
        rule = {"noise": True} if self.recognition == "normal" else {"response_scaling": False}
        return own | rule | {"criterion": True}

    def shapes(self, task: Any) -> Mapping[str, tuple[int, ...]]:
        return {**super().shapes(task), "strengths": task.stored.shape}

    def defaults(self, task: Any) -> dict[str, Value]:
        return super().defaults(task) | {"strengths": np.ones(task.stored.shape)}

    def units(self, task: Any) -> Mapping[str, float]:
        size = np.mean(task.frequencies) * max(len(task.stored) / 8, 1) ** 0.5
        return {**super().units(task), "criterion": size, "noise": size}

    def gauge(self, name: str, task: Any) -> Support | None:
        # Only the strengths' ratios can be told from a free criterion.
        is_relative = name == "strengths" and "criterion" not in self.held
        return Gauged(MAGNITUDE, np.ones(task.stored.shape)) if is_relative else None

    def owners(self, name: str, task: Any) -> list:
        if name == "strengths":
            return [task.stimuli.labels[index] for index in task.stored]
        return super().owners(name, task)

    def log_summed(self, task: Any) -> Array:
        """``[probes, categories]``: the log of each summed similarity."""
        probes, weights = jnp.asarray(task.probes), jnp.asarray(task.members)
        weights = weights[:, :1] if isinstance(task, OldNew) else weights
        if self.strengths is not None:
            weights *= jnp.asarray(self.strengths)[:, None]
        return log_summed(probes, jnp.asarray(task.exemplars), weights, decay(self))

    def categorize(self, task: Any) -> Array:
        return softmax(logged(self.bias)[None] + self.response_scaling * self.log_summed(task))

    def recognize(self, task: Any) -> Array:
        familiarity = self.log_summed(task)[:, 0]
        if self.recognition == "ratio":
            return self.response_scaling * (familiarity - jnp.log(self.criterion))
        z = (jnp.exp(familiarity) - self.criterion) / self.noise
        return log_ndtr(z) - log_ndtr(-z)


class Prototype(Attending):
    """The prototype model (Reed, 1972): ``P(J|i) ∝ b_J exp(−c d^p)``, where d is the distance to
    the category's prototype.

    That is the mean of its trained stimuli, weighted by their frequencies, unless
    ``prototypes[categories, dimensions]`` is given. A response exponent would only multiply c.
    """

    bias: Value = declared.bias()
    prototypes: Value = param(
        None, Each(REAL, 2), prior=Prior(sd=0.7, spread=0.3), optional=True,
        meaning="each category's ideal point",
    )  # fmt: skip

    def check(self, task: Any) -> None:
        if self.prototypes is None:
            check_trained(self, task)

    def uses(self, task: Any) -> Mapping[str, bool]:
        return {**super().uses(task), "bias": True, "prototypes": False}

    def shapes(self, task: Any) -> Mapping[str, tuple[int, ...]]:
        return {**super().shapes(task), "prototypes": (task.responses, task.coordinates.shape[1])}

    def defaults(self, task: Any) -> dict[str, Value]:
        own = centroids(task) if self.prototypes is None else self.prototypes
        return super().defaults(task) | {"prototypes": own}

    def units(self, task: Any) -> Mapping[str, float]:
        return {**super().units(task), "prototypes": declared.radius(task.coordinates)}

    def categorize(self, task: Any) -> Array:
        ideal = jnp.asarray(centroids(task) if self.prototypes is None else self.prototypes)
        apart = distances(jnp.asarray(task.probes)[:, None], ideal[None], *decay(self)[1:])
        return softmax(logged(self.bias)[None] - self.sensitivity * apart)


def centroids(task: Any) -> Any:
    """``[categories, dimensions]``."""
    shares = task.members / task.members.sum(0)[None]
    return (shares[..., None] * task.exemplars[:, None]).sum(0)
