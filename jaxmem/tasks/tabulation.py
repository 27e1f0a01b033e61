"""Tables of an evidence distribution over the one or two parameters that a fit changes."""

from collections.abc import Collection
from functools import lru_cache, partial
from itertools import batched
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import ndtr, ndtri
lazy from scipy.ndimage import binary_dilation

from jaxmem.core import EvidenceModel, Spec, StudyList
from jaxmem.core.pytree import Pytree
from jaxmem.ops.draws import kept
from jaxmem.ops.interpolation import interpolate
from jaxmem.tasks.axes import Axes, Storage, crowds_at_top, nodes, shares
from jaxmem.tasks.building import Arrays, Builder

TOLERANCE = 1e-3
"""The largest CDF error of a table with half the nodes. The whole table's is 4 to 16 times less.

A table over two parameters is allowed three times as much, or it would take minutes to build.
"""

_IMPLAUSIBLE = 12
"""How many times that error is allowed outside the plausible range, where evidence is lumpy."""

_MAX_ENTRIES = 2**25
_MAX_PARAMETERS = 2
_CHUNK = 6
# Reading row by row is twice as fast, but beyond this many entries it takes long to compile.
_UNROLLED = 64
_COARSE = 256
_WIDEST, _FAR = 60, 1e15
_TAIL = 1e-12


class CdfTable(Pytree):
    """Normal scores ``[kinds of probe, *parameters, x]``, with x even in ``asinh(x / scale)``."""

    scores: Array
    names: tuple[str, ...] = eqx.field(static=True)
    scale: float = eqx.field(static=True)
    span: tuple[float, float] = eqx.field(static=True)

    def cdf(self, model: EvidenceModel, x: Array) -> Array:
        """The stand-in for ``model.evidence_cdf``."""
        low, high = self.span
        where = [*shares(model, self.names), (_arcsinh(x / self.scale) - low) / (high - low)]
        sizes = self.scores.shape[1:]
        places = kept([1 + share * (n - 3) for share, n in zip(where, sizes, strict=True)])
        if len(x) * 4 ** len(sizes) <= _UNROLLED:
            *held, along = places
            scores = jnp.stack(
                [interpolate(self.scores[r], [*held, along[r]]) for r in range(len(x))]
            )
        else:
            scores = interpolate(self.scores, places, np.arange(len(x), dtype=np.int32)[:, None])
        return jax.lax.erfc(-scores * 0.5**0.5) / 2


def _arcsinh(x: Array) -> Array:
    """With one logarithm. JAX's takes three, for a relative precision near 0 that is not needed."""
    sign = jnp.where(x < 0, -1, 1)
    return sign * jnp.log(sign * x + jnp.sqrt(x**2 + 1))


def tabulate(
    model: EvidenceModel, storage: Storage, study: StudyList, free: Collection[str],
    builder: Builder,
) -> CdfTable | None:  # fmt: skip
    """A table that is checked between its nodes, or None if none within the size limit passes."""
    axes = Axes.of(model, free)
    if len(axes.specs) > _MAX_PARAMETERS or any(spec.tabulated is None for spec in axes.specs):
        return None
    return _table(axes, storage, study, builder, jnp.result_type(float))


@lru_cache(maxsize=16)
def _table(
    axes: Axes, storage: Storage, study: StudyList, builder: Builder, precision: Any
) -> CdfTable | None:
    key = "table", axes.names, storage, study, precision
    build = partial(_build, axes, storage, study, builder)
    found = builder.stored(axes.held.thawed(), key, build, partial(cdf_probe, axes, storage, study))
    if not found:
        return None
    scale, low, high = found["x"].tolist()
    return CdfTable(jnp.asarray(found["scores"]), axes.names, scale, (low, high))


def cdf_probe(axes: Axes, storage: Storage, study: StudyList, key: Array) -> Array:
    """The CDF at a few points, which any change to a model's code would show in."""
    model = storage(axes.at([nodes(spec, 3)[1] for spec in axes.specs]))
    _, low, high = axes.held.thawed().evidence_range(study)
    points = np.linspace(low, high, 257)
    return model.evidence_cdf(jnp.tile(points, (len(study.probes), 1)), study)


