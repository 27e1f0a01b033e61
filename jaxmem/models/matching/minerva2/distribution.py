"""The distribution of MINERVA 2's echo intensity.

Given the number of non-zero features in the probe, items contribute independently, so the
intensity's characteristic function is a product over items, mixed over that number. The
*background* from other items is symmetric and narrow; a target's *own* traces are added on a
wider grid.
"""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from jaxmem.models.matching.minerva2.grid import Grid, Knots, layout
from jaxmem.models.matching.minerva2.moments import Memory
from jaxmem.ops import correlate
from jaxmem.ops.sums import binomial_table, cumulative, smoothing, spectrum, without

_matmul = partial(jnp.matmul, precision="highest")


def backgrounds(
    rates: Array, noise: Array, memory: Memory, grid: Grid, cases: list[tuple[int, ...]]
) -> tuple[Array, Array]:
    """The grid's step, and masses ``[knots, cases, steps]`` of the noise and the other items.

    Each case leaves out one item for each class rank in it.
    """
    studied = memory.study.studied
    step = _step(memory, grid, jax.lax.stop_gradient(rates), jax.lax.stop_gradient(noise))
    kept = [binomial_table(memory.features, rate) for rate in rates]
    unrelated = [binomial_table(memory.features, rate * memory.density) for rate in rates]
    taper = smoothing(grid.background, noise / step)

    def at(knot: Knots) -> Array:
        each = [
            _single(knot, memory, grid, step, unrelated[c])
            if items.repetitions == 1
            else _repeated(knot, grid, step, kept[c], items.repetitions)
            for c, items in enumerate(studied)
        ]
        products = without([term / term[0] for term in each], [c.count for c in studied], cases)
        masses = jnp.fft.irfft(jnp.stack([taper * product for product in products]))
        return jnp.roll(masses, grid.background // 2, axis=-1)

    return step, jax.lax.map(at, grid.knots)


def intensity_cdf(x: Array, rates: Array, noise: Array, memory: Memory) -> Array:
    """``P(intensity + noise ≤ x)`` for ``x[kinds of probe, points]``."""
    grid, studied = layout(memory), memory.study.studied
    cases: list[tuple[int, ...]] = [(rank,) for rank in range(len(studied))]
    step, background = backgrounds(rates, noise, memory, grid, [*cases, ()])
    kept = [binomial_table(memory.features, rate) for rate in rates]

    def add_targets(total: Array, probe: tuple) -> tuple[Array, None]:
        size, blend = probe
        similarity = jnp.arange(grid.sizes[-1] + 1) / jnp.maximum(size, 1)
        positions = jnp.minimum(similarity**3 / step, grid.whole - grid.background)
        own = [
            spectrum(positions, table[size, : len(positions)], grid.whole) ** items.repetitions
            for table, items in zip(kept, studied, strict=True)
        ]
        others = jnp.tensordot(blend, background[:, :-1], 1, precision="highest")
        return total + jnp.stack(own) * jnp.fft.rfft(others, grid.whole), None

    empty = jnp.zeros((len(studied), grid.whole // 2 + 1), complex)
    targets = jnp.fft.irfft(jax.lax.scan(add_targets, empty, (grid.sizes, grid.blend))[0])
    lures = _matmul(grid.blend.sum(0), background[:, -1])
    rank = memory.study.rank
    positions = x / step + grid.background // 2
    return jnp.stack(
        [
            cumulative(targets[rank(kind.item_class)] if kind.old else lures, positions[row])
            for row, kind in enumerate(memory.study.probes)
        ]
    )


def _step(memory: Memory, grid: Grid, rates: Array, noise: Array) -> Array:
    """The finest step that holds the distribution. Rounding it keeps derivatives exact."""
    needed = jnp.maximum(
        2 * memory.background_reach(rates, noise) / grid.background,
        memory.own_reach(rates) / (grid.whole - grid.background),
    )
    return 2 ** (jnp.ceil(4 * jnp.log2(needed) + 0.01) / 4)


def _activations(knot: Knots, grid: Grid, step: Array) -> Array:
    """Grid positions ``[|dot|, extra features stored]`` of an unrelated trace's activation."""
    dot, extra = jnp.arange(grid.dots.shape[1])[:, None], jnp.arange(grid.extras)[None]
    activation = (dot / jnp.maximum(knot.size + extra, 1)) ** 3
    return jnp.minimum(activation / step, grid.background // 2)


def _single(knot: Knots, memory: Memory, grid: Grid, step: Array, stored: Array) -> Array:
    """The characteristic function of an unrelated item that was presented once."""
    dots = _matmul(stored[knot.size], grid.dots)
    weights = jnp.outer(dots, stored[memory.features - knot.size, : grid.extras])
    return spectrum(_activations(knot, grid, step).ravel(), weights.ravel(), grid.background).real


def _repeated(knot: Knots, grid: Grid, step: Array, kept: Array, repetitions: int) -> Array:
    """The characteristic function of all the traces of an unrelated item."""
    extras = kept[knot.extra, : grid.extras]
    by_dot = jax.vmap(lambda positions: spectrum(positions, extras, grid.background))(
        _activations(knot, grid, step)
    )
    agree, disagree = (jnp.pad(kept[n], ((0, 0), (0, len(kept)))) for n in knot[1:3])
    dots, size = correlate(disagree, agree), jnp.arange(len(by_dot))
    positive, negative = dots[:, size], dots[:, -size] * (size > 0)[None]
    flat = by_dot.reshape(len(by_dot), -1)
    trace = jax.lax.complex(
        _matmul(positive + negative, flat.real), _matmul(positive - negative, flat.imag)
    )
    mixed = _matmul(knot.overlap_weight, (trace**repetitions).real)
    return _matmul(knot.extra_weight, mixed.reshape(len(extras), -1))
