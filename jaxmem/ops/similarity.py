"""Global matching of probes against a store of traces."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxmem.ops.distances import Decay
from jaxmem.ops.exemplars import summed


class Echo(NamedTuple):
    """What a probe evokes: ``intensity`` is ``[...]`` and ``content`` is ``[..., features]``."""

    intensity: Array
    content: Array


def echo(probes: ArrayLike, traces: ArrayLike) -> Echo:
    """MINERVA 2's echo of ``probes[..., features]`` from ``traces[traces, features]``.

    ``S_i = Σ_j P_j T_ij / N_R``, where ``N_R`` counts the features that are non-zero in the
    probe or the trace (``S_i = 0`` if there are none). Intensity is ``Σ S_i³`` and content is
    ``Σ S_i³ T_i``.

    Examples
    --------
    >>> float(echo([0, 1, 0], [[1, 1, 0], [0, -1, 0]]).intensity)
    -0.875
    """
    probes, traces = _paired(probes, traces)
    blank_probes, blank_traces = ((x == 0).astype(x.dtype) for x in (probes, traces))
    relevant = traces.shape[1] - _product(blank_probes, blank_traces.T)
    activation = (_product(probes, traces.T) / jnp.maximum(relevant, 1)) ** 3
    return Echo(activation.sum(-1), _product(activation, traces))


def summed_similarity(
    probes: ArrayLike,
    exemplars: ArrayLike,
    *,
    sensitivity: ArrayLike = 1.0,
    attention: ArrayLike = 1.0,
    metric: ArrayLike = 2.0,
    gradient: ArrayLike = 1.0,
    strengths: ArrayLike = 1.0,
) -> Array:
    """Summed similarity of ``probes[..., dimensions]`` to ``exemplars[exemplars, dimensions]``.

    ``Σ_i strengths_i exp(−sensitivity d_i^gradient)``, where
    ``d_i = (Σ_m attention_m |x_m − y_im|^metric)^(1/metric)``. Derivatives stay finite where a
    probe equals an exemplar. Many probes are taken in blocks, to bound the memory.
    """
    probes, exemplars = _paired(probes, exemplars)
    flat, each = probes.reshape(-1, probes.shape[-1]), jnp.asarray(strengths, probes.dtype)
    decay = Decay(sensitivity, attention, metric, gradient)
    if each.ndim > 1:
        raise ValueError(f"strengths needs one value for each exemplar, got shape {each.shape}")
    weights = jnp.broadcast_to(each, len(exemplars))[:, None]
    return summed(flat, exemplars, weights, decay).reshape(probes.shape[:-1])


def _product(left: Array, right: Array) -> Array:
    # GPUs would otherwise round float32 products to ten bits.
    return jnp.matmul(left, right, precision="highest")


def _paired(probes: ArrayLike, stored: ArrayLike) -> tuple[Array, Array]:
    probes, stored = jnp.asarray(probes), jnp.asarray(stored)
    if stored.ndim != 2 or probes.shape[-1:] != stored.shape[1:]:
        raise ValueError(
            "expected probes [..., features] and a store [items, features], "
            f"got shapes {probes.shape} and {stored.shape}"
        )
    dtype = jnp.result_type(probes, stored, float)
    return probes.astype(dtype), stored.astype(dtype)