def _build(axes: Axes, storage: Storage, study: StudyList, builder: Builder) -> Arrays:
    """Double the worst axis until every other node can be predicted from the rest."""
    model, specs, rows = axes.held.thawed(), axes.specs, len(study.probes)
    scale, low, high = model.evidence_range(study)
    span, points = np.arcsinh(np.array([low, high]) / scale), 1025
    allowed = TOLERANCE * (3 if len(specs) > 1 else 1)
    # With fewer nodes than this, slopes are too rough for a fit even where values are right.
    first = [9 if len(specs) > 1 and not crowds_at_top(spec) else 17 for spec in specs]
    # Ripples look like a jump until there are nodes enough to follow them.
    patience = _COARSE * (8 if model.multimodal else 1)

    def fill(scores: np.ndarray, wanted: np.ndarray) -> None:
        x = np.tile(
            np.r_[-_FAR, scale * np.sinh(np.linspace(span[0], span[1], points)), _FAR], (rows, 1)
        )
        places = np.argwhere(wanted)
        values = [nodes(spec, size) for spec, size in zip(specs, wanted.shape, strict=True)]

        def chunk(part: tuple) -> None:
            full = part + part[-1:] * (_CHUNK - len(part))
            at = np.array([[own[n] for own, n in zip(values, p, strict=True)] for p in full])
            cdfs = np.asarray(_cdf(axes, storage, study, at, x))
            for place, cdf in zip(part, cdfs, strict=False):
                scores[:, *place] = ndtri(np.clip(cdf, _TAIL, 1 - _TAIL))

        builder.map("Tabulating", chunk, list(batched(places, _CHUNK, strict=False)))

    whole, previous = None, np.full(len(specs), np.inf)
    while span[1] - span[0] < _WIDEST:
        if whole is None:
            if rows * np.prod(first) * points > _MAX_ENTRIES:
                break
            whole = np.empty((rows, *first, points + 2))
            fill(whole, np.ones(whole.shape[1:-1], bool))
        beyond = np.abs(ndtr(whole[..., [0, -1]]) - ndtr(whole[..., [1, -2]])).max()
        scores = whole[..., 1:-1]
        weights = _weights(specs, scores)
        maps = [_halving_errors(scores, weights, axis) for axis in range(1, scores.ndim)]
        errors = np.array([own.max() for own in maps])
        worst, needed = int(errors.argmax()), np.prod(np.maximum(errors / allowed, 1) ** (1 / 3))
        if beyond > TOLERANCE / 10:
            span, whole, previous = span + np.array([-2, 2]), None, previous + np.inf
        elif errors[worst] <= allowed:
            for axis in range(1, scores.ndim):
                scores = _extend(scores, axis)
            return {"scores": scores, "x": np.r_[scale, span]}
        elif scores.size * max(needed, 2) > _MAX_ENTRIES:
            break  # Out of reach, at the rate that errors usually fall.
        elif errors[-1] > allowed:
            points, whole, previous = 2 * points - 1, None, previous + np.inf
        elif scores[0, ..., 0].size > patience and not errors[worst] < 0.7 * previous[worst]:
            break  # A jump, which more nodes cannot follow.
        else:
            previous[worst], whole = errors[worst], _doubled(whole, worst + 1)
            # Over two parameters, most of a table is smooth enough to be interpolated as it is.
            fill(whole, _between(maps[worst] > (allowed if len(specs) > 1 else -1), worst))
    return {}


@jax.jit(static_argnums=(0, 1, 2))
def _cdf(axes: Axes, storage: Storage, study: StudyList, values: Array, x: Array) -> Array:
    """Under vmap, what does not depend on the free parameters is computed once."""
    return jax.vmap(lambda own: storage(axes.at(own)).evidence_cdf(x, study))(values)


def _between(rough: np.ndarray, axis: int) -> np.ndarray:
    """The new nodes, once an axis is doubled, that lie beside its ``rough`` odd nodes."""
    rough = np.moveaxis(rough, axis, 0)
    rough = binary_dilation(rough, np.ones((1,) + (3,) * (rough.ndim - 1), bool))
    wanted = np.zeros((4 * len(rough) + 1, *rough.shape[1:]), bool)
    wanted[1::2] = rough.repeat(2, axis=0)
    return np.moveaxis(wanted, 0, axis)


def _doubled(scores: np.ndarray, axis: int) -> np.ndarray:
    """With a node between each two, where `CdfTable` would put it."""
    s = _extend(np.moveaxis(scores, axis, 0), 0)
    doubled = s[1:-1].repeat(2, axis=0)[:-1]
    doubled[1::2] = (9 * (s[1:-2] + s[2:-1]) - s[:-3] - s[3:]) / 16
    return np.moveaxis(doubled, 0, axis)


def _extend(scores: np.ndarray, axis: int) -> np.ndarray:
    """Add the outer node at each end that interpolation needs, by extrapolating a parabola."""

    def beyond(s: np.ndarray) -> np.ndarray:
        rise = s[1] - s[0]
        slope = (3 * rise - (s[2] - s[1])) / 2
        # A parabola that turned round in the last step would make a false peak for a fit.
        return (s[1] - 2 * np.where(slope * rise < rise**2 / 4, rise / 4, slope))[None]

    s = np.moveaxis(scores, axis, 0)
    return np.moveaxis(np.concatenate([beyond(s), s, beyond(s[::-1])]), 0, axis)


def _weights(specs: list[Spec], scores: np.ndarray) -> np.ndarray:
    """How much an error counts at each node of the table.

    Outside the plausible range it does not count beyond the reach of the lures. No finite table
    can follow the spike that perfect storage makes there, and it says nothing about sensitivity.
    """
    plausible = np.ones(1, bool)
    for spec, size in zip(specs, scores.shape[1:-1], strict=True):
        values = nodes(spec, size)
        inside = values == values.clip(*spec.plausible or (None, None))
        # On a coarse grid, the nodes next to the range decide much of it.
        plausible = plausible[..., None] & (binary_dilation(inside) if size < 17 else inside)
    return np.where(plausible[..., None], 1, (scores.max(0) < ndtri(1 - 1e-6)) / _IMPLAUSIBLE)


def _halving_errors(scores: np.ndarray, weights: np.ndarray, axis: int) -> np.ndarray:
    """For each odd node of an axis, the worst weighted error when the even ones predict it."""
    even, odd = ((slice(None),) * axis + (slice(start, None, 2),) for start in (0, 1))
    errors = np.abs(ndtr(_doubled(scores[even], axis)[odd]) - ndtr(scores[odd]))
    return (np.broadcast_to(weights, scores.shape)[odd] * errors).max((0, -1))
