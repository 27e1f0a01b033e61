"""Simulating data like those observed: the same groups, and as many trials of each kind."""

import jax
import numpy as np

from jaxmem.core import Model
from jaxmem.inference.hierarchy import Point
from jaxmem.inference.observed import Drawn, Observed
from jaxmem.inference.priors import Priors
from jaxmem.inference.problem import Problem
from jaxmem.inference.uncertainty import probabilities
from jaxmem.runtime import slices
from jaxmem.simulation.subjects import run
from jaxmem.tasks.design import Design
from jaxmem.tasks.records import ranks

_AT_ONCE = 2**22


def prior_points(
    problem: Problem, observed: Observed, priors: Priors, draws: int, rng: np.random.Generator
) -> Point:
    """``[draws, ...]``. The first draws do not depend on how many there are."""
    layout, groups, streams = problem.layout, len(observed.counts), iter(rng.spawn(5))
    loc = priors.centre + next(streams).standard_normal((draws, len(priors.centre))) @ priors.root.T
    parts = []
    for prior, members in ((priors.subjects, groups), (priors.items, observed.items.max() + 1)):
        scale, slants = prior.draw(next(streams), draws)
        z = next(streams).standard_normal((draws, members, scale.shape[1]))
        parts += [scale, slants, z @ (scale[..., None] * prior.factor(slants)).mT]
    links = (loc[:, None] * observed.between) @ layout.loadings.T
    links[..., ~layout.shared] += parts[2]
    return Point._make([loc, *parts[:2], links, *parts[3:], np.zeros((draws, groups))])


def at_points(
    problem: Problem, observed: Observed, point: Point, rng: np.random.Generator
) -> Drawn:
    """Data at link-scale values ``[draws, ...]``."""
    natural = problem.layout.natural(point.links.clip(*problem.layout.limits), "link")
    if problem.design.is_plain:
        return Drawn.of(replicated(problem, observed, natural, rng, point.item_effects))
    people = problem.layout.build(problem.model, natural.reshape(-1, natural.shape[-1]), idle=True)
    return like_records(problem.design, people, observed, len(natural), int(rng.integers(2**63)))


def like_records(
    design: Design, people: Model, observed: Observed, draws: int, seed: int,
    batch_size: int | None = None, progress: bool = False, first: int = 0,
) -> Drawn:  # fmt: skip
    """For a design that is not plain. ``people`` holds each draw's groups in turn."""
    trials, total = observed.counts.sum(-1).astype(int), draws * len(observed.counts)
    sizes = np.bincount(design.trials()[0])
    runs = int(np.ceil(trials.max(0) / sizes).max())
    runs = max(runs, -(-observed.records.shape[1] // int(sizes.min())))
    repeated = jax.tree.map(lambda x: np.repeat(x, runs, 0), people.broadcast(total))
    drawn = run(design, repeated, total * runs, seed, False, batch_size, progress, first * runs)
    # A row with fewer trials than the others has gaps between its runs, which this closes.
    case = np.arange(max(trials.max(), observed.records.shape[1]))[:, None]
    which = np.minimum(case // sizes, runs - 1)
    drawn = drawn.reshape(total, runs, *drawn.shape[1:])[
        :, which, case % sizes, np.arange(len(sizes))
    ]
    present = case < trials[:, None]
    recorded = np.concatenate([[task.fields > 0] * len(task.rows()) for task in design.tasks])
    if cases := observed.records.shape[1]:
        present[:, :, recorded] = False
        present[:, :cases] |= (observed.records[..., 0] > 0) & recorded
    drawn = drawn.reshape(draws, -1, *drawn.shape[1:])
    drawn[..., 0] *= present
    counts = design.tallied(drawn).astype(float)
    drawn[..., 0] *= recorded
    return Drawn(counts, drawn[:, :, :cases]) if cases else Drawn.of(counts)


def replicated(
    problem: Problem, observed: Observed, natural: np.ndarray, rng: np.random.Generator,
    item_effects: np.ndarray | None = None,
) -> np.ndarray:  # fmt: skip
    """Counts ``[draws, groups, slots, responses]`` at ``natural[draws, groups, values]``."""
    trials, shape = observed.counts.sum(-1).astype(np.int64), observed.counts.shape
    counts = np.empty(
        (len(natural), *shape), np.promote_types(np.int16, np.min_scalar_type(-trials.max() - 1))
    )
    for part in slices(len(natural), max(1, _AT_ONCE // observed.counts.size)):
        flat = natural[part].reshape(-1, natural.shape[-1])
        groups = np.arange(len(flat)) % len(trials)
        if has_independent_trials(problem):
            given = observed.take(groups)
            if item_effects is not None and (size := item_effects.shape[-1]):
                shifts = item_effects[part][:, observed.items]
                given.covariates[..., -size:] = shifts.reshape(len(flat), -1, size)
            drawn = multinomial(trials[groups], probabilities(problem, flat, given), rng)
        else:
            people = problem.layout.build(problem.model, flat, idle=True)
            drawn = simulated(problem.design, people, trials[groups], rng)
        counts[part] = drawn.reshape(-1, *shape)
    return counts


def has_independent_trials(problem: Problem) -> bool:
    """Whether drawing each trial from its probabilities is the faithful process."""
    return problem.label == "exact" and not problem.dependences()


def multinomial(trials: np.ndarray, table: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    table = np.maximum(table, 0)
    return rng.multinomial(trials, table / table.sum(-1, keepdims=True))


def simulated(
    design: Design, people: Model, trials: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Run the task until each subject has ``trials[subjects, rows]``, and count those."""
    rows, responses = design.trials()[0], design.lead.responses
    sizes, rank = np.bincount(rows), ranks(rows)
    runs = np.ceil(trials / sizes).max(1).astype(int)
    subject = np.repeat(np.arange(len(trials)), runs)
    earlier = np.arange(len(subject)) - np.repeat(runs.cumsum() - runs, runs)
    people, counts = people.broadcast(len(trials)), np.zeros((*trials.shape, responses), np.int64)
    for part in slices(len(subject), max(1, _AT_ONCE // len(rows))):
        own = subject[part]
        chosen = jax.tree.map(lambda x, own=own: x[own], people)
        drawn = run(design, chosen, len(own), int(rng.integers(2**63)), counts=False)
        kept = rank < (trials[own] - earlier[part, None] * sizes)[:, rows]
        # A network that diverged gave no response.
        kept &= drawn > 0
        cell = ((own[:, None] - own[0]) * len(sizes) + rows) * responses + drawn - 1
        window = counts[own[0] : own[-1] + 1]
        window += np.bincount(cell[kept], minlength=window.size).reshape(window.shape)
    return counts
