"""Elman's simple recurrent network, and Dennis's Hebbian one."""

from abc import abstractmethod
from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import MAGNITUDE, Prior, StudyList, Value, option, param
from jaxmem.core.checks import whole_number
from jaxmem.core.connectionist import SequenceNetwork
from jaxmem.models.networks import base, descent
from jaxmem.models.networks.base import MAX_UNITS, Network, check_spread, decayed, random_weights
from jaxmem.ops.draws import kept
from jaxmem.ops.linalg import inner
from jaxmem.tasks import StudyProbePause
from jaxmem.tasks.study_probe import MAX_DRAWS, MAX_VOCABULARY, trained_familiarities
from jaxmem.tasks.teaching import MAX_LESSONS, alone

ON = 0.7
"""The activity of the one unit that stands for a symbol, which keeps tanh off its flat ends."""

MAX_LIST = 12


class Recurrent(Network, SequenceNetwork):
    """``h = tanh(W_x x + W_c c)`` and ``y = tanh(W_o h + b)``, where c is the context.

    The inputs are the words and Pause. The targets are the input itself, beside Blank or at the
    pause Yes or No. Each step goes down half the squared error, with the context taken as a fixed
    input. Weights start uniform: those from the input on ±0.5, from the context on ``±spread``, and
    to the output on ±0.1.

    In `Recognition`, of up to 12 presentations, each network first has ``pretraining`` lists like
    the task's. Time is only order, so ``seconds`` plays no part.
    """

    sensitivity: ClassVar[str] = "learning_rate"
    is_smooth: ClassVar[bool] = False

    learning_rate: Value = base.learning_rate(
        0.05, (0.025, 0.08), (0.005, 0.2), "size of a step down the gradient"
    )
    momentum: Value = descent.momentum()
    hidden: int = option(20)
    spread: float = option(0.1)
    pretraining: int = option(400)

    def validate(self) -> None:
        super().validate()
        whole_number("hidden", self.hidden, 1, MAX_UNITS)
        whole_number("pretraining", self.pretraining, 1, MAX_LESSONS)
        check_spread(self.spread)

    @abstractmethod
    def context(self, hidden: Array, earlier: Array) -> Array:
        """From this step's activity, and that of the ``earlier[steps, ...]``, the latest first."""

    def can_store(self, study: StudyList) -> bool:
        return (
            study.is_plain
            and study.presentations <= MAX_LIST
            and len(study.words) <= min(MAX_VOCABULARY, MAX_DRAWS // study.presentations)
        )

    def numbers(self) -> int:
        return 2 * self.hidden**2 * (1 if self.momentum is None else 2)

    def products(self) -> int:
        return 8 * self.hidden**2

    def lessons(self, task: Any) -> int:
        return task.lessons if task.is_recall else self.pretraining * (task.study.presentations + 2)

    def familiarity(self, key: Array, study: StudyList) -> Array:
        return alone(partial(trained_familiarities, study, self.pretraining), self, key)

    def start(self, secret: Array, vocabulary: int, dtype: Any) -> dict[str, Any]:
        outputs = vocabulary + 4
        shapes = {
            "input": (vocabulary + 1, self.hidden), "context": (self.hidden, self.hidden),
            "output": (self.hidden, outputs), "output_bias": (outputs,),
        }  # fmt: skip
        weights = {
            name: random_weights(
                secret, number, shape, {"input": 0.5, "context": self.spread}.get(name, 0.1), dtype
            )
            for number, (name, shape) in enumerate(shapes.items())
        }
        return descent.at_rest(self, weights)

    def episode(
        self, weights: dict, words: Array, is_old: Array | None
    ) -> tuple[dict, Array, Array]:
        pause, dtype = len(weights["input"]) - 1, weights["input"].dtype
        symbols = jnp.pad(words, ((0, 1), (0, 0)), constant_values=pause)
        units = np.arange(pause + 4, dtype=np.int32)[:, None]

        def step(state: tuple, symbol: Array) -> tuple[tuple, tuple]:
            weights, context, earlier = state
            x = kept(jnp.where(units[: pause + 1] == symbol[None], ON, 0).astype(dtype))
            hidden = kept(
                jnp.tanh(
                    inner(weights["input"], x[:, None])
                    + inner(weights["context"], context[:, None])
                )
            )
            output = kept(
                jnp.tanh(weights["output_bias"] + inner(weights["output"], hidden[:, None]))
            )
            if is_old is not None:
                # After the copy of the input come Blank, Yes and No.
                said = pause + jnp.where(symbol == pause, jnp.where(is_old, 2, 3), 1)
                target = jnp.where((units == symbol[None]) | (units == said[None]), ON, 0).astype(
                    dtype
                )
                outer = kept((output - target) * (1 - output**2))
                back = kept(
                    (1 - hidden**2) * inner(weights["output"].swapaxes(0, 1), outer[:, None])
                )
                slopes = {
                    "input": x[:, None] * back[None], "context": context[:, None] * back[None],
                    "output": hidden[:, None] * outer[None], "output_bias": outer,
                }  # fmt: skip
                weights = descent.descended(self, weights, slopes)
            following = self.context(hidden, earlier), jnp.concatenate([hidden[None], earlier[:-1]])
            return (weights, *following), (output[-2] - output[-1], hidden)

        rest = jnp.zeros((len(words), *weights["input"].shape[1:]), dtype)
        (weights, *_), (leads, hidden) = jax.lax.scan(step, (weights, rest[0], rest), symbols)
        return weights, leads[-1], hidden

    def example_task(self) -> Any:
        return StudyProbePause(lists=24, training=600, checks=3, tests=4)


class SRN(Recurrent):
    """The simple recurrent network (Elman, 1990), whose context is a copy of the last hidden
    activity.

    It must hold a whole list there, which for three words takes tens of thousands of lists to
    learn. With the `HRN`'s small ``spread`` it keeps too little to begin. See `Recurrent`.
    """

    spread: float = option(0.7)

    def context(self, hidden: Array, earlier: Array) -> Array:
        return hidden

    def example_task(self) -> Any:
        return StudyProbePause(3, 1, lists=24, training=900, checks=3, tests=4)


class HRN(Recurrent):
    """The Hebbian recurrent network (Dennis), as a reconstruction: its equations are not published
    with the case study that it follows.

    The next context is ``tanh(M h)``, and only then ``M ← (1 − d) M + η_H h hᵀ``. M is emptied
    before each list. With ``linear=True`` the context is ``M h``. See `Recurrent`.
    """

    hebbian_rate: Value = param(
        1.0, MAGNITUDE, prior=Prior(sd=0.4, spread=0.25), plausible=(0.5, 1.5), symbol="ηH",
        meaning="strength with which a pattern is stored for the list", tabulated=(0.1, 4.0),
        free=False,
    )  # fmt: skip
    decay: Value = base.decay(free=False)
    linear: bool = option(False)

    def context(self, hidden: Array, earlier: Array) -> Array:
        """M is the sum of a few products, so they stand in for it."""
        matches = kept(inner(earlier.swapaxes(0, 1), hidden[:, None]) * self.hebbian_rate[None])
        recalled = jnp.zeros_like(hidden)
        for pattern, match in zip(earlier[::-1], matches[::-1], strict=True):
            recalled = decayed(self, recalled) + pattern * match[None]
        return recalled if self.linear else jnp.tanh(recalled)
