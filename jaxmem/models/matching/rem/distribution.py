"""The distribution of REM's log odds.

Given the probe, a trace's ln λ is a sum over features, which one FFT turns into masses. Those
give the Laplace transform of λ; the traces' transforms multiply; and Euler summation (Abate &
Whitt, 1995) inverts the product. Fixed probes stand in for all probes.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from math import comb, prod
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import gammaln

from jaxmem.core import StudyList
from jaxmem.models.matching.lists import check_size
from jaxmem.models.matching.rem.simulator import CEILING, Process, match_ratio
from jaxmem.ops.interpolation import interpolate
from jaxmem.ops.sums import smoothing, without

RATES = (0.2, 0.7)
"""The geometric rates whose words the fixed probes cover."""

MAX_TRACES = 5000

_KNOTS, _SHAPES = 16, 6
# The nodes of the log odds, even in asinh((log odds − _CENTRE) / _SCALE), and taken in blocks.
_CENTRE, _SCALE, _NODES, _BLOCKS = 2.5, 3.0, 384, 12
_ENDS = np.arcsinh((np.array([-CEILING, CEILING]) - _CENTRE) / _SCALE)
_DAMPING, _AVERAGED = 11.0, 8


class _Grid(NamedTuple):
    """A periodic grid of ln λ. The tilt damps what lies beyond it and would wrap around."""

    size: int
    tilt: float

    @property
    def nodes(self) -> np.ndarray:
        return np.linspace(-36, 44, self.size, endpoint=False)


# A target's own trace often outweighs the rest, so the ripples of its lattice show.
_OTHER, _OWN = _Grid(800, 0.15), _Grid(2560, -0.15)


def log_odds_cdf(process: Process, study: StudyList, features: int) -> Callable[[Array], Array]:
    """The CDF of each kind of probe, as a function of ``x[kinds, points]``."""
    stored, words = process.stored, process.words
    overlaps = study.overlaps()
    parts = max(len(held) for overlap in overlaps for _, held in overlap) if any(overlaps) else 1
    features *= parts
    values, probes, totals, blend = _probes(features, parts)
    traces = sum(items.count for items in study.studied)
    check_size("traces in a likelihood", traces, MAX_TRACES)
    rates = [words[index] for index, items in enumerate(study.classes) if items.count]

    @cache
    def transform(rank: int, held: tuple[bool, ...]) -> Array:
        copied = [jnp.ones(len(values)) if own else _pmf(values, rates[rank]) for own in held]
        grid = _OWN if any(held) else _OTHER
        return _transform(process, values, probes, traces, stored[rank], copied, grid)

    others = [transform(rank, (False,)) for rank in range(len(rates))]
    cases = [tuple(rank for rank, _ in overlap) for overlap in overlaps]
    rests, rows = without(others, [items.count for items in study.studied], cases), []
    for (item_class, *_), overlap, rest in zip(study.probes, overlaps, rests, strict=True):
        # A pair's words are interchangeable, and trying both ways evens out the fixed probes.
        ways = {tuple(sorted((r, held[::way]) for r, held in overlap)) for way in (1, -1)}
        own = sum(prod(transform(*trace) for trace in way) for way in sorted(ways)) / len(ways)
        total, rate = rest * own, words[item_class]
        # The sum of a word's features is negative binomial; given it, g no longer matters.
        chances = jax.nn.softmax(
            gammaln(totals + features) - gammaln(totals + 1) + totals * jnp.log1p(-rate)
        )
        weights = (chances[:, None] * blend).sum(0)[:, None, None]
        rows.append((weights * (total * _series(traces)[1][None, None]).real).sum((0, 2)))

    def cdf(x: Array) -> Array:
        places = (jnp.arcsinh((x - _CENTRE) / _SCALE) - _ENDS[0]) / np.ptp(_ENDS) * (_NODES - 1)
        inside = jax.vmap(lambda row, at: interpolate(jnp.pad(row, 1, "edge"), [at + 1]))
        below = jnp.clip(inside(jnp.stack(rows), places), 0, 1)
        return jnp.where(x < -CEILING, 0, below)

    return cdf


def _transform(
    process: Process, values: np.ndarray, probes: np.ndarray, traces: int, stored: Array,
    copied: list[Array], grid: _Grid,
) -> Array:  # fmt: skip
    """``E exp(−s λ)`` as ``[probes, nodes, terms]``, where a true copy matches at these rates.

    There is a rate for each value, in each equal part of the probe.
    """
    _, accuracy, base_rate, _ = process
    nodes = grid.nodes
    frequencies = 2 * np.pi * np.fft.rfftfreq(grid.size, nodes[1] - nodes[0])[None]
    logs = jnp.log(match_ratio(values, accuracy, base_rate))[:, None], jnp.log(1 + 1e-9 - accuracy)
    # Far ratios are held where a tilt cannot make them overflow.
    hit, miss = (
        jnp.exp((grid.tilt - 1j * frequencies) * jnp.clip(log, nodes[0], nodes[-1])) for log in logs
    )
    filtered = smoothing(grid.size, jnp.zeros(()))[None] * np.exp(1j * frequencies * nodes[0])
    spectrum = jnp.asarray(filtered)
    for rates, columns in zip(copied, np.split(probes.T, len(copied)), strict=True):
        matches = stored * (accuracy * rates + (1 - accuracy) * _pmf(values, base_rate))[:, None]
        each = 1 - stored + matches * hit + (stored - matches) * miss
        spectrum = prod((each[column] for column in columns), start=spectrum)
    masses = jnp.fft.irfft(spectrum) * np.exp(-grid.tilt * nodes)[None]
    parts = []
    for band, kernel in _kernels(traces, grid):
        # Off the grid, another word's λ is as good as 0, and a word's own is vast.
        small = (
            1 - masses[:, band.start :].sum(1) if grid.tilt > 0 else masses[:, : band.start].sum(1)
        )
        real, imaginary = jnp.split(jnp.matmul(masses[:, band], kernel, precision="highest"), 2, 1)
        parts.append(jax.lax.complex(real + small[:, None], imaginary))
    return jnp.concatenate(parts, axis=1).reshape(len(probes), _NODES, -1)


def _pmf(values: np.ndarray, rate: Array) -> Array:
    return rate * (1 - rate) ** (values - 1)


def _series(traces: int) -> tuple[np.ndarray, np.ndarray]:
    """Euler summation's points and weights. A longer list's sum is narrower, and takes more."""
    terms = 5 + int(traces**0.5 / 2)
    k = np.arange(terms + _AVERAGED + 1)
    s = _DAMPING / 2 + 1j * np.pi * k
    tail = np.cumsum([comb(_AVERAGED, n) for n in range(_AVERAGED)])[::-1] / 2**_AVERAGED
    return s, np.exp(_DAMPING / 2) * (-1.0) ** k * np.r_[0.5, np.ones(terms), tail] / s


@lru_cache(maxsize=4)
def _kernels(traces: int, grid: _Grid) -> list[tuple[slice, np.ndarray]]:
    """For each block of nodes, ``exp(−s λ)`` where it is neither 1 nor 0, real parts first."""
    odds, kernels = _CENTRE + _SCALE * np.sinh(np.linspace(_ENDS[0], _ENDS[1], _NODES)), []
    for block in np.split(odds, _BLOCKS):
        sums = block + np.log(traces)
        band = slice(*np.searchsorted(grid.nodes, [block[0] - 7, sums[-1] + 1.5]))
        kernel = np.exp(-np.exp(grid.nodes[band, None] - sums)[..., None] * _series(traces)[0])
        kernel = kernel.reshape(len(kernel), -1)
        kernels.append((band, np.hstack([kernel.real, kernel.imag])))
    return kernels


@cache
def _probes(features: int, parts: int) -> tuple[np.ndarray, ...]:
    """Feature values; probes as indices into them; totals; and each probe's share of a total.

    A probe's total is the sum of its features, less one each. Probes lie at a few totals, and a
    cubic through the nearest four stands in for the others.
    """
    rng, low = np.random.default_rng(0), RATES[0]
    most = int((features * (1 - low) + 4.5 * (features * (1 - low)) ** 0.5) / low) + 10
    knots = np.unique(np.round(np.linspace(0, most**0.5, _KNOTS) ** 2)).astype(int)
    probes = []
    for total in knots:
        # Given the total, every way of splitting it between the features is equally likely.
        pool = 1 + rng.multinomial(total, rng.dirichlet(np.ones(features), 256 * _SHAPES))
        spread = np.sqrt(pool).sum(1)
        middles = np.argsort(spread, kind="stable").reshape(_SHAPES, -1)
        for stratum in middles:
            traits = np.column_stack([f(pool[stratum]).sum(1) for f in (np.sqrt, np.square)])
            distance = ((traits - traits.mean(0)) / (traits.std(0) + 1e-9)) ** 2
            probes.append(pool[stratum[distance.sum(1).argmin()]])
    if parts > 1:
        probes = [_halved(probe, n, rng) for n, probe in enumerate(probes)]
    totals = np.arange(most + 1)
    blend, roots = np.zeros((len(totals), len(knots))), np.sqrt(knots)
    for total in totals:
        first = np.clip(np.searchsorted(knots, total) - 2, 0, len(knots) - 4)
        near = roots[first : first + 4] - total**0.5
        blend[total, first : first + 4] = np.linalg.solve(np.vander(near).T, [0, 0, 0, 1])
    values, indices = np.unique(probes, return_inverse=True)
    return values, indices, totals, np.repeat(blend, _SHAPES, axis=1) / _SHAPES


def _halved(probe: np.ndarray, number: int, rng: np.random.Generator) -> np.ndarray:
    """Reordered, so that a total's probes span how unevenly two words can divide it."""
    orders = rng.permuted(np.tile(probe, (240 * _SHAPES, 1)), axis=1)
    gaps = np.subtract(*(half.sum(1) for half in np.split(orders, 2, axis=1))) ** 2
    stratum = np.argsort(gaps, kind="stable").reshape(_SHAPES, -1)[
        (number + number // _SHAPES) % _SHAPES
    ]
    return orders[stratum[np.abs(gaps[stratum] - gaps[stratum].mean()).argmin()]]
