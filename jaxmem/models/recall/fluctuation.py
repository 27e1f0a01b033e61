"""SAM with fluctuating context."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import (
    NON_NEGATIVE,
    SCALE,
    UNIT,
    Prior,
    Retrieval,
    TraceModel,
    Value,
    option,
    param,
)
from jaxmem.core.checks import one_of, whole_number
from jaxmem.core.histories import Histories
from jaxmem.models.recall.sampling import recalled
from jaxmem.tasks import Interference, Spacing

MAX_REPETITIONS = 7


class Image(NamedTuple):
    """The context elements in it that are active, and in all; and its cue's strength to it."""

    active: Array
    stored: Array
    strength: Array


class ContextFluctuation(TraceModel):
    """Context fluctuation (Mensink & Raaijmakers, 1988), and its account of spacing (2003).

    Elements of context drift in and out of an active set of size 1. The active part of an image's
    K is ``A(t) = A(0) e^(−αt) + K s (1 − e^(−αt))``. A presentation stores ``w (1 − A)`` more, and
    adds b to the cue's strength I. With ``c = a A``, an image is sampled with probability
    ``cI / (Σ cI + Z)`` up to ``cue_failures`` times, and recovered with ``1 − exp(−θ (c + I))``.

    This is a reconstruction, and the defaults are ours. Each image has its own A and K, where the
    original follows the elements that lists share. In a changed context, A is ``K s``. The length
    of a presentation has no effect.

    Parameters
    ----------
    version
        In ``interference`` every presentation adds to one image, and the list's other images
        compete, with the residual I if they lack the cue. In ``spacing`` only Z competes. There a
        pair is still in short-term store with probability ``e^(−λt)``, and is then recalled but not
        stored again. Failing that, a repetition adds to the image if it is recognised, with
        probability ``1 − exp(−θ₂ (c + I))``, and otherwise replaces it. By default that version is
        for the spacing task, and the first for all others.
    """

    fluctuation_rate: Value = param(
        None, SCALE, prior=Prior(sd=0.5, spread=0.3), symbol="α", tabulated=(1e-9, 100),
        meaning="rate at which the active context turns over, per second",
    )  # fmt: skip
    pair_strength: Value = param(
        0.7, SCALE, prior=Prior(sd=0.4, spread=0.25), plausible=(0.4, 1.1), symbol="b",
        meaning="strength of the cue to the image, per presentation", tabulated=(1e-3, 100),
    )  # fmt: skip
    active_share: Value = param(
        0.3, UNIT, prior=Prior(sd=0.5, spread=0.3), plausible=(0.2, 0.4), symbol="s",
        meaning="share of all elements that are active",
    )  # fmt: skip
    storage_rate: Value = param(
        0.75, UNIT, prior=Prior(sd=0.5, spread=0.3), plausible=(0.6, 0.9), symbol="w",
        meaning="probability that a presentation stores an active element",
    )  # fmt: skip
    context_strength: Value = param(5.0, SCALE, symbol="a", meaning="strength per active element")
    extra_list: Value = param(3.0, SCALE, symbol="Z", meaning="strength of all other images")
    recovery: Value = param(0.5, SCALE, symbol="θ", meaning="how fast recovery grows with strength")
    residual: Value = param(
        None, NON_NEGATIVE, prior=Prior(median=0.05), symbol="d",
        meaning="strength of a cue to an image that lacks it",
    )  # fmt: skip
    recognition: Value = param(
        None, SCALE, prior=Prior(median=0.3, sd=0.5, spread=0.3), symbol="θ₂",
        meaning="as θ, for recognising a repetition", tabulated=(1e-3, 100),
    )  # fmt: skip
    short_term_decay: Value = param(
        None, SCALE, prior=Prior(median=0.3, sd=0.5, spread=0.3), plausible=(0.2, 0.5), symbol="λ",
        meaning="rate of loss from short-term store, per second", tabulated=(1e-4, 100),
    )  # fmt: skip
    cue_failures: int = option(3)
    version: str | None = option(None)

    def validate(self) -> None:
        super().validate()
        whole_number("cue_failures", self.cue_failures, 1, 1000)
        if self.version is not None:
            one_of("version", self.version, ("interference", "spacing"))

    def retrieval(self, histories: Histories) -> Retrieval:
        return Retrieval(
            (self._spaced if self._is_spacing(histories) else self._competing)(histories)
        )

    def can_retrieve(self, histories: Histories) -> bool:
        able = not (histories.has_meaning or histories.is_known)
        return able and not (self._is_spacing(histories) and histories.rivals.any())

    def depends_on_others(self, name: str) -> bool:
        return name in ("storage_rate", "context_strength")

    def uses(self, task: Any) -> Mapping[str, bool]:
        histories = task.histories
        rest = "active_share", "storage_rate", "context_strength", "extra_list", "recovery"
        own = {"pair_strength": True, "fluctuation_rate": histories.delays > 1}
        own |= dict.fromkeys(rest, False)
        if not self._is_spacing(histories):
            return task.uses(own | {"residual": False, "active_share": histories.delays > 3}, {})
        lags = histories.kinds(histories.gaps[:, 0])
        return task.uses(own | {"short_term_decay": lags > 2, "recognition": False}, {})

    def recall_defaults(self, task: Any) -> dict[str, Value]:
        return {"fluctuation_rate": 0.09 if self._is_spacing(task.histories) else 0.005}

    def example_task(self) -> Interference | Spacing:
        return (
            Interference(20, 4, delay=(0, 200, 2000))
            if self.version == "interference"
            else Spacing()
        )

    def _is_spacing(self, histories: Histories) -> bool:
        return histories.is_spaced if self.version is None else self.version == "spacing"

    def _faded(self, image: Image, time: Value) -> Image:
        rest = self.active_share * image.stored
        return image._replace(
            active=rest + (image.active - rest) * jnp.exp(-self.fluctuation_rate * time)
        )

    def _studied(self, image: Image, shown: Value = True) -> Image:
        gain = shown * self.storage_rate * (1 - image.active)
        return Image(
            image.active + gain, image.stored + gain, image.strength + shown * self.pair_strength
        )

    def _context(self, image: Image, age: np.ndarray, changed: np.ndarray) -> Array:
        now = jnp.where(
            changed[:, None], self.active_share * image.stored, self._faded(image, age).active
        )
        return self.context_strength * now

    def _recalled(self, context: Array, strength: Array, total: Array) -> Array:
        share = context * strength / (total + self.extra_list)
        return recalled(share, self.recovery * (context + strength), self.cue_failures)

    def _competing(self, histories: Histories) -> Array:
        def step(image: Image, trial: tuple) -> tuple[Image, None]:
            return self._studied(self._faded(image, trial[0]), trial[1]), None

        trials = np.moveaxis(histories.gaps, -1, 0), np.moveaxis(histories.shown, -1, 0)
        image = jax.lax.scan(step, Image(*jnp.zeros((3, *histories.seconds.shape))), trials)[0]
        context = self._context(image, histories.ages[..., -1], histories.changed)
        holders = histories.rivals[:, 0] + np.eye(1, context.shape[1])
        total = (context * (holders * image.strength + histories.others * self.residual)).sum(1)
        return self._recalled(context[:, 0], image.strength[:, 0], total)

    def _spaced(self, histories: Histories) -> Array:
        """Every history of the three things that a repetition can do lies along a second axis."""
        gaps, shown = histories.gaps[:, 0], histories.shown[:, 0]
        whole_number("the presentations of a pair", gaps.shape[1], 1, MAX_REPETITIONS)
        fresh = self._studied(Image(*jnp.zeros((3, len(gaps), 1))))
        image, chance = fresh, jnp.ones((len(gaps), 1))
        for gap, repeats in zip(gaps.T[1:, :, None], shown.T[:-1, :, None], strict=True):
            image = self._faded(image, gap)
            held = jnp.where(repeats, jnp.exp(-self.short_term_decay * gap), 1)
            missed = jnp.exp(
                -self.recognition * (self.context_strength * image.active + image.strength)
            )
            lost = chance * (1 - held)
            chance = jnp.hstack(
                [chance * held, lost * (1 - missed), (lost * missed).sum(1, keepdims=True)]
            )
            image = Image(*map(jnp.hstack, zip(image, self._studied(image), fresh, strict=True)))
        age = histories.ages[:, 0, -1:]
        context = self._context(image, age, histories.changed)
        found = (chance * self._recalled(context, image.strength, context * image.strength)).sum(1)
        held = jnp.exp(-self.short_term_decay * age[:, 0])
        return held + (1 - held) * found
