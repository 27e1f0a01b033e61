"""Metcalfe and Murdock's model of free recall."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import SCALE, Prior, SearchModel, Value, param
from jaxmem.core.recalling import MAX_STEPS, Arrangement, RecallList
from jaxmem.ops.draws import single
from jaxmem.ops.lanes import in_lanes, picked, placed, rounded, sampled, secret_of, uniforms
from jaxmem.tasks import FreeRecall


class MetcalfeMurdock(SearchModel):
    """Metcalfe and Murdock (1981): rehearsal and recall are walks along all-or-none links.

    Context is one more item. Each new word is linked, both ways, to the item in mind, and is then
    in mind itself. A step of rehearsal or recall moves to one of the item's links at random.
    Recall gives the last item rehearsed, and walks until ``patience`` steps in a row bring nothing
    new. It starts once more from context, and ends the same way.

    This is a reconstruction from Raaijmakers and Shiffrin's (1992) account, with our defaults.
    Rehearsals come at random times, and go on through a delay. A patience that is not whole is one
    of the two nearest in each list. Part-list cues and categories have no effect.
    """

    likelihood: ClassVar[str] = "learned"

    rehearsal_rate: Value = param(
        1.5, SCALE, prior=Prior(sd=0.5, spread=0.3), plausible=(0.7, 2.5),
        meaning="steps of rehearsal per second",
    )  # fmt: skip
    patience: Value = param(
        10.0, SCALE, prior=Prior(sd=0.4, spread=0.25), plausible=(6, 15),
        meaning="steps with nothing new after which a walk ends",
    )  # fmt: skip

    def recall_list(self, key: Array, study: RecallList, arranged: Arrangement) -> Array:
        inputs = secret_of(key), single(self.rehearsal_rate), single(self.patience)
        return in_lanes(partial(_recall, study), inputs)

    def can_search(self, study: RecallList) -> bool:
        return not study.cues_are_categories

    def uses(self, task: Any) -> Mapping[str, bool]:
        return {"rehearsal_rate": True, "patience": True}

    def example_task(self) -> FreeRecall:
        return FreeRecall(16, lists=28)


class _Rehearsal(NamedTuple):
    """Item 0 is the context, and ``link[items, lanes]`` has the one to which each was linked."""

    link: Array
    item: Array
    shown: Array
    left: Array
    step: Array


class _Walk(NamedTuple):
    output: Array
    item: Array
    said: Array
    misses: Array
    walks: Array
    step: Array


def _recall(study: RecallList, inputs: tuple[Array, Array, Array]) -> Array:
    secret, rate, patience = inputs
    length, items = study.length, np.arange(study.length + 1, dtype=np.int32)[:, None]
    seconds = np.array([0, *study.seconds[:-1], study.seconds[-1] + study.delay, 0], np.float32)
    zero = jnp.zeros(rate.shape, jnp.int32)

    def moved(link: Array, item: Array, draw: Array) -> Array:
        return sampled(single((link == item[None]) | (items == picked(link, item)[None])), draw)[0]

    def rehearse(s: _Rehearsal) -> _Rehearsal:
        draws = uniforms(secret, 2 * s.step, 2)
        left = s.left + jnp.log(draws[0]) / rate
        shown = jnp.minimum(s.shown + (left <= 0), length + 1)
        arrives = (left <= 0) & (shown <= length)
        stays = jnp.where(left > 0, moved(s.link, s.item, draws[1:]), s.item)
        link = placed(s.link, jnp.where(arrives, shown, -1), s.item)
        left = jnp.where(left > 0, left, jnp.asarray(seconds)[shown])
        return _Rehearsal(link, jnp.where(arrives, shown, stays), shown, left, s.step + 1)

    start = _Rehearsal(zero[None] + items * 0 - 1, zero, zero, single(zero), jnp.int32(1))
    studied = jax.lax.while_loop(
        lambda s: (s.shown <= length).any() & (s.step < MAX_STEPS), rehearse, start
    )
    limit = rounded(patience, uniforms(secret, 0, 1)[0])

    def walk(s: _Walk) -> _Walk:
        """Say the item in mind if it is new, and move on."""
        is_new = (s.item > 0) & (picked(s.output, s.item) == 0) & (s.walks < 2)
        misses = jnp.where(is_new | (s.misses < 0), 0, s.misses + 1)
        ends = misses >= limit
        item = jnp.where(ends, 0, moved(studied.link, s.item, uniforms(secret, 2 * s.step + 1, 1)))
        output = placed(s.output, jnp.where(is_new, s.item, -1), s.said + 1)
        return _Walk(
            output, item, s.said + is_new, jnp.where(ends, -1, misses), s.walks + ends, s.step + 1
        )

    first = _Walk(0 * studied.link, studied.item, zero, zero - 1, zero, jnp.int32(0))
    done = jax.lax.while_loop(lambda s: (s.walks < 2).any() & (s.step < MAX_STEPS), walk, first)
    order = ((done.output[:, None] == items[None, 1:]) * items[..., None]).sum(0, dtype=jnp.int32)
    return jnp.where(((done.walks < 2) | (studied.shown <= length))[None], -1, order)
