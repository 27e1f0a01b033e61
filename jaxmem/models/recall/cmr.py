"""The context maintenance and retrieval model."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import SCALE, UNIT, Prior, StepModel, Value, option, param
from jaxmem.core.recalling import RecallList
from jaxmem.ops.draws import kept
from jaxmem.ops.linalg import total
from jaxmem.tasks import FreeRecall

_LEAST, _CORNER, _SAMPLING_CORNER = 1e-6, 1e-4, 0.05
_DRIFTS = (0.001, 0.999)


class Context(NamedTuple):
    """Its dot products ``[words, lists]``: with each word's weights, and with what each evokes.

    The first is in log odds, and so is the ``least`` that counts. ``evoked`` holds what recalling
    each word adds to both, ``[words, words]``.
    """

    support: Array
    overlap: Array
    evoked: list[Array]
    least: Array


class CMR(StepModel):
    """CMR (Polyn, Norman & Kahana, 2009), in the localist variant that cymr documents.

    Context is a unit vector that drifts towards each input: ``c ← ρc + βc_in``. Studying word i
    adds its own unit, and then stores the context in both directions:
    ``M_FC[i] = (1 − L_FC) e_i + L_FC c`` and
    ``M_CF[i] = (1 − L_CF) e_i + (L_CF + P₁e^(−P₂(i−1))) c``.
    Recall starts with a drift towards the list's first context. After n recalls it stops with
    probability ``X₁e^(X₂n)``. Otherwise it picks a word not yet recalled in proportion to
    ``exp(2 M_CF[i]·c / T)``, and drifts towards that word's ``M_FC``.

    That is cymr's ``config_loc_cmr`` with ``Afc = Acf = 0``, ``Dfc = 1 − Lfc`` and
    ``Dcf = 1 − Lcf``. Study time and categories have no effect. Each second of a delay is one new
    distractor, which is our choice.

    Parameters
    ----------
    floor
        The least probability that the likelihood gives an output; cymr's is 1e-5.
    corner
        The width over which the stopping probability levels off at 1, where cymr's has a corner
        and a subject's maximum often lies. By default it is 0.0001, and 0.05 in `jaxmem.sample`.
    """

    encoding_drift: Value = param(
        0.75, UNIT, prior=Prior(sd=0.6, spread=0.4), plausible=(0.6, 0.85), symbol="β_enc",
        meaning="drift of context at study", tabulated=_DRIFTS,
    )  # fmt: skip
    recall_drift: Value = param(
        0.85, UNIT, prior=Prior(sd=0.6, spread=0.4), plausible=(0.7, 0.92), symbol="β_rec",
        meaning="drift of context at a recall", tabulated=_DRIFTS,
    )  # fmt: skip
    start_drift: Value = param(
        0.3, UNIT, prior=Prior(sd=0.7, spread=0.5), plausible=(0.2, 0.5), symbol="β_start",
        meaning="drift towards the list's first context, before recall", tabulated=_DRIFTS,
    )  # fmt: skip
    delay_drift: Value = param(
        None, UNIT, prior=Prior(median=0.35, sd=0.5, spread=0.3), plausible=(0.25, 0.45),
        symbol="β_delay", meaning="drift of context in each second of a delay", tabulated=_DRIFTS,
    )  # fmt: skip
    item_learning: Value = param(
        0.3, UNIT, prior=Prior(sd=0.6, spread=0.4), plausible=(0.2, 0.45), symbol="L_FC",
        meaning="learning rate from a word to context", tabulated=_DRIFTS,
    )  # fmt: skip
    context_learning: Value = param(
        0.6, UNIT, prior=Prior(sd=0.7, spread=0.4), plausible=(0.45, 0.75), symbol="L_CF",
        meaning="learning rate from context to a word", tabulated=_DRIFTS,
    )  # fmt: skip
    primacy: Value = param(
        0.8, SCALE, prior=Prior(sd=0.6, spread=0.4), plausible=(0.5, 1.2), symbol="P₁",
        meaning="further learning for the first word", tabulated=(1e-3, 20),
    )  # fmt: skip
    primacy_decay: Value = param(
        0.7, SCALE, prior=Prior(sd=0.6, spread=0.3), plausible=(0.4, 1.0), symbol="P₂",
        meaning="how fast that falls with serial position", tabulated=(0.01, 10),
    )  # fmt: skip
    temperature: Value = param(
        0.4, SCALE, prior=Prior(sd=0.5, spread=0.3), plausible=(0.3, 0.55), symbol="T",
        meaning="randomness of the choice between words", tabulated=(0.02, 20),
    )  # fmt: skip
    stop_scale: Value = param(
        0.01, SCALE, prior=Prior(sd=0.8, spread=0.6), plausible=(0.005, 0.02), symbol="X₁",
        meaning="probability of recalling nothing", tabulated=(1e-6, 1),
    )  # fmt: skip
    stop_growth: Value = param(
        0.25, SCALE, prior=Prior(sd=0.3, spread=0.2), plausible=(0.2, 0.3), symbol="X₂",
        meaning="how fast stopping grows with each recall", tabulated=(1e-3, 5),
    )  # fmt: skip

    corner: float | None = option(None)

    def for_sampling(self) -> tuple[Self, list[str]]:
        if self.corner is not None:
            return self, []
        note = f"corner is set to {_SAMPLING_CORNER}, since NUTS diverges at a sharp one"
        return self.with_values({"corner": _SAMPLING_CORNER}), [note]

    def validate(self) -> None:
        super().validate()
        if not 0 <= self.floor <= 1e-3:
            raise ValueError(f"floor must be between 0 and 0.001, got {self.floor!r}")
        if self.corner is not None and not 1e-6 <= self.corner <= 0.05:
            raise ValueError(f"corner must be between 1e-6 and 0.05, got {self.corner!r}")

    def start(self, study: RecallList, lists: int) -> Context:
        """Contexts at study overlap by ``ρ^lag``, so no vector is ever needed."""
        drift, learning, place = (
            self.encoding_drift,
            self.item_learning,
            np.arange(study.length, dtype=np.float32),
        )
        lag, fading = place[:, None] - place[None], jnp.log(_root(1 - drift**2))
        overlap, same = jnp.exp(fading * np.abs(lag)), np.eye(study.length, dtype=np.float32)
        holds = drift * overlap * (lag >= 0)
        rates = self.context_learning + self.primacy * jnp.exp(-self.primacy_decay * place)
        size = jnp.sqrt((1 - learning) ** 2 + 2 * (1 - learning) * learning * drift + learning**2)

        def products(with_units: Array, with_contexts: Array) -> Array:
            support = (1 - self.context_learning) * with_units + rates[:, None] * with_contexts
            return jnp.vstack(
                [
                    support * 2 / self.temperature,
                    ((1 - learning) * with_units + learning * with_contexts) / size,
                ]
            )

        evoked = (
            products(
                (1 - learning) * same + learning * holds.T,
                (1 - learning) * holds + learning * overlap,
            )
            / size
        )
        lasts = _root(1 - self.delay_drift**2) ** study.delay if study.delay else 1.0
        end = lasts * products(holds[-1][:, None], overlap[:, -1:])
        first = products(0 * holds[:, :1], jnp.exp(fading * (place[:, None] + 1)))
        state = (
            _staying(self.start_drift, lasts * jnp.exp(fading * study.length)) * end
            + self.start_drift * first
        )
        support, overlap = jnp.split(jnp.broadcast_to(state, (len(state), lists)), 2)
        least = _LEAST * 2 / self.temperature
        return Context(support, overlap, jnp.split(self.recall_drift * evoked, 2), least)

    def choose(self, state: Context) -> Array:
        return jnp.maximum(state.support, state.least)

    def update(self, state: Context, word: Array) -> Context:
        stays = kept(_staying(self.recall_drift, kept(total(jnp.where(word, state.overlap, 0)))))[
            None
        ]
        support, overlap = (
            stays * old + jnp.matmul(evoked, word.astype(old.dtype), precision="highest")
            for old, evoked in zip(state[:2], state.evoked, strict=True)
        )
        return state._replace(support=support, overlap=overlap)

    def stopping(self, recalled: np.ndarray) -> tuple[Array, Array]:
        growth = jnp.minimum(jnp.log(self.stop_scale) + self.stop_growth * recalled, 1)
        width = self.corner or _CORNER
        going = jnp.clip(width * jax.nn.softplus(-jnp.expm1(growth) / width), _LEAST, 1 - _LEAST)
        return jnp.where(going > 0.9, jnp.maximum(jnp.exp(growth), _LEAST), 1 - going), going

    def uses(self, task: Any) -> Mapping[str, bool]:
        own = {name: True for name in self.specs() if name != "delay_drift"}
        return own | ({"delay_drift": True} if task.study.delay else {})

    def example_task(self) -> FreeRecall:
        return FreeRecall(16, lists=28)


def _root(x: Value) -> Array:
    """With a finite slope at 0, where a drift is 1."""
    return jnp.sqrt(jnp.maximum(x, 1e-30))


def _staying(drift: Value, overlap: Value) -> Array:
    """ρ, which keeps the context's length at 1 when its input has this overlap with it."""
    return _root(1 + drift**2 * (overlap**2 - 1)) - drift * overlap
