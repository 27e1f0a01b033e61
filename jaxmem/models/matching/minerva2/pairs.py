"""The distribution of MINERVA 2's echo intensity for pairs that share no word.

It is that of single items, with vectors twice as long, but for the traces that hold one word of
the probe. Their activation depends on how the probe's non-zero features fall between its words.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
lazy from scipy.stats import binom, hypergeom

from jaxmem.models.matching.minerva2.distribution import backgrounds
from jaxmem.models.matching.minerva2.grid import layout
from jaxmem.models.matching.minerva2.moments import Memory
from jaxmem.ops.sums import binomial_table, cumulative, spectrum

MAX_FEATURES = 32
"""For each word. The work grows with its fourth power."""


def pair_intensity_cdf(x: Array, rates: Array, noise: Array, memory: Memory) -> Array:
    """``P(intensity + noise ≤ x)`` for ``x[kinds of probe, points]``."""
    grid, overlaps, half = layout(memory), memory.study.overlaps(), memory.features // 2
    ranks = [tuple(rank for rank, _ in traces) for traces in overlaps]
    step, background = backgrounds(rates, noise, memory, grid, ranks)
    kept = [binomial_table(memory.features, rate) for rate in rates]
    unrelated = [binomial_table(half, rate * memory.density) for rate in rates]
    counts, dots = np.arange(half + 1), np.arange(-half, 2 * half + 1)
    signs = binom.pmf((counts[:, None] + dots[: 2 * half + 1]) / 2, counts[:, None], 0.5)
    # [non-zero features in the word that matches; in the other word; dot product].
    matches = {
        rank: _convolved(kept[rank][: half + 1, : half + 1], _matmul(unrelated[rank], signs))
        for rank in {rank for traces in overlaps for rank, words in traces if not _whole(words)}
    }

    def transform(activations: Array, weights: Array) -> Array:
        reach = -grid.background // 2, grid.whole - grid.background
        return spectrum(jnp.clip(activations / step, *reach), weights, grid.whole)

    def add(total: Array, probe: tuple) -> tuple[Array, None]:
        size, blend, split = probe
        other = jnp.clip(size - counts, 0, half)
        activations = jnp.divide(dots[:, None], jnp.maximum(size + counts, 1)[None]).ravel() ** 3
        halves = {}
        for rank, table in matches.items():
            weights = table[counts, other][:, :, None] * unrelated[rank][half - other][:, None]
            halves[rank] = transform(activations, weights.reshape(half + 1, -1))
        rows = []
        for traces in overlaps:
            if traces and _whole(traces[0][1]):
                similarity = jnp.arange(memory.features + 1) / jnp.maximum(size, 1)
                rows.append(transform(similarity**3, kept[traces[0][0]][size]))
                continue
            own = split[:, None] * jnp.ones((1, grid.whole // 2 + 1))
            for (rank, _), order in zip(traces, (counts, other), strict=False):
                own *= halves[rank][order]
            rows.append(own.sum(0))
        others = jnp.tensordot(blend, background, 1, precision="highest")
        return total + jnp.stack(rows) * jnp.fft.rfft(others, grid.whole), None

    splits = hypergeom.pmf(counts[None], memory.probed, half, grid.sizes[:, None])
    empty = jnp.zeros((len(overlaps), grid.whole // 2 + 1), complex)
    masses = jnp.fft.irfft(jax.lax.scan(add, empty, (grid.sizes, grid.blend, splits))[0])
    return jax.vmap(cumulative)(masses, x / step + grid.background // 2)


def _whole(words: tuple[bool, ...]) -> bool:
    return words == (True, True)


def _matmul(left: Array, right: np.ndarray) -> Array:
    return jnp.matmul(left, right, precision="highest")


def _convolved(first: Array, second: Array) -> Array:
    """``[rows of first, rows of second, sum]``."""
    size = first.shape[1] + second.shape[1] - 1
    return jnp.fft.irfft(
        jnp.fft.rfft(first, size)[:, None] * jnp.fft.rfft(second, size)[None], size
    )
