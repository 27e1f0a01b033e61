"""The true values of a recovery study: from plausible ranges, a group, or the prior."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from jaxmem.core import Model
from jaxmem.core.gauges import Gauged
from jaxmem.core.naming import named_values
from jaxmem.core.parameter import columns_of
from jaxmem.inference.layout import Entry, Layout
from jaxmem.inference.observed import Observed
from jaxmem.inference.priors import Priors
from jaxmem.inference.problem import Problem, values_of
from jaxmem.inference.replication import prior_points
from jaxmem.recovery.labels import effect_names, group_level
from jaxmem.simulation import Population


class Truths(NamedTuple):
    """``people`` holds every subject in order; ``group`` has a value for each replicate, by name.

    ``natural`` has the same subjects as the problem lays them out, ``[subjects, values]``.
    """

    people: Model
    natural: np.ndarray
    group: dict[str, np.ndarray]
    item_effects: np.ndarray | None = None

    def after(self, start: int, replicates: int) -> Truths:
        """Without the first ``start`` of its replicates."""
        first = start * (len(self.natural) // replicates)
        return Truths(
            *jax.tree.map(lambda x: x[first:], (self.people, self.natural)),
            *jax.tree.map(lambda x: x[start:], (self.group, self.item_effects)),
        )


def from_ranges(problem: Problem, replicates: int, subjects: int, seed: int) -> Truths:
    """Uniform over each plausible range. A parameter with none varies around the model's value."""
    layout, total = problem.layout, replicates * subjects
    specs = {name: problem.design.spec(problem.model, name) for name in layout.free}
    sds = {name: spec.prior.spread / 2 for name, spec in specs.items() if not spec.plausible}
    drawn = Population(sd=sds).draw(problem.model, problem.design, total, seed)
    natural = layout.gather(values_of(drawn), total)
    shares = dict(layout.split(generator(seed, 0).random(natural.shape)))
    for entry, values in layout.split(natural):
        if limits := specs[entry.name].plausible:
            values[:] = np.interp(shares[entry], (0, 1), limits)
        if entry.shared:
            values[:] = np.repeat(values[::subjects], subjects, axis=0)
    return Truths(layout.build(problem.model, natural, idle=True).broadcast(total), natural, {})


def from_population(
    problem: Problem, observed: Observed, population: Population, covariates: pd.DataFrame,
    replicates: int, seed: int,
) -> Truths:  # fmt: skip
    """Subjects from one population. Unless it gives SDs, those estimated per subject differ."""
    layout, sds, subjects = problem.layout, population.sd, len(covariates)
    if sds is None:
        own = (entry.name for entry in layout.entries if not entry.shared)
        sds = {name: problem.model.spec(name).prior.spread / 2 for name in own}
    design, total = problem.design, replicates * subjects
    centre = design.bind(population.centre(problem.model))
    drawn = replace(population, sd=sds).draw(problem.model, design, total, seed)
    people = _assigned(drawn, covariates)
    group: dict[str, Any] = {
        f"{label}_median": value for label, value in named_values(centre).items()
    }
    for name in centre.specs():
        scale = np.hypot(sds.get(name, 0), population.effect_sd.get(name, 0))
        alone = centre.with_values(dict.fromkeys(centre.specs()) | {name: getattr(centre, name)})
        group |= {f"{label}_scale": scale for label in named_values(alone)}
    typical = _assigned(centre.broadcast(subjects), covariates)
    natural = layout.gather(values_of(people), total)
    for regression in layout.regressions:
        name, effects = regression.name, layout.effects(regression.name)
        if not set(getattr(getattr(people, name), "columns", ())) <= set(
            columns_of(regression.column)
        ):
            # The truth varies by a column that the formula leaves out, so no weight is true.
            natural[:, layout.per_value([entry.name == name for entry in layout.entries])] = np.nan
            continue
        terms = np.array(regression.terms.loadings) * observed.between[:, None, effects[:, 0]]
        weights = regression.weights(getattr(typical, name), subjects)
        flat = terms.reshape(-1, len(effects)), weights.reshape(-1, effects.shape[1])
        found = np.linalg.lstsq(*flat)[0]
        group |= zip(effect_names(layout, name), found.ravel().round(12), strict=True)
    group = {label: np.full(replicates, value) for label, value in group.items()}
    return Truths(people, natural, group)


def from_group(problem: Problem, people: Model, total: int, seed: int) -> Truths:
    """Fitted subjects, drawn with replacement."""
    chosen = (generator(seed, 0).random(total) * people.batch_shape()[0]).astype(int)
    people = jax.tree.map(
        lambda x: x[chosen], problem.design.bind(people).broadcast(people.batch_shape()[0])
    )
    return Truths(people, problem.layout.gather(values_of(people), total), {})


def from_prior(
    problem: Problem, observed: Observed, priors: Priors, replicates: int, seed: int
) -> Truths:
    """A group from the prior for each replicate, and then its subjects."""
    layout = problem.layout
    point = prior_points(problem, observed, priors, replicates, generator(seed, 1))
    natural = layout.natural(point.links.reshape(-1, layout.size), "link")
    people = layout.build(problem.model, natural, idle=True).broadcast(len(natural))
    return Truths(people, natural, group_level(layout, priors, point), point.item_effects)


def gauged(truths: Truths, fitted: Layout) -> Truths:
    """The truths as the fitted problem would report them: coordinates aligned, and so on."""
    changed = {}
    for entry in (entry for entry in fitted.entries if isinstance(entry.support, Gauged)):

        def moved(value: np.ndarray, own: Entry = entry) -> np.ndarray:
            if value.shape[1:] != own.shape:
                return value * np.nan
            link = own.support.to_link(value.reshape(len(value), -1) / own.unit)
            return np.reshape(own.unit * own.support.from_link(link), value.shape)

        if entry.name in truths.people.specs():
            changed[entry.name] = jax.tree.map(moved, getattr(truths.people, entry.name))
    return truths._replace(people=truths.people.with_values(changed))


def generator(seed: int, stream: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[stream]))


def _assigned(people: Model, covariates: pd.DataFrame) -> Model:
    """Each subject with only its own level of the between-subject columns."""
    chosen = {}
    for name, levels in people.varied().items():
        if covariates.columns.isin(levels.columns).any():
            alone = people.with_values(dict.fromkeys(people.varied()) | {name: levels})
            each = [getattr(alone.at(row), name) for row in covariates.to_dict("records")]
            chosen[name] = jax.tree.map(_in_turn, *each)
    return people.with_values(chosen)


def _in_turn(*values: np.ndarray) -> np.ndarray:
    """The first subject's value from the first array, and so on through every replicate."""
    own = np.stack([value[index :: len(values)] for index, value in enumerate(values)], axis=1)
    return own.reshape(values[0].shape)
