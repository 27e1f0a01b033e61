"""Adaptive resonance theory for binary patterns."""

from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import UNIT, Prior, StudyList, Value, option, param
from jaxmem.core.checks import whole_number
from jaxmem.core.connectionist import Answer, Sizes
from jaxmem.models.networks.base import Associative, joined, lanewise, opened
from jaxmem.ops.draws import kept
from jaxmem.ops.linalg import inner

MAX_NODES = 100_000


class ART1(Associative):
    """ART 1 with fast learning (Carpenter and Grossberg, 1987), as a reconstruction.

    An input I goes to the node with the largest ``L |I ∧ t| / (L − 1 + |t|)`` among those whose
    template t holds a share ``vigilance`` of it. Ties go to the earliest. An unused node has a
    template of ones and the activity ``initial_weight × |I|``. The winner's template becomes
    ``I ∧ t``.

    A positive element turns on one input and a negative one another, so ±1 patterns are complement
    coded, and 0/1 patterns are plain. A pair is one pattern. A probe's output is the template of
    the used node that it resonates with, or nothing, and its familiarity is its best match to any.

    ``nodes`` is by default enough for twice the items. A network has not settled if it ever ran
    out. ``hidden`` marks the winning node, and ``steps`` counts the nodes that the search tried.
    """

    sensitivity: ClassVar[str] = "vigilance"
    is_smooth: ClassVar[bool] = False
    has_spline: ClassVar[bool] = False

    vigilance: Value = param(
        0.9, UNIT, prior=Prior(0.72, sd=0.25, spread=0.15), plausible=(0.62, 0.8), symbol="ρ",
        meaning="share of an input that a template must hold", tabulated=(0.3, 0.95),
    )  # fmt: skip
    features: int = option(16)
    nodes: int | None = option(None)
    choice: float = option(2.0)
    initial_weight: float | None = option(None)

    def validate(self) -> None:
        super().validate()
        if self.nodes is not None:
            whole_number("nodes", self.nodes, 1, MAX_NODES)
        if not (self.choice > 1 and (self.initial_weight is None or self.initial_weight > 0)):
            raise ValueError("choice, which is L, must be above 1, and initial_weight above 0")

    def products(self) -> int:
        return 2500 * self.features

    def is_lattice(self, study: StudyList) -> bool:
        return True

    def start(self, secret: Array, sizes: Sizes, dtype: Any) -> dict[str, Any]:
        nodes, lanes = self.nodes or min(sizes.trials, 2 * sizes.items), secret.shape[1]
        return {
            "templates": jnp.ones((2 * (sizes.cue + sizes.target), nodes, lanes), dtype),
            "used": jnp.zeros((nodes, lanes), bool),
            "was_full": jnp.zeros(lanes, bool),
        }

    def check_patterns(self, cues: np.ndarray, targets: np.ndarray | None) -> None:
        if not (cues.any(1) | (targets is not None and targets.any(1))).all():
            raise ValueError("ART1 cannot learn a pattern that is all 0")

    def had_room(self, weights: dict) -> Any:
        return ~weights["was_full"]

    def _search(self, weights: dict, patterns: Array) -> tuple[Array, ...]:
        """The inputs; and ``[nodes, probes, lanes]`` of activity, match and whether it passes."""
        templates = weights["templates"]
        inputs = kept(jnp.concatenate([patterns > 0, patterns < 0]).astype(templates.dtype))
        shared, size = (
            kept(inner(templates[:, :, None], inputs[:, None])),
            inner(inputs, inputs)[None],
        )
        learned = self.choice * shared / (self.choice - 1 + inner(templates, templates))[:, None]
        activity = jnp.where(
            weights["used"][:, None], learned, (self.initial_weight or 1 / (1 + len(inputs))) * size
        )
        passes = (shared >= lanewise(self.vigilance, shared) * size - 1e-4) & (size > 0)
        return inputs, kept(activity), shared / size.clip(1), passes

    def learn(self, weights: dict, cue: Array, target: Array | None, trial: Array) -> dict:
        inputs, activity, _, passes = self._search(weights, joined(cue, target)[:, None])
        wins = _winner(activity, passes)[:, 0]
        return {
            "templates": jnp.where(wins[None] & (inputs == 0), 0, weights["templates"]),
            "used": weights["used"] | wins,
            "was_full": weights["was_full"] | ~wins.any(0),
        }

    def answer(self, weights: dict, cues: Array, sizes: Sizes) -> Answer:
        _, activity, match, passes = self._search(weights, opened(cues, sizes.target))
        used = weights["used"][:, None]
        wins = _winner(activity, passes & used)
        on, off = jnp.split(weights["templates"], 2)
        signs = (on - off)[sizes.cue if sizes.target else 0 :]
        output = inner(signs.swapaxes(0, 1)[:, :, None], wins[:, None].astype(signs.dtype))
        tried = 1 + (used & (activity > jnp.where(wins, activity, -1).max(0)[None])).sum(0)
        strength = jnp.where(used, match, 0).max(0)
        return Answer(
            output, strength, wins.astype(signs.dtype), tried, self.had_room(weights)[None]
        )


def _winner(activity: Array, passes: Array) -> Array:
    """One-hot over the nodes, and all False if none passes."""
    index, score = (
        np.arange(len(activity), dtype=np.int32)[:, None, None],
        jnp.where(passes, activity, -1),
    )
    best = jnp.where(passes & (score >= score.max(0)[None]), index, len(index)).min(0)
    return kept(index == best[None])
