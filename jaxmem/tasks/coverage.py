"""Reading a learned likelihood only where it was learned."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import Model
from jaxmem.core.checks import is_traced
from jaxmem.tasks.axes import aligned


class NotLearnedError(ValueError):
    """A likelihood must be learned, and the model has no emulator for its values."""

    def __init__(self, model: Model | str, cause: str = "") -> None:
        usual = (
            f"{type(model).__name__} needs a learned likelihood for this task, and has none "
            "that covers these values: pass jm.emulate(model, task), with free= naming every "
            "parameter that will change. The verbs do that themselves"
        )
        # Unpickling passes the message back in.
        super().__init__(model if isinstance(model, str) else cause or usual)


def covering(model: Model, emulators: Sequence, read: Callable[[Any, Any], Array]) -> Array:
    """``read(model, emulator)`` for an emulator that covers the model's values."""
    ordered = ((e, aligned(model, e.held)) for e in emulators)
    found = [(e, own, c) for e, own in ordered if (c := e.covers(own)) is not False]
    if not any(is_traced(covered) or covered for *_, covered in found):
        raise NotLearnedError(model)
    # Under jit a value out of range cannot raise, and must not be extrapolated quietly.
    table = jnp.array(jnp.nan)
    for emulator, own, covered in found:
        table = jnp.where(covered, read(own, emulator), table)
    return table


def lies_between(value: Any, low: Any, high: Any) -> Any:
    """Whether every leaf does; False outright if the trees differ."""
    if len({jax.tree.structure(low), jax.tree.structure(value)}) > 1:
        return False
    xp = jnp if is_traced(value) else np
    # Allow for values that have passed through float32.
    within = jax.tree.map(
        lambda x, a, b: xp.all((x >= a - 1e-5 * abs(a)) & (x <= b + 1e-5 * abs(b))),
        value,
        low,
        high,
    )
    return xp.all(xp.array(jax.tree.leaves(within)))
