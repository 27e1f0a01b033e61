"""The base of models, tasks and designs."""

from typing import TYPE_CHECKING, Any, NamedTuple

import equinox as eqx
import jax
import numpy as np


class Pytree(eqx.Module):
    """An Equinox module whose bound methods are plain ones.

    Equinox builds a pytree at each access to a method, which was most of a small job's time.
    """

    if not TYPE_CHECKING:
        __getattribute__ = object.__getattribute__


class Frozen(NamedTuple):
    """A pytree of a few numbers in a form that can key a cache."""

    structure: Any
    leaves: tuple

    @classmethod
    def of(cls, tree: Any) -> Frozen:
        leaves, structure = jax.tree.flatten(tree)
        return cls(structure, tuple((np.shape(x), tuple(np.ravel(x).tolist())) for x in leaves))

    def __reduce__(self) -> tuple:
        # Equinox's tree structures do not survive pickling, but its modules do.
        return Frozen.of, (self.thawed(),)

    def thawed(self) -> Any:
        leaves = [np.array(flat, np.float64).reshape(shape) for shape, flat in self.leaves]
        return jax.tree.unflatten(self.structure, leaves)
