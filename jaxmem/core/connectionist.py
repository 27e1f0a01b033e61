"""What tasks ask of a network. Every array has the networks on its last axis, the *lanes*.

So has each parameter: a value for each lane, or one for all. A ``secret[2, lanes]`` seeds each.
"""

from abc import abstractmethod
from functools import reduce
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core.model import Model
from jaxmem.core.parameter import Prior, Value, option, param
from jaxmem.core.supports import SCALE

LANES = 32
"""How many networks run side by side on a CPU, at most."""

_RUNAWAY, _CACHED = 1e15, 2048


class Sizes(NamedTuple):
    """The elements of a cue and of its target, the distinct items, and the learning trials.

    With a ``target`` of 0, each item is associated with itself.
    """

    cue: int
    target: int
    items: int
    trials: int


class Answer(NamedTuple):
    """A network's response to some cues: ``output`` and ``hidden`` have their units first.

    ``steps`` is its latency, and ``settled`` whether it came to rest.
    """

    output: Any
    familiarity: Any
    hidden: Any
    steps: Any = 1
    settled: Any = True


class Run(NamedTuple):
    """Trained ``weights``; ``measures[trials, lanes]`` of the tests; whether every one settled."""

    weights: Any
    measures: dict[str, Any]
    settled: Any = True

    @property
    def diverged(self) -> Array:
        """For each lane, whether a weight has run away."""
        real = (x for x in jax.tree.leaves(self.weights) if jnp.issubdtype(x.dtype, jnp.floating))
        sound = ((jnp.abs(x) < _RUNAWAY).reshape(-1, x.shape[-1]).all(0) for x in real)
        return ~reduce(jnp.logical_and, sound)


class Connectionist(Model):
    """A model whose memory is its weights, by either of the two capabilities below."""

    is_smooth: ClassVar[bool] = True
    """Whether its mean performance has a useful gradient, through its training."""

    has_spline: ClassVar[bool] = True
    """Whether a spline through its familiarity gives a calibrated likelihood of recognition."""

    response_scaling: Value = param(
        None, SCALE, prior=Prior(10.0, sd=0.6, spread=0.3), plausible=(6.0, 16.0), symbol="φ",
        meaning="how strictly the response follows the output; None takes the best", free=False,
        optional=True,
    )  # fmt: skip
    precision: Any = eqx.field(default=np.float32, static=True, kw_only=True, repr=False)
    """That of a run, which whatever starts one sets."""

    def numbers(self) -> int:
        """About how many one network changes on each trial."""
        return 0

    @property
    def lanes(self) -> int:
        """On a CPU. Fewer vectorise less well, which only staying in its cache repays."""
        return LANES if self.numbers() <= _CACHED else LANES // 4


class PatternNetwork(Connectionist):
    """It learns patterns one at a time. Tasks draw ``features`` elements of ±1 for each word."""

    features: int = option(32)
    rehearsals: float = option(1)

    def coded(self, features: Array) -> Array:
        """Its own code for ``features[elements, ...]`` of ±1, where 0 is unknown."""
        return features

    def signed(self, output: Array) -> Array:
        """An output on a scale whose sign is that of the feature."""
        return output

    def had_room(self, weights: dict) -> Any:
        """For each lane, whether it could learn everything that it was shown."""
        return True

    def repeats(self, seconds: float) -> int:
        """The learning trials in one presentation."""
        trials = seconds * self.rehearsals
        if trials < 0.5 or abs(trials - round(trials)) > 1e-6:
            raise ValueError(
                f"{seconds:g} s at rehearsals={self.rehearsals:g} a second is {trials:g} learning "
                "trials; set rehearsals so that every presentation has a whole number"
            )
        return round(trials)

    def check_patterns(self, cues: np.ndarray, targets: np.ndarray | None) -> None:
        """Raise if it cannot learn a user's ``[items, elements, networks]``."""

    @abstractmethod
    def start(self, secret: Array, sizes: Sizes, dtype: Any) -> dict[str, Any]:
        """The weights before learning."""

    @abstractmethod
    def learn(self, weights: dict, cue: Array, target: Array | None, trial: Array) -> dict:
        """The weights after this numbered trial with ``cue[elements, lanes]``."""

    @abstractmethod
    def answer(self, weights: dict, cues: Array, sizes: Sizes) -> Answer:
        """For ``cues[elements, probes, lanes]``, with no learning."""


class SequenceNetwork(Connectionist):
    """It takes one symbol at a time, and learns to say whether a probe was in the list."""

    @abstractmethod
    def start(self, secret: Array, vocabulary: int, dtype: Any) -> dict[str, Any]:
        """The weights before learning."""

    @abstractmethod
    def episode(
        self, weights: dict, words: Array, is_old: Array | None
    ) -> tuple[dict, Array, Array]:
        """Present ``words[steps, lanes]``, numbered from 0 and ending in the probe, and the pause.

        It learns unless ``is_old`` is None. Gives the weights, the output of Yes less that of No,
        and the hidden activity ``[steps + 1, units, lanes]``.
        """
