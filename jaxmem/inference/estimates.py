"""Maximum-likelihood estimates for an array of counts, and what became of each fit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jaxmem.core.checks import whole_number
from jaxmem.core.gauges import Each, Gauged
from jaxmem.core.supports import Linked
from jaxmem.inference.layout import Entry
from jaxmem.inference.observed import Drawn, Observed
from jaxmem.inference.polishing import UNFINISHED, polish
from jaxmem.inference.problem import Problem
from jaxmem.inference.scoring import Groups, Optimum, call_size, maximise
from jaxmem.inference.scoring import batch_size as default_batch_size
from jaxmem.inference.search import joint_loadings, open_ends, prepare, search, search_shared
from jaxmem.inference.uncertainty import covariance, standard_errors
from jaxmem.runtime import cores, cpu_if, in_parallel, on_cpu, slices, unreported

OUTCOMES = np.array(["converged", "boundary", "unidentified", "failed"], object)
CONVERGED, BOUNDARY, UNIDENTIFIED, FAILED = range(4)

_GPU_CELLS = 2**17
_CALLS_PER_JOB = 8


class Estimates(NamedTuple):
    """Arrays with a row per group; the first three are ``[groups, values]``.

    ``sway`` is the second result of `covariance`.
    """

    values: np.ndarray
    errors: np.ndarray
    faults: np.ndarray
    loglik: np.ndarray
    outcome: np.ndarray
    sway: np.ndarray


def estimate(
    problem: Problem,
    observed: Observed,
    batch_size: int | None = None,
    advance: Callable[[int], None] = unreported,
    near: np.ndarray | None = None,
) -> Estimates:
    """Fit every group, in blocks that bound the memory unless groups share parameters.

    ``near`` has natural values that are known to be on the highest peak.
    """
    counts = observed.counts
    cases = observed.records.shape[1]
    with cpu_if(counts.size * max(cases, 1) < _GPU_CELLS and not problem.is_costly):
        batch = default_batch_size(problem, cases) if batch_size is None else batch_size
        batch = whole_number("batch_size", batch, 1, 2**16)
        # A GPU waits on the NumPy around its calls, so that is spread over more threads.
        # So is a costly likelihood, which would otherwise use one core and show no progress.
        call = call_size(batch)
        size = call * (_CALLS_PER_JOB if on_cpu() and batch > 1 and not problem.is_costly else 1)
        size = min(size, call * -(-len(counts) // (call * cores())))
        blocks = slices(len(counts), len(counts) if problem.layout.shared.any() else size)
        parts = []

        def fitted(block: slice) -> Estimates:
            return _block(
                problem, observed.take(block), batch, near if near is None else near[block]
            )

        for part in in_parallel(fitted, blocks):
            parts.append(part)
            advance(len(part.loglik))
    return Estimates(*map(np.concatenate, zip(*parts, strict=True)))


def estimate_each(
    problem: Problem, observed: Observed, drawn: Drawn, batch_size: int | None = None,
    advance: Callable[[int], None] = unreported,
) -> Estimates:  # fmt: skip
    """Fit ``drawn[replicates, groups, ...]``. The results have those two leading axes."""
    counts = drawn.counts
    if problem.layout.shared.any():
        fits = [estimate(problem, own, batch_size, advance) for own in drawn.each(observed)]
        return Estimates(*map(np.stack, zip(*fits, strict=True)))
    size = counts.shape[0] * counts.shape[1]
    repeated = (np.broadcast_to(x, (len(counts), *x.shape)) for x in observed[1:4])
    flat = Observed(*(x.reshape(size, *x.shape[2:]) for x in (counts, *repeated, drawn.records)))
    found = estimate(problem, flat, batch_size, advance)
    return Estimates(*(x.reshape(*counts.shape[:2], *x.shape[1:]) for x in found))


def _block(problem: Problem, observed: Observed, batch: int, near: np.ndarray | None) -> Estimates:
    layout, counts = problem.layout, observed.counts
    loadings = joint_loadings(problem, observed.between)
    groups, start = prepare(problem, observed)
    if layout.shared.any():
        best = search_shared(problem, groups, start, batch, loadings)
    elif near is not None and np.isfinite(near).all():
        best = maximise(
            problem, groups, layout.coordinates(near, "working").clip(*problem.box()), batch
        )
        polish(problem, groups, best, batch)
    else:
        best = search(problem, groups, start, batch)
    values, errors, vague, sway = _values(problem, groups, best, loadings)
    if open_ends(problem, groups, best, vague, batch):
        values, errors, vague, sway = _values(problem, groups, best, loadings)
    low, high = problem.box()
    bounded = (best.working <= low) | (best.working >= high)
    edges = [_edges(entry, value, bounded) for entry, value in layout.split(values)]
    informed = layout.per_value(problem.informed(counts) | [e.shared for e in layout.entries])
    on_edge = np.concatenate(edges, axis=1) & informed
    # A subject may lack a level of a parameter, but not every level.
    owners = layout.per_value([entry.name for entry in layout.entries])
    unknown = (vague & informed & np.isfinite(values)) | ~(informed @ (owners[:, None] == owners))
    stopped = (best.remaining < UNFINISHED) | (best.done & problem.model.is_rough)
    finished = np.isfinite(best.loglik) & stopped & counts.any((1, 2))
    outcome = np.select(
        [~finished, unknown.any(1), on_edge.any(1)], [FAILED, UNIDENTIFIED, BOUNDARY], CONVERGED
    )
    values = np.where(informed & finished[:, None], values, np.nan)
    errors = np.where(np.isfinite(values), np.where(unknown, np.inf, errors), np.nan)
    faults = (unknown | on_edge) & finished[:, None]
    loglik = np.where(finished, best.loglik, np.nan)
    if problem.penalty is not None:
        offset = best.working - problem.penalty.centre
        loglik += (offset @ problem.penalty.precision * offset).sum(1) / 2
    return Estimates(values, errors, faults, loglik, outcome, sway)


def _edges(entry: Entry, value: np.ndarray, bounded: np.ndarray) -> np.ndarray:
    """Which of an entry's values lie on a boundary."""
    own = bounded[:, entry.coordinates]
    if isinstance(entry.support, Linked | Gauged):
        return np.broadcast_to(own.any(1, keepdims=True), value.shape)
    return (
        own if isinstance(entry.support, Each) or not entry.shape else entry.support.at_edge(value)
    )


def _values(
    problem: Problem, groups: Groups, best: Optimum, loadings: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Natural values, their standard errors, which of those are uselessly large, and the sway."""
    layout = problem.layout
    values = layout.natural(best.working, "working")
    spread, sway = covariance(problem, groups, best, loadings)
    errors = standard_errors(layout, best.working, spread)
    vague = [
        entry.support.is_vague(*(part / entry.unit * layout.width(entry)))
        for entry, part in layout.split(np.stack([values, errors]))
    ]
    values = np.where(groups.infinite == 0, values, np.copysign(np.inf, groups.infinite))
    return values, errors, np.concatenate(vague, axis=1), sway
