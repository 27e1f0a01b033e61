"""Anderson's linear associator, and the brain-state-in-a-box that feeds it back on itself."""

from typing import Any, ClassVar, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import MAGNITUDE, Prior, StudyList, Value, option, param
from jaxmem.core.checks import one_of, whole_number
from jaxmem.core.connectionist import Answer, Sizes
from jaxmem.models.networks import base
from jaxmem.models.networks.base import Associative, cosine, decayed, joined, lanewise, opened
from jaxmem.ops.draws import kept
from jaxmem.ops.linalg import inner


class Linear(Associative):
    """A matrix of weights from each element of a cue to each of its target."""

    decay: Value = base.decay()
    learning_rate: Value = base.learning_rate(
        1.0, (0.3, 1.0), (0.05, 1.6), "size of a change of the weights", False
    )
    rule: Literal["hebbian", "delta"] = option("hebbian")

    def validate(self) -> None:
        super().validate()
        one_of("rule", self.rule, ("hebbian", "delta"))

    def coded(self, features: Array) -> Array:
        return features * len(features) ** -0.5

    def associated(self, weights: dict, cue: Array, target: Array) -> dict:
        matrix = decayed(self, weights["weights"])
        error = target
        if self.rule == "delta":
            gain = self.learning_rate * inner(cue, cue)
            error = base.if_stable(target - inner(matrix, cue[:, None]), gain, self)
        return {"weights": matrix + cue[:, None] * kept(self.learning_rate[None] * error)[None]}


class LinearAssociator(Linear):
    """The linear associator (Anderson et al., 1977): a cue f evokes ``W f``.

    Hebbian learning is ``ΔW = η g fᵀ``, and with ``rule="delta"`` it is ``η (g − W f) fᵀ``, which
    is stable while ``η |f|² < 2``. Words are unit vectors. An item is stored with itself, and its
    familiarity is ``f·W f``. The Hebbian η only sets the scale, so ``decay`` is what is fitted.
    """

    sensitivity: ClassVar[str] = "decay"

    features: int = option(20)

    def start(self, secret: Array, sizes: Sizes, dtype: Any) -> dict[str, Any]:
        return {
            "weights": jnp.zeros((sizes.cue, sizes.target or sizes.cue, secret.shape[1]), dtype)
        }

    def learn(self, weights: dict, cue: Array, target: Array | None, trial: Array) -> dict:
        return self.associated(weights, cue, cue if target is None else target)

    def answer(self, weights: dict, cues: Array, sizes: Sizes) -> Answer:
        output = kept(inner(weights["weights"][:, :, None], cues[:, None]))
        return Answer(
            output, inner(output, output) if sizes.target else inner(cues, output), output
        )


class BSB(Linear):
    """The brain-state-in-a-box (Anderson et al., 1977), as a reconstruction.

    Each pattern, scaled to length 1, is associated with itself as in the `LinearAssociator`; a pair
    is one pattern. From ``x₀ = probe_strength × cue``, the state follows
    ``x ← clip(γ x + α A x + δ x₀, −1, 1)`` until every unit is at a limit. That corner is the
    output, and the steps are its latency. A probe that needs more than ``cycles`` has not settled.
    Familiarity is the cosine of the probe with the corner.
    """

    sensitivity: ClassVar[str] = "decay"
    is_smooth: ClassVar[bool] = False
    has_spline: ClassVar[bool] = False

    feedback: Value = param(
        0.2, MAGNITUDE, prior=Prior(sd=0.4, spread=0.25), plausible=(0.1, 0.4), symbol="α",
        meaning="strength of the feedback", free=False, tabulated=(0.02, 2.0),
    )  # fmt: skip
    persistence: Value = param(
        1.0, MAGNITUDE, symbol="γ", meaning="share of the state that is kept", free=False
    )
    clamping: Value = param(
        0.0,
        MAGNITUDE,
        prior=Prior(0.1),
        symbol="δ",
        meaning="lasting input from the probe",
        free=False,
    )
    probe_strength: Value = param(3.0, MAGNITUDE, meaning="what a cue is multiplied by", free=False)
    features: int = option(16)
    cycles: int = option(100)

    def validate(self) -> None:
        super().validate()
        whole_number("cycles", self.cycles, 1, 100_000)

    def products(self) -> int:
        return 4 * self.cycles * self.features**2

    def is_lattice(self, study: StudyList) -> bool:
        return True

    def start(self, secret: Array, sizes: Sizes, dtype: Any) -> dict[str, Any]:
        units = sizes.cue + sizes.target
        return {"weights": jnp.zeros((units, units, secret.shape[1]), dtype)}

    def learn(self, weights: dict, cue: Array, target: Array | None, trial: Array) -> dict:
        pattern = joined(cue, target)
        pattern = kept(pattern * jax.lax.rsqrt(inner(pattern, pattern) + 1e-30)[None])
        return self.associated(weights, pattern, pattern)

    def answer(self, weights: dict, cues: Array, sizes: Sizes) -> Answer:
        first = lanewise(self.probe_strength, cues) * opened(cues, sizes.target)
        matrix = lanewise(self.feedback, cues) * weights["weights"]
        matrix += lanewise(self.persistence, cues) * np.eye(len(matrix), dtype=bool)[..., None]
        # With the lanes first, a cycle is one matrix product for each network.
        matrix, held = jnp.moveaxis(matrix, -1, 0), (lanewise(self.clamping, cues) * first).T
        first = jnp.broadcast_to(first.T, held.shape)

        def cycle(state: tuple) -> tuple:
            x, steps, done, count = state
            new = (jnp.matmul(x, matrix, precision="highest") + held).clip(-1, 1)
            x = jnp.where(done[..., None], x, new)
            return x, steps + ~done, jnp.abs(x).min(-1) == 1, count + 1

        start = first, jnp.zeros(first.shape[:2], jnp.int32), jnp.zeros(first.shape[:2], bool), 0
        x, steps, done, _ = jax.lax.while_loop(
            lambda state: (state[3] < self.cycles) & ~state[2].all(), cycle, start
        )
        x, steps, done = x.T, steps.T, done.T
        return Answer(
            x[sizes.cue :] if sizes.target else x, cosine(cues, x[: sizes.cue]), x, steps, done
        )
