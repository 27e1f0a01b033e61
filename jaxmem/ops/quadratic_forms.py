"""The distribution of ``constant + linear·z + z·square·z`` for a standard normal vector z.

Its moment generating function is inverted along a hyperbola through the saddle point. The terms
then neither swing nor cancel, so a few dozen give small probabilities to several digits.
"""

from functools import partial, reduce
from operator import mul
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.ops.draws import kept

_DENSITY_NODES, _TAIL_NODES, _STEP = 28, 52, 0.16
_DENSITY_BEND, _TAIL_BEND = 0.45, 0.3
_HALVINGS, _PROBE = 22, 30


class Form(NamedTuple):
    """Axes broadcast, but for the one last of ``linear`` and the two last of ``square``.

    ``variance`` is that of a further, independent normal term.
    """

    constant: Array
    linear: Array
    square: Array
    variance: Array


def sides(form: Form) -> Array:
    """``[..., 2]``: the probabilities that it is below 0, and above."""
    small = jnp.exp(_log_integral(True, form))
    both = jnp.stack([small, 1 - small], -1)
    return jnp.where((_mean(form) > 0)[..., None], both, both[..., ::-1])


def log_density_at_zero(form: Form) -> Array:
    """For a form whose ``square`` is positive definite."""
    return _log_integral(False, form)


def _mean(form: Form) -> Array:
    return form.constant + jnp.trace(form.square, axis1=-2, axis2=-1)


class _Cumulants(NamedTuple):
    """The form on its principal axes, which come first. Each method takes s with one more."""

    constant: Array
    linear: Array
    roots: Array
    variance: Array

    def shrunk(self, s: Array) -> Array:
        left = 1 - 2 * self.roots * s[None]
        return left.conj() * (1 / (left.real**2 + left.imag**2))

    def exponent(self, s: Array) -> Array:
        """K(s), without the logs of `shrunk`."""
        each = self.linear**2 * self.shrunk(s)
        return s * (self.constant + s * (self.variance + sum(each)) / 2)

    def slope(self, s: Array) -> Array:
        shrunk = self.shrunk(s)
        each = self.roots * shrunk + self.linear**2 * s[None] * shrunk * (1 + shrunk) / 2
        return self.constant + s * self.variance + sum(each)

    def curvature(self, s: Array) -> Array:
        shrunk = self.shrunk(s)
        return self.variance + sum(2 * (self.roots * shrunk) ** 2 + self.linear**2 * shrunk**3)


def _saddle(own: _Cumulants, side: Array | None) -> Array:
    """By bisection. For a tail it is that of ``K(s) − log |s|``, on this ``side`` of 0."""
    spread = jnp.sqrt(own.curvature(0 * own.constant)) + 1e-15

    def place(log: Array) -> Array:
        if side is None:
            return (1 - jnp.exp(-log)) / (2 * own.roots.max(0))
        return side / (2 * (side[None] * own.roots).max(0).clip(0) + spread * jnp.exp(-log))

    def halve(number: Array, log: Array) -> Array:
        s = place(log)
        slope = own.slope(s) if side is None else side * (own.slope(s) - 1 / s)
        return log - jnp.sign(slope) * (8 * 0.5**number).astype(log.dtype)

    start = jnp.zeros_like(own.constant) + (-4 if side is None else 0)
    return place(jax.lax.fori_loop(0, _HALVINGS, halve, start))


def _root(z: Array) -> Array:
    """Off the negative axis. XLA's own allows for every edge case, at several times the cost."""
    real = jnp.sqrt((jnp.sqrt(z.real**2 + z.imag**2) + z.real) / 2)
    return jax.lax.complex(real, z.imag / (2 * real))


