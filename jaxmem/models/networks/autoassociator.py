"""McClelland and Rumelhart's autoassociator."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import UNIT, Value, option, param
from jaxmem.core.checks import whole_number
from jaxmem.core.connectionist import Answer, Sizes
from jaxmem.models.networks import base
from jaxmem.models.networks.base import Associative, decayed, joined, opened
from jaxmem.ops.draws import kept
from jaxmem.ops.linalg import inner

_AT_REST = 0.01


class Autoassociator(Associative):
    """The distributed model of McClelland and Rumelhart (1985).

    Each unit gets ``net = E (e + Σ_{j≠i} w_ij a_j)`` from a pattern e of ±1, with 0 for unknown,
    and moves by ``net − |net| a − D a`` for ``cycles`` steps from rest. Then
    ``Δw_ij = η (e_i − Σ w a) a_j / n``, so ``learning_rate`` is n times the published rate. A pair
    is one pattern. Familiarity is ``e·a / n``. A probe has not settled if a unit still moves by
    0.01.
    """

    sensitivity: ClassVar[str] = "decay"

    learning_rate: Value = base.learning_rate(
        0.85,
        (0.4, 1.4),
        (0.05, 3.0),
        "size of a change of the weights, times the number of units",
        False,
    )
    decay: Value = base.decay()
    excitation: Value = param(
        0.15, UNIT, symbol="E", meaning="strength of a unit's input", free=False
    )
    leak: Value = param(
        0.15, UNIT, symbol="D", meaning="share of an activation that fades on each step", free=False
    )
    features: int = option(24)
    cycles: int = option(50)

    def validate(self) -> None:
        super().validate()
        whole_number("cycles", self.cycles, 1, 100_000)

    def uses(self, task: Any) -> Mapping[str, bool]:
        """In recognition the rate hardly moves d′, but elsewhere it is the one that is fitted."""
        return {**super().uses(task), "learning_rate": True, "decay": False}

    def products(self) -> int:
        return 7 * self.cycles * self.features**2

    def start(self, secret: Array, sizes: Sizes, dtype: Any) -> dict[str, Any]:
        units = sizes.cue + sizes.target
        return {"weights": jnp.zeros((units, units, secret.shape[1]), dtype)}

    def _settled(
        self, internal: Callable[[Array], Array], external: Array, gain: Array, leak: Array
    ) -> tuple[Array, Array]:
        """The activations, and those of the step before."""

        def cycle(_: Array, state: tuple) -> tuple:
            a = state[0]
            net = kept(gain * (external + internal(a)))
            return (a + net - (jnp.abs(net) + leak) * a).clip(-1, 1), a

        rest = jnp.zeros_like(gain * external)
        return jax.lax.fori_loop(0, self.cycles, cycle, (rest, rest))

    def learn(self, weights: dict, cue: Array, target: Array | None, trial: Array) -> dict:
        matrix, external = decayed(self, weights["weights"]), joined(cue, target)
        a = self._settled(
            lambda a: inner(matrix, a[:, None]), external, self.excitation[None], self.leak[None]
        )[0]
        rate = self.learning_rate / len(a)
        error = base.if_stable(external - inner(matrix, a[:, None]), rate * inner(a, a), self)
        error = kept(rate[None] * error)
        return {
            "weights": jnp.where(
                np.eye(len(a), dtype=bool)[..., None], 0, matrix + a[:, None] * error[None]
            )
        }

    def answer(self, weights: dict, cues: Array, sizes: Sizes) -> Answer:
        external = opened(cues, sizes.target)
        # With the lanes first, a cycle is one matrix product for each network.
        each, rates = jnp.moveaxis(weights["weights"], -1, 0), (self.excitation, self.leak)
        found = self._settled(
            lambda a: jnp.matmul(a, each, precision="highest"), external.T,
            *(own[:, None, None] for own in rates),
        )  # fmt: skip
        a, before = (own.T for own in found)
        settled = (jnp.abs(a - before) < _AT_REST).all(0)
        return Answer(
            a[sizes.cue :] if sizes.target else a,
            inner(external, a) / len(a),
            a,
            self.cycles,
            settled,
        )
