"""The search for each group's maximum: starts, restarts, and parameters shared between groups."""

from typing import Any

import numpy as np
from scipy.special import chdtri

from jaxmem.core import StimulusModel
from jaxmem.core.connectionist import Connectionist
from jaxmem.core.gauges import Configuration
from jaxmem.core.supports import Criteria, Linked, Scale
from jaxmem.inference.layout import Entry
from jaxmem.inference.observed import Observed
from jaxmem.inference.polishing import polish
from jaxmem.inference.problem import Problem
from jaxmem.inference.scoring import Groups, Optimum, maximise
from jaxmem.inference.statistics import saturated
from jaxmem.runtime import slices

_RESTARTS, _DEAR_RESTARTS = (6, 40), (6, 12)
_CLIMBS = 2**13
_SAME_PEAK = 0.005
_SLOW_STEPS = 25
_SHARED_STEPS = 200
_SHARED_TOLERANCE = 1e-7


def prepare(problem: Problem, observed: Observed) -> tuple[Groups, np.ndarray]:
    """Each group's starting point, with what its data decide outright already held."""
    layout, counts = problem.layout, observed.counts
    start = layout.coordinates(problem.guess(counts), "working")
    free = layout.per_coordinate(problem.informed(counts)) | layout.shared
    finite = np.zeros((len(counts), len(layout.names)))
    groups = Groups(counts, observed.covariates, free, finite, observed.records)
    for entry in layout.entries:
        # Giving an unused rating's probability to a neighbour can only raise the likelihood.
        _close(problem, entry, _unused(entry, problem.merged(counts)), groups, start)
    return groups, start


def open_ends(
    problem: Problem, groups: Groups, best: Optimum, vague: np.ndarray, batch: int
) -> bool:
    """Put at infinity each outer criterion that was heading there; say whether any was.

    That is the optimum when another process, such as recollection, explains an extreme rating.
    ``vague[groups, values]`` marks the candidates. ``groups`` and ``best`` change in place.
    """
    changed = False
    for entry, candidates in problem.layout.split(vague & (groups.infinite == 0)):
        (index,) = np.nonzero(candidates.any(1))
        if not isinstance(entry.support, Criteria) or entry.shared or not len(index):
            continue
        unused, each = _unused(entry, problem.merged(groups.counts[index])), np.arange(len(index))
        for order in (slice(None), slice(None, None, -1)):
            trial, start = Groups(*(x[index] for x in groups)), best.working[index]
            closed = unused.copy()
            closed[:, order][each, closed[:, order].argmin(1)] = True
            _close(problem, entry, closed, trial, start)
            own = trial._replace(free=trial.free & ~problem.layout.shared)
            tried = maximise(problem, own, start, batch)
            kept = tried.loglik > best.loglik[index] - 1e-6
            for whole, new in zip((*groups[2:4], *best), (*trial[2:4], *tried), strict=True):
                whole[index[kept]] = new[kept]
            unused[kept], changed = closed[kept], changed or bool(kept.any())
    return changed


