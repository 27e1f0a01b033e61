"""Damped Fisher scoring inside a box, for a batch of groups at once.

Inside the compiled code the group is the last axis, so that every step is a vector operation.
"""

from collections.abc import Iterator
from functools import partial, reduce
from operator import add
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.linalg import cho_solve

from jaxmem.core import StimulusModel
from jaxmem.inference.layout import Scale
from jaxmem.inference.observed import EitherArray
from jaxmem.inference.problem import Problem
from jaxmem.ops.linalg import contract, inverse_cholesky
from jaxmem.runtime import across, devices, filled, gpu_room, on_cpu, slices
from jaxmem.tasks import CategoryLearning
from jaxmem.tasks.base import log_likelihood
from jaxmem.tasks.records import TINY, Predicted, Seen, log_probs, tabled

TOLERANCE = 1e-9
"""Scoring stops when it expects to gain less log-likelihood than this."""

_BATCHES = 8
_UNSEEN = 1e-8
# In coordinates: where a matrix product, and then LAPACK, overtake vectors over the groups.
_FEW, _MANY = 16, 40
_ROUNDS = (7, 9, 34, 75, 375)
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-3, 1e-12, 1e8


class Groups(NamedTuple):
    """What scoring holds constant. ``infinite`` signs the natural values that are ±∞."""

    counts: EitherArray
    covariates: EitherArray
    free: EitherArray
    infinite: EitherArray
    records: EitherArray


class Optimum(NamedTuple):
    """Where scoring stands. ``loglik`` is less any penalty, and may yet gain ``remaining``."""

    working: EitherArray
    loglik: EitherArray
    score: EitherArray
    information: EitherArray
    damping: EitherArray
    remaining: EitherArray
    steps: EitherArray
    done: EitherArray