def _path(is_tail: bool, form: Form) -> tuple[Array, Array, Array, _Cumulants, Array]:
    """The log integral, the nodes ``[nodes, ...]``, their shares of it, and the principal axes."""
    roots, axes = jnp.linalg.eigh(form.square)
    linear = (axes * form.linear[..., None]).sum(-2)
    mean = _mean(form) + 0 * form.variance + 0 * linear[..., 0]
    linear, roots = (jnp.moveaxis(x, -1, 0)[:, None] for x in (linear, roots))
    own = _Cumulants((form.constant + 0 * mean)[None], linear, roots, form.variance[None])
    side = jnp.where(mean > 0, -1, 1).astype(mean.dtype)[None] if is_tail else None
    saddle = _saddle(own, side)
    width = jax.lax.rsqrt(own.curvature(saddle) + (saddle**-2 if is_tail else 0))
    # The path bends to the side on which the far terms die away.
    bend = (
        -_TAIL_BEND * jnp.sign(own.slope(saddle + _PROBE * 1j * width).real)
        if is_tail
        else _DENSITY_BEND
    )
    steps = (np.arange(_TAIL_NODES if is_tail else _DENSITY_NODES) + 0.5).reshape(
        -1, *[1] * mean.ndim
    ) * _STEP
    sinh, cosh = (jnp.asarray(f(steps), mean.dtype) for f in (np.sinh, np.cosh))
    s = saddle + width * (bend * (cosh - 1) + 1j * sinh)
    peak, logs = own.exponent(saddle), kept(own.exponent(s))
    terms = jnp.exp(jax.lax.complex((logs.real - peak).clip(max=30), logs.imag))
    terms = kept(reduce(mul, _root(own.shrunk(s) * (1 / own.shrunk(saddle))), terms))
    peak += sum(jnp.log(own.shrunk(saddle))) / 2
    if is_tail:
        # Where the terms have faded and rise again, the path is taken to go straight on.
        sizes = terms.real**2 + terms.imag**2
        terms = jnp.where(sizes > 4 * jax.lax.cummin(sizes, 0), 0, terms)
    terms *= cosh - 1j * bend * sinh
    terms *= saddle / s if is_tail else 1
    total = jnp.maximum(terms.real.sum(0), 1e-3)
    scale = width / jnp.abs(saddle) if is_tail else width
    return (
        (peak + jnp.log(scale * total[None] * (_STEP / np.pi)))[0],
        s,
        terms / total[None],
        own,
        axes,
    )


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _log_integral(is_tail: bool, form: Form) -> Array:
    return _path(is_tail, form)[0]


@_log_integral.defjvp
def _log_integral_slope(is_tail: bool, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    """Written out, since the slopes of principal axes are infinite where two are alike."""
    (value, s, shares, own, axes), change = _path(is_tail, *primals), tangents[0]
    shares, shrunk = kept((shares, own.shrunk(s)))
    pulled = own.linear * shrunk

    def mean(terms: Array) -> Array:
        """Over the nodes, with the principal axes put last."""
        leading = tuple(range(terms.ndim - s.ndim))
        total = (terms * jnp.expand_dims(shares, leading)).real.sum(len(leading))
        return jnp.moveaxis(total, leading, tuple(n - len(leading) for n in leading))

    identity = jnp.expand_dims(jnp.eye(len(shrunk), dtype=value.dtype), range(2, 2 + s.ndim))
    square = mean(
        identity * (s[None] * shrunk)[None] + (s[None] ** 3 * pulled)[None] * pulled[:, None]
    )
    square = (
        (axes[..., None] * square[..., None, :, :]).sum(-2)[..., None, :] * axes[..., None, :, :]
    ).sum(-1)
    linear = (axes * mean(s[None] ** 2 * pulled)[..., None, :]).sum(-1)
    slopes = kept(Form(mean(s), linear, square, mean(s * s) / 2))
    parts = Form(*map(jnp.multiply, slopes, change, strict=True))
    return value, parts.constant + parts.linear.sum(-1) + parts.square.sum(
        (-2, -1)
    ) + parts.variance