def search(problem: Problem, groups: Groups, start: np.ndarray, batch: int) -> Optimum:
    """Climb from the start, from a few more if in doubt, and from many if those disagree."""
    best = maximise(problem, groups, start, batch)
    suspect = _doubtful(problem, groups, best)
    # A climb over sequences costs a hundred times one over a table.
    is_dear = any(task.case_column for task in problem.design.tasks)
    is_dear |= problem.is_costly and isinstance(problem.model, StimulusModel | Connectionist)
    spaces = _spaces(problem)
    for restarts in _DEAR_RESTARTS if is_dear else _RESTARTS:
        (suspects,) = np.nonzero(suspect)
        for part in slices(len(suspects), _CLIMBS // restarts):
            index = suspects[part]
            again = Groups(*(np.repeat(x[index], restarts, axis=0) for x in groups))
            tried = maximise(problem, again, _restarts(problem, start[index], again.free), batch)
            logliks = tried.loglik.reshape(-1, restarts)
            apart = ~np.isclose(logliks, best.loglik[index, None], 0, _SAME_PEAK)
            winners = logliks.argmax(1) + restarts * np.arange(len(index))
            better = tried.loglik[winners] > best.loglik[index] + 1e-6
            higher = logliks > best.loglik[index, None]
            suspect[index] = (apart & higher if is_dear else apart).any(1)
            if isinstance(problem.model, StimulusModel) and not is_dear:
                # Here some starts always end on a lesser peak, or in a corner.
                suspect[index] = (apart & higher).any(1) | (apart.mean(1) > 0.5)
            for whole, new in zip(best, tried, strict=True):
                whole[index[better]] = new[winners[better]]
    if spaces:
        _realign(problem, groups, best, batch)
    polish(problem, groups, best, batch)
    return best


def search_shared(
    problem: Problem, groups: Groups, start: np.ndarray, batch: int, loadings: np.ndarray,
    held: np.ndarray | None = None,
) -> Optimum:  # fmt: skip
    """Score the shared effects on the likelihood profiled over each group's own coordinates.

    ``loadings`` is from `joint_loadings`. ``held`` has the value of each effect to hold, else NaN.
    """
    shared, (low, high) = problem.layout.shared, problem.box()
    own = groups._replace(free=groups.free & ~shared)
    home, present = np.abs(loadings).sum(0).argmax(0), groups.counts.any((1, 2))
    typical = np.median(start[present], axis=0)
    flat = loadings[:, shared].reshape(-1, len(home))
    regressed = np.linalg.lstsq(flat, np.tile(typical[shared], len(loadings)))[0]
    is_term = problem.layout.per_coordinate([entry.is_term for entry in problem.layout.entries])
    value, free = np.where(is_term[home], regressed, typical[home]), groups.free[0, home]
    if held is not None:
        value, free = np.where(np.isnan(held), value, held), free & np.isnan(held)
    centre, precision = joint_prior(problem)

    def climbed(value: np.ndarray) -> tuple[Optimum, float]:
        found = search(problem, own, np.where(shared, loadings @ value, start), batch)
        return found, (value - centre) @ precision @ (value - centre) / 2

    (best, penalty), damping, remaining = climbed(value), 1e-3, np.inf
    for _ in range(_SHARED_STEPS):
        # A group that no values can explain has failed, and must not hold back the rest.
        usable = np.isfinite(best.loglik)
        interior = own.free & (best.working > low) & (best.working < high)
        follow = followers(best.information, inverse(best.information, interior), loadings)[usable]
        score = np.einsum("gps,gp->s", follow, best.score[usable]) - precision @ (value - centre)
        information = (follow.mT @ best.information[usable] @ follow).sum(0) + precision
        blocked = ((value <= low[home]) & (score < 0)) | ((value >= high[home]) & (score > 0))
        damped = information + damping * np.diag(np.diag(information) + 1)
        step = inverse(damped[None], (free & ~blocked)[None])[0] @ score
        remaining = step @ score / 2 * (1 + damping)
        if remaining < _SHARED_TOLERANCE or damping > 1e6:
            break
        moved = np.clip(value + step, low[home], high[home])
        trial, cost = climbed(moved)
        if trial.loglik[usable].sum() - cost > best.loglik[usable].sum() - penalty:
            best, value, penalty, damping = trial, moved, cost, damping / 10
        else:
            damping = max(10 * damping, 1e-3)
    if damping > 1e6 and isinstance(problem.model, StimulusModel):
        # No step gains, however short, so this is a kink: two points meet, say.
        remaining = 0
    return best._replace(remaining=np.maximum(best.remaining, remaining))


def joint_loadings(problem: Problem, between: np.ndarray) -> np.ndarray:
    """``[groups, coordinates, effects]`` for the effects that are estimated from all groups."""
    layout = problem.layout
    for regression in layout.regressions:
        effects = layout.effects(regression.name)[:, 0]
        mixed = layout.joint[effects] & layout.loadings[~layout.shared][:, effects].any(0)
        if mixed.any():
            raise ValueError(
                f"{regression.terms.effects[mixed.argmax()]!r} in the formula for "
                f"{regression.name} is partly shared and partly each subject's own, which fit "
                "cannot separate; write the formula with its intercept and main effects"
            )
    every: Any = between[:, None]
    return (every * layout.loadings).compress(layout.joint, -1)


def joint_prior(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """The centre and precision of the prior on those effects, which is usually flat."""
    count = problem.layout.joint.sum()
    flat = np.zeros(count), np.zeros((count, count))
    return flat if problem.penalty is None else problem.penalty[2:]


def inverse(information: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The inverse over the free coordinates, 0 elsewhere, and huge along any flat direction."""
    identity, both = np.eye(free.shape[1]), free[:, :, None] & free[:, None]
    scale = 1 / np.sqrt(np.maximum(np.einsum("gii->gi", information), 1e-12))
    scale = scale[:, :, None] * scale[:, None] * both
    return np.linalg.inv(information * scale + identity * np.where(both, 1e-12, 1)) * scale


def followers(information: np.ndarray, own_inverse: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """``[groups, coordinates, effects]``: how each optimum moves with the shared effects."""
    return np.asarray(loadings - own_inverse @ information @ loadings)


def _spaces(problem: Problem) -> list[Entry]:
    own = (entry for entry in problem.layout.entries if not entry.shared)
    return [entry for entry in own if isinstance(entry.support, Configuration)]


def _realign(problem: Problem, groups: Groups, best: Optimum, batch: int) -> None:
    """A climb can end in a mirror image of the reference. This turns it back, and climbs on."""
    start = best.working.copy()
    for entry in _spaces(problem):
        own = entry.support.from_working(start[:, entry.coordinates])
        start[:, entry.coordinates] = entry.support.to_working(own)
    (index,) = np.nonzero(np.abs(start - best.working).max(1) > 1e-6)
    if len(index):
        tried = maximise(problem, Groups(*(x[index] for x in groups)), start[index], batch)
        kept = tried.loglik > best.loglik[index] - 1e-4
        for whole, new in zip(best, tried, strict=True):
            whole[index[kept]] = new[kept]


def _doubtful(problem: Problem, groups: Groups, best: Optimum) -> np.ndarray:
    low, high = problem.box()
    flat = np.einsum("gii->gi", best.information) < 0.01
    stuck = (groups.free & ((best.working <= low) | (best.working >= high) | flat)).any(1)
    cells = groups.counts.any(-1).sum(1) * (groups.counts.shape[2] - 1)
    freedom = np.maximum(cells - groups.free.sum(1), 0)
    limit = np.r_[0.01, chdtri(np.arange(1, freedom.max() + 1), 0.01)][freedom]
    misfit = (2 * (saturated(groups.counts) - best.loglik) > limit) & (not any(problem.recorded))
    slow, always = (
        best.steps > _SLOW_STEPS,
        problem.model.multimodal or bool(_spaces(problem)) or problem.loss != "likelihood",
    )
    return (stuck | misfit | slow | always) & groups.free.any(1)


def _restarts(problem: Problem, start: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Starts spread over and beyond the plausible ranges, the same for every group."""
    (low, high), restarts = problem.box(), len(free) // len(start)
    moved, rng = np.repeat(start[:, None], restarts, axis=1), np.random.default_rng(0)
    reach = np.log(restarts) / 3
    for entry in problem.layout.entries:
        plausible = problem.design.spec(problem.model, entry.name).plausible
        if isinstance(entry.support, Criteria):
            gaps = moved[..., entry.start + 1 : entry.stop]
            gaps *= np.exp(rng.normal(0, reach / 2, gaps.shape[1:]))
        elif entry.is_term or (isinstance(entry.support, Linked) and entry.support.vector):
            own = moved[..., entry.coordinates]
            own += rng.normal(0, reach / 2 / problem.layout.width(entry), own.shape[1:])
        elif isinstance(entry.support, Configuration):
            own = moved[..., entry.coordinates]
            own[:] = entry.support.scattered(own, rng, reach)
        elif entry.support.vector:
            own, support = moved[..., entry.coordinates], entry.support
            links = support.to_link(support.from_working(own.clip(*_inside(entry))))
            links = links + rng.normal(0, reach, own.shape[1:])
            own[:] = support.to_working(support.from_link(links))
        elif not plausible and isinstance(entry.support, Scale | Linked):
            moved[..., entry.start] += rng.normal(0, reach, restarts)
        elif plausible and not entry.support.vector:
            first, last = entry.support.to_link(np.array(plausible) / entry.unit)
            shares = rng.permutation(np.linspace(-reach, 1 + reach, restarts))
            values = entry.support.from_link(first + (last - first) * shares)
            moved[..., entry.start] = entry.support.to_working(values)
    moved = np.clip(moved.reshape(free.shape), low, high)
    return np.where(free, moved, np.repeat(start, restarts, axis=0))


def _inside(entry: Entry) -> tuple[np.ndarray, np.ndarray]:
    low, high = entry.support.box(entry.length)
    return low + 1e-6, high - 1e-6


def _unused(entry: Entry, counts: np.ndarray) -> np.ndarray:
    given = counts[:, entry.rows, : entry.length + 1].sum(1)
    return np.broadcast_to(given.sum(0), given.shape) == 0 if entry.shared else given == 0


def _close(
    problem: Problem, entry: Entry, unused: np.ndarray, groups: Groups, start: np.ndarray
) -> None:
    """Hold criteria, in place, where they give no width to these ratings."""
    if not isinstance(entry.support, Criteria):
        return
    held, signs = entry.support.closing(unused)
    own = start[:, entry.coordinates]
    # The first coordinate stands for the lowest finite criterion.
    own[:, 0] += (own[:, 1:] * (signs[:, :-1] < 0)).sum(1)
    own[held] = 0
    groups.free[:, entry.coordinates] &= ~held
    dict(problem.layout.split(groups.infinite))[entry][:] = signs