def batch_size(problem: Problem, cases: int = 0) -> int:
    """Groups per batch: what fits a CPU's cache, or keeps a GPU busy."""
    if problem.is_costly:
        return 1
    if cases and isinstance(problem.design.lead, CategoryLearning):
        return max(1, (64 if on_cpu() else 4096) // cases)
    work = len(problem.design.rows()) * problem.design.responses * problem.layout.size
    work *= problem.slots * max(cases, 1)
    room = 2**16 if on_cpu() else gpu_room(2**22, 2**9)
    least, most = (4, 64) if on_cpu() else (256, 4096)
    least = 1 if cases or problem.layout.size > _MANY else least
    return int(np.clip(2 ** int(np.log2(room / work + 1)), least, most))


def call_size(batch: int) -> int:
    """The groups in one call, over all the devices."""
    return batch * _BATCHES * len(devices())


def maximise(
    problem: Problem,
    groups: Groups,
    start: np.ndarray,
    batch: int,
    rounds: tuple[int, ...] | None = None,
) -> Optimum:
    """Climb from ``start[groups, coordinates]``. Slow groups are regathered between rounds."""
    total, size = start.shape
    zeros, box = np.zeros(total), problem.box()
    best = Optimum(
        start.copy(), zeros.copy(), np.zeros((total, size)), np.zeros((total, size, size)),
        zeros + _FIRST_DAMPING, zeros.copy(), zeros.copy(), np.zeros(total, bool),
    )  # fmt: skip
    call = call_size(batch)
    # What is still climbing then is better left to `polish`.
    usual = (
        _ROUNDS[:-1]
        if isinstance(problem.model, StimulusModel) and not problem.model.is_rough
        else _ROUNDS
    )
    for steps in rounds or usual:
        pending = np.flatnonzero(~best.done)
        for part in slices(len(pending), call):
            index = pending[part]
            rows = filled(index, call)
            state = best.working[rows], best.damping[rows], np.arange(call) >= len(index)
            taken = best.steps[index]
            result = _climb(
                problem, (Groups(*(x[rows] for x in groups)), *state), box, steps, devices()
            )
            for whole, new in zip(best, result, strict=True):
                whole[index] = np.asarray(new)[: len(index)]
            best.steps[index] += taken
    return best


def cells(problem: Problem, vector: Array, group: Groups, scale: Scale) -> tuple[Array, Array]:
    """One group's probabilities ``[slots, responses]`` and their derivatives ``[..., size]``."""

    def probabilities(vector: Array) -> tuple[Array, Array]:
        natural = problem.layout.natural(vector, scale)
        natural = jnp.where(group.infinite == 0, natural, group.infinite * jnp.inf)
        table = problem.probabilities(natural, group.counts, group.covariates)
        return table, table

    slopes, table = jax.jacfwd(probabilities, has_aux=True)(vector)
    return table, slopes


def quadratic(table: Array, slopes: Array, counts: Array) -> tuple[Array, Array, Array]:
    """Log-likelihood, score and Fisher information from `cells`, with the group last."""
    trials = counts.sum(1, keepdims=True)
    # An empty cell adds no curvature, so its vanishing probability must not stall the step.
    weight = trials / jnp.maximum(table, jnp.where(counts > 0, 1e-100, 0.01 / (trials + 1)))
    ratio = counts / jnp.where(counts > 0, table, 1)
    terms, weight, ratio, slopes = (
        x.reshape(-1, *x.shape[2:]) for x in (log_likelihood(table, counts), weight, ratio, slopes)
    )
    if slopes.shape[1] > _FEW:
        information = jnp.einsum("cig,cjg->ijg", weight[:, None] * slopes, slopes)
    else:
        information = contract((weight[:, None] * slopes)[:, :, None], slopes[:, None])
    return contract(terms, jnp.ones_like(terms)), contract(ratio[:, None], slopes), information


def expansion(
    problem: Problem, vector: Array, groups: Groups, seen: list, scale: Scale
) -> tuple[Array, ...]:
    """`quadratic` for a batch's counts and records together. ``seen`` has the group first."""
    parts = []
    if not all(problem.recorded):
        evaluate = jax.vmap(partial(cells, problem, scale=scale), -1, -1)
        parts.append(quadratic(*evaluate(vector, groups), groups.counts))
    if any(problem.recorded):
        one = partial(recorded_quadratic, problem, scale=scale)
        parts.append(jax.vmap(one, (-1, 0), -1)(vector, seen))
    return tuple(reduce(add, own) for own in zip(*parts, strict=True))


def recorded_quadratic(
    problem: Problem, vector: Array, seen: list[Seen], scale: Scale
) -> tuple[Array, Array, Array]:
    """One group's, with the information of each trial given the earlier ones."""

    def predict(vector: Array) -> list[Predicted]:
        found = problem.predicted(problem.layout.natural(vector, scale), seen)
        return list(map(tabled, found, seen, strict=True))

    def along(direction: Array) -> tuple:
        return jax.jvp(predict, (vector,), (direction,))

    found = jax.vmap(along, out_axes=(None, 0))(jnp.eye(len(vector), dtype=vector.dtype))
    loglik = score = information = jnp.zeros((), vector.dtype)
    for predicted, slopes, data in zip(*found, seen, strict=True):
        loglik += log_probs(predicted, data).sum()
        for slope, pull, weight in _derivatives(predicted, slopes, data):
            # Where every case has the same prediction, the cases are added up first.
            pull, weight = (
                x.sum(-1, keepdims=True) if slope.shape[-1] == 1 else x for x in (pull, weight)
            )
            slope = slope.reshape(len(vector), -1)
            score += slope @ pull.ravel()
            information += (slope * weight.reshape(1, -1)) @ slope.T
    return loglik, score, information


def _derivatives(predicted: Predicted, slopes: Predicted, seen: Seen) -> Iterator[tuple]:
    """For each part of a prediction: its slopes, and the score and information for that part."""
    if predicted.table is not None:
        least = jnp.maximum(predicted.table, jnp.where(seen.chosen, TINY, _UNSEEN))
        pull = jnp.where(predicted.table > TINY, seen.chosen / least, 0)
        yield slopes.table, pull, seen.chosen.any(0, keepdims=True) / least
    if predicted.density is not None:
        # With no formula for the information, the trials' own scores estimate it.
        yield slopes.density, 1.0 * seen.measured, 1.0 * seen.measured
    elif predicted.location is not None:
        z, weight = (
            (seen.value - predicted.location) / predicted.scale,
            seen.measured / predicted.scale,
        )
        yield slopes.location, weight * z, weight / predicted.scale
        yield slopes.scale, weight * (z**2 - 1), 2 * weight / predicted.scale


@jax.jit(static_argnames="own")
def _climb(
    problem: Problem, state: tuple[Groups, Array, Array, Array], box: tuple[Array, Array],
    steps: int, own: tuple,
) -> Optimum:  # fmt: skip
    """``state`` has the groups, and their starts, damping and whether they are done."""

    def share(common: tuple, state: tuple, _: object) -> Optimum:
        count = len(state[1])
        batches = jax.tree.map(
            lambda x: jnp.moveaxis(x.reshape(_BATCHES, count // _BATCHES, *x.shape[1:]), 1, -1),
            state,
        )
        result = jax.lax.map(partial(_climb_batch, *common), batches)
        return jax.tree.map(lambda x: jnp.moveaxis(x, -1, 1).reshape(count, *x.shape[1:-1]), result)

    return across(share, own)((problem, box, steps), state)  # type: ignore[no-any-return]


def _newton(information: Array, score: Array) -> tuple[Array, Array]:
    """The step, and the gain that it foretells."""
    if len(score) > _MANY:
        lower = jnp.linalg.cholesky(jnp.moveaxis(information, -1, 0))
        move = cho_solve((lower, True), score.T[..., None])[..., 0].T
        return move, (move * score).sum(0) / 2
    root = inverse_cholesky(information)
    half = contract(root.swapaxes(0, 1), score[:, None])
    return contract(root, half[:, None]), contract(half, half) / 2


def _climb_batch(problem: Problem, box: tuple[Array, Array], steps: int, batch: tuple) -> Optimum:
    groups, start, damping, done = batch
    low, high = (bound[:, None] for bound in box)
    identity = jnp.eye(len(start))[..., None]
    # Sequences are costly and seldom fit well, so that scoring closes in on them only linearly.
    tolerance = TOLERANCE * (1000 if problem.design.fields and problem.loss == "likelihood" else 1)
    # At a kink the slope never vanishes, and only ever shorter steps are left.
    tolerance, most = (1e-4, 30) if problem.model.is_rough else (tolerance, _MOST_DAMPING)
    see = partial(jax.vmap(problem.seen, -1), groups.records)
    # A call's spare batches must not pay for a network's traits.
    blank = partial(jax.tree.map, jnp.zeros_like, jax.eval_shape(see))
    seen = jax.lax.cond(done.all(), blank, see) if any(problem.recorded) else []

    def step(state: tuple) -> tuple:
        best, trial, expected, count = state
        loglik, score, information = expansion(problem, trial, groups, seen, "working")
        if problem.penalty is not None:
            precision, offset = problem.penalty.precision, trial - problem.penalty.centre[:, None]
            pull = precision @ offset
            loglik, score = loglik - (offset * pull).sum(0) / 2, score - pull
            information += precision[..., None]
        gain = loglik - best.loglik
        # As a reduction this is computed once; XLA would copy it into each of its consumers.
        better = (jnp.isfinite(score) & ((gain > 0) & ~best.done)[None]).all(0)
        # The damping follows how well the quadratic foretold the gain (Nielsen's rule).
        factor = jnp.clip(1 - (2 * gain / expected - 1) ** 3, 0.1, 2)
        factor = jnp.where(count == 0, 1, jnp.where(better, factor, 10))
        damping = jnp.maximum(best.damping * factor, jnp.where(factor > 1, 1e-6, _LEAST_DAMPING))
        working, loglik, score, information = (
            jnp.where(jnp.broadcast_to(better, new.shape), new, old)
            for new, old in zip((trial, loglik, score, information), best[:4], strict=True)
        )
        blocked = ((working <= low) & (score < 0)) | ((working >= high) & (score > 0))
        moving = groups.free & ~blocked
        damped = information + identity * (damping[None, None] * (information + 1))
        move, expected = _newton(
            jnp.where(moving[:, None] & moving[None], damped, identity), jnp.where(moving, score, 0)
        )
        remaining = expected * (1 + damping)
        stop = (remaining < tolerance) | (damping > most) | ~jnp.isfinite(loglik)
        new = damping, remaining, best.steps + 1, stop
        rest = (jnp.where(best.done, old, x) for x, old in zip(new, best[4:], strict=True))
        trial = jnp.clip(working + move, low, high)
        return Optimum(working, loglik, score, information, *rest), trial, expected, count + 1

    zeros = jnp.zeros_like(damping)
    flat = jnp.zeros_like(start), jnp.zeros((len(start), *start.shape))
    first = Optimum(start, zeros - jnp.inf, *flat, damping, zeros, zeros, done)
    return jax.lax.while_loop(
        lambda state: ~state[0].done.all() & (state[3] <= steps), step, (first, start, zeros, 0)
    )[0]
