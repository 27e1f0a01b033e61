"""The three-layer back-propagation network."""

from typing import Any, ClassVar

import numpy as np
from jax import Array

from jaxmem.core import Value, option
from jaxmem.core.checks import whole_number
from jaxmem.core.connectionist import Answer, Sizes
from jaxmem.models.networks import base, descent
from jaxmem.models.networks.base import MAX_UNITS, Associative, check_spread, random_weights
from jaxmem.ops.draws import kept
from jaxmem.ops.exponential import logistic
from jaxmem.ops.linalg import inner
from jaxmem.tasks import SequentialLearning


class Backprop(Associative):
    """Back-propagation (Rumelhart, Hinton and Williams, 1986), as McCloskey and Cohen (1989) and
    Ratcliff (1990) used it: logistic units, features of 0 and 1, and a step down half the squared
    error after every pattern. Weights start uniform on ``±spread``.

    An item is its own target, and its familiarity is the mean product of probe and output, with
    both coded ±1.
    """

    sensitivity: ClassVar[str] = "learning_rate"
    has_spline: ClassVar[bool] = False

    learning_rate: Value = base.learning_rate(
        0.25, (0.12, 0.5), (0.02, 1.5), "size of a step down the gradient"
    )
    momentum: Value = descent.momentum()
    features: int = option(10)
    hidden: int = option(50)
    spread: float = option(0.3)

    def validate(self) -> None:
        super().validate()
        whole_number("hidden", self.hidden, 1, MAX_UNITS)
        check_spread(self.spread)

    def numbers(self) -> int:
        return 3 * self.features * self.hidden * (1 if self.momentum is None else 2)

    def products(self) -> int:
        return 14 * self.features * self.hidden

    def example_task(self) -> Any:
        return SequentialLearning(lists=4, epochs=(30, 10), every=10)

    def check_patterns(self, cues: np.ndarray, targets: np.ndarray | None) -> None:
        wanted = cues if targets is None else targets
        if wanted.min() < 0 or wanted.max() > 1:
            raise ValueError("Backprop's outputs lie between 0 and 1, so its targets must too")

    def coded(self, features: Array) -> Array:
        return (features + 1) / 2

    def signed(self, output: Array) -> Array:
        return 2 * output - 1

    def start(self, secret: Array, sizes: Sizes, dtype: Any) -> dict[str, Any]:
        outputs = sizes.target or sizes.cue
        shapes = {
            "input": (sizes.cue, self.hidden), "hidden_bias": (self.hidden,),
            "output": (self.hidden, outputs), "output_bias": (outputs,),
        }  # fmt: skip
        drawn = (
            random_weights(secret, n, own, self.spread, dtype)
            for n, own in enumerate(shapes.values())
        )
        return descent.at_rest(self, dict(zip(shapes, drawn, strict=True)))

    def _forward(self, weights: dict, cues: Array) -> tuple[Array, Array]:
        def layer(matrix: Array, bias: Array, inputs: Array) -> Array:
            return kept(logistic(kept(bias[:, None] + inner(matrix[:, :, None], inputs[:, None]))))

        hidden = layer(weights["input"], weights["hidden_bias"], cues)
        return hidden, layer(weights["output"], weights["output_bias"], hidden)

    def learn(self, weights: dict, cue: Array, target: Array | None, trial: Array) -> dict:
        """The deltas are written out: JAX's own gradient of `inner` would not vectorise."""
        hidden, output = (own[:, 0] for own in self._forward(weights, cue[:, None]))
        outer = kept((output - (cue if target is None else target)) * output * (1 - output))
        back = kept(hidden * (1 - hidden) * inner(weights["output"].swapaxes(0, 1), outer[:, None]))
        # Without this order XLA would copy the output weights before it changed them.
        outer, back = kept((outer, back))
        slopes = {
            "input": cue[:, None] * back[None], "hidden_bias": back,
            "output": hidden[:, None] * outer[None], "output_bias": outer,
        }  # fmt: skip
        return descent.descended(self, weights, slopes)

    def answer(self, weights: dict, cues: Array, sizes: Sizes) -> Answer:
        hidden, output = self._forward(weights, cues)
        signed = self.signed(output)
        return Answer(
            output,
            inner(signed if sizes.target else self.signed(cues), signed) / len(signed),
            hidden,
        )
