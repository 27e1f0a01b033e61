"""The distribution of SAM's familiarity.

Given a rehearsal history, images contribute independently. The other items' sum comes from the
product of their characteristic functions, and the probe's own image shifts it by one of six
amounts.
"""

from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import StudyList, Value
from jaxmem.models.recall.sam.histories import Band, lure_band, target_bands
from jaxmem.models.recall.sam.simulator import Strengths
from jaxmem.ops.sums import inverted

# The two multipliers of a product, as −1, 0 or 1 times v, and their probability.
_FIRST, _SECOND = np.array([(-1, -1), (-1, 0), (-1, 1), (0, 0), (0, 1), (1, 1)]).T
_CHANCES = np.where(_FIRST == _SECOND, 1, 2) / 9

_matmul = partial(jnp.matmul, precision="highest")


def familiarity_cdf(
    x: Array, strengths: Strengths, study: StudyList, buffer: int, noise: Value
) -> Array:
    """``P(familiarity + noise ≤ x)`` for ``x[kinds of probe, points]``."""
    size, rows = 1024 if buffer == 1 else 256, []
    for (item_class, old, _), points in zip(study.probes, x, strict=True):
        rank = study.rank(item_class)
        bands = target_bands(study, buffer, rank) if old else [lure_band(study, buffer)]
        own = strengths.own[rank] if old else 0.0
        rows.append(sum(_band_cdf(points, strengths, own, band, size, noise) for band in bands))
    return jnp.stack(rows)


def moments(strengths: Strengths, band: Band) -> tuple[Any, Any]:
    """The mean and variance of the other items' sum, in each history."""
    means, spread = _means(strengths, band)[None], (1 + 2 * strengths.variability**2 / 3) ** 2 - 1
    return (band.counts * means).sum(1), spread * (band.counts * means**2).sum(1)


def _means(strengths: Strengths, band: Band) -> Any:
    unrelated = (band.together == 0) * strengths.residual * band.time**-strengths.differentiation
    return strengths.context * band.time * (unrelated + strengths.pair * band.together)


def _band_cdf(
    x: Array, strengths: Strengths, own: Value, band: Band, size: int, noise: Value
) -> Array:
    factors = (1 + strengths.variability * _FIRST) * (1 + strengths.variability * _SECOND)
    (mean, variance), shares = moments(strengths, band), band.shares.sum(1)
    sd, means = jnp.sqrt(variance + 1e-12), _means(strengths, band)

    def characteristic(t: Array) -> Array:
        angles = (factors[:, None] - 1) * means[None]
        terms = _CHANCES[:, None, None] * jnp.exp(1j * angles[..., None] * t[None, None])
        logs = jnp.log(terms.sum(0))
        phase = _matmul(band.counts, logs.imag) + mean[:, None] * t[None]
        return _matmul(
            band.shares / shares[:, None], jnp.exp(_matmul(band.counts, logs.real) + 1j * phase)
        )

    low, high = jnp.maximum((mean - 6 * sd).min(), 0), (mean + 7 * sd).max()
    shifts = strengths.context * own * band.own[:, None] ** 2 * factors[None]
    points = (x[None, None] - shifts[..., None]).reshape(len(shares), -1)
    below = inverted(characteristic, low, high, size, noise)(points)
    weights = np.outer(shares, _CHANCES)[..., None]
    return (below.reshape(*shifts.shape, -1) * weights).sum((0, 1))
