"""The base of the models in which each stimulus is a normal cloud of percepts."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import SCALE, Each, Model, Prior, Value, option, param
from jaxmem.core.checks import one_of
from jaxmem.core.gauges import CORRELATION, Symmetry
from jaxmem.models.similarity.declarations import typical
from jaxmem.models.similarity.space import Spatial

_FORMS = {
    "common": ("sd",),
    "isotropic": ("sds",),
    "diagonal": ("axis_sds",),
    "full": ("axis_sds", "correlations"),
}
_OF_SPREADS = "sd", "sds", "axis_sds", "correlations"


class Dispersed(Spatial):
    """``covariance`` says how the percepts spread, and which parameters describe that.

    - ``common``: one ``sd`` for all;
    - ``isotropic``: ``sds[stimuli]``;
    - ``diagonal``: ``axis_sds[stimuli, dimensions]``;
    - ``full``: those, and ``correlations[stimuli, pairs of dimensions]``, in the order (1, 2), (1,
      3), (2, 3), (1, 4) and so on. A pair's is partial, given the dimensions before its first.

    Left out, it follows from what is given. Each is nested in the next.
    """

    usual: ClassVar[str] = "common"

    sd: Value = param(
        1.0, SCALE, prior=Prior(sd=0.6, spread=0.3), plausible=(0.6, 1.4), symbol="σ",
        meaning="SD of every percept on every dimension",
    )  # fmt: skip
    sds: Value = param(
        None, Each(SCALE), prior=Prior(sd=0.5, spread=0.3), meaning="SD of each stimulus's percepts"
    )
    axis_sds: Value = param(
        None, Each(SCALE, 2), prior=Prior(sd=0.5, spread=0.3), meaning="the same on each dimension"
    )  # fmt: skip
    correlations: Value = param(
        None, Each(CORRELATION, 2), prior=Prior(sd=0.7, spread=0.5), symbol="ρ",
        meaning="correlations within each stimulus's percepts",
    )  # fmt: skip
    covariance: Literal["common", "isotropic", "diagonal", "full"] | None = option(None)

    @property
    def form(self) -> str:
        given = (
            form
            for form, names in reversed(_FORMS.items())
            if getattr(self, names[-1]) is not None and form != "common"
        )
        return self.covariance or next(given, self.usual)

    def validate(self) -> None:
        super().validate()
        one_of("covariance", self.form, tuple(_FORMS))
        unused = [name for name in _OF_SPREADS[1:] if name not in _FORMS[self.form]]
        self.refuse_given(unused, f"covariance={self.form!r}")

    def check(self, task: Any) -> None:
        super().check(task)
        if self.form == "full" and self.axes(task) == 1:
            raise ValueError("one dimension has no correlations; use covariance='isotropic'")

    def contains(self, other: Model) -> bool:
        if type(other) is not type(self) or not isinstance(other, Dispersed):
            return False
        unset = dict.fromkeys((*self.specs(), "covariance", "dimensions", "freed", "held"))
        alike = eqx.tree_equal(self.with_values(unset), other.with_values(unset))
        order = list(_FORMS).index
        same = np.shape(self.coordinates) == np.shape(other.coordinates)
        return bool(alike and same and order(other.form) < order(self.form))

    def spreads(self, are_free: bool = True) -> dict[str, bool]:
        return dict.fromkeys(_FORMS[self.form], are_free)

    def shapes(self, task: Any) -> Mapping[str, tuple[int, ...]]:
        count, axes = len(task.stimuli), self.axes(task)
        own = {"axis_sds": (count, axes), "correlations": (count, axes * (axes - 1) // 2)}
        return {**super().shapes(task), **own, "sds": (count,)}

    def defaults(self, task: Any) -> dict[str, Value]:
        shapes, sd = self.shapes(task), jax.tree.leaves(self.sd)[0].mean()
        own = {name: sd * np.ones(shapes[name]) for name in ("sds", "axis_sds")}
        return super().defaults(task) | own | {"correlations": np.zeros(shapes["correlations"])}

    def sized(self, unit: float) -> Any:
        """The model with spreads that start in proportion to this unit, unless it has its own."""
        return (
            self
            if typical(self.sd) != self.spec("sd").default
            else self.with_values({"sd": self.sd * unit})
        )

    def symmetry(self) -> Symmetry:
        return "reflection" if self.form == "diagonal" else super().symmetry()

    def roots(self, task: Any) -> Array:
        """``[stimuli, dimensions, dimensions]``: the Cholesky factor of each covariance."""
        count, axes = len(task.stimuli), self.axes(task)
        sds = jnp.asarray(getattr(self, _FORMS[self.form][0]))
        sds = jnp.broadcast_to(sds[:, None] if sds.ndim == 1 else sds, (count, axes))
        partial = jnp.zeros((count, axes, axes), sds.dtype)
        if self.form == "full":
            own = jnp.asarray(self.correlations).clip(-1 + 1e-6, 1 - 1e-6)
            partial = partial.at[:, *np.tril_indices(axes, -1)].set(own)
        left = jnp.cumprod(jnp.sqrt(1 - partial**2), 2)
        left = jnp.concatenate([jnp.ones_like(left[..., :1]), left[..., :-1]], 2)
        return sds[..., None] * left * (partial + jnp.eye(axes, dtype=sds.dtype)[None])

    def covariances(self, task: Any) -> Array:
        roots = self.roots(task)
        return turned(roots[:, None], roots)

    def percepts(self, task: Any, stimuli: np.ndarray, key: Array) -> Array:
        """``[len(stimuli), dimensions]``: a fresh one of each."""
        means = self.space(task)[stimuli]
        return means + turned(
            self.roots(task)[stimuli], jax.random.normal(key, means.shape, jnp.float32)
        )


def turned(matrices: Array, vectors: Array) -> Array:
    """``matrices[..., m, n]`` times ``vectors[..., n]``, at full precision on any device."""
    return (matrices * vectors[..., None, :]).sum(-1)
