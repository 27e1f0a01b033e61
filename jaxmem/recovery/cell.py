"""One generating model at one design: simulating from known values, and estimating them again."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
import pandas as pd

from jaxmem.core import Model, StimulusModel
from jaxmem.core.checks import listed
from jaxmem.core.parameter import as_value, show
from jaxmem.inference.fitting import refuse_items
from jaxmem.inference.observed import Drawn, Observed
from jaxmem.inference.penalty import penalised
from jaxmem.inference.priors import Priors
from jaxmem.inference.problem import Problem
from jaxmem.inference.replication import like_records, replicated
from jaxmem.inference.roles import Roles
from jaxmem.io.tally import names
from jaxmem.recovery import truths as draw
from jaxmem.recovery.methods import by_fitting, by_sampling
from jaxmem.recovery.plan import Case, Chunk, Plan
from jaxmem.recovery.skeleton import posed_for
from jaxmem.recovery.table import matched, recovery_table
from jaxmem.recovery.truths import Truths
from jaxmem.runtime import on_cpu
from jaxmem.simulation import Population
from jaxmem.simulation.subjects import design_for, run

# The most in a chunk: of numbers in its arrays, and of subjects whose fits are slow.
_NUMBERS, _GPU_NUMBERS, _SLOW_SUBJECTS, _POSTERIORS = 2**20, 2**24, 512, 4


class Candidate(NamedTuple):
    """A model to fit. ``fitted`` is its problem with any priors, as the search takes it."""

    problem: Problem
    observed: Observed
    fitted: Problem


class Cell:
    """A `Case`, checked and with its likelihoods ready."""

    def __init__(self, plan: Plan, case: Case, progress: bool) -> None:
        self.plan, self.case = plan, case
        self.people = pd.DataFrame(index=range(case.subjects))
        self.people = self.people if plan.covariates is None else plan.covariates
        is_group, population = isinstance(case.truth, Model), case.truth
        model = jax.tree.map(lambda x: x[0], case.truth) if is_group else case.model
        population = population if isinstance(population, Population) else None
        design, centre = design_for(model, case.task, population, between=list(self.people))
        design = design.crossed({name: list(x) for name, x in (plan.conditions or {}).items()})
        centre.validate()
        vary = plan.vary
        if vary is None and plan.candidates is None:
            effects = centre.varied().items()
            vary = {name: own.columns for name, own in effects if name not in names(plan.fixed)}
        posed = partial(posed_for, design, self.people, plan.seed, progress)
        self.candidates, own = dict[str, Candidate](), None
        for name, fitted in (plan.candidates or {case.name: case.model}).items():
            roles = self._roles(fitted, vary, [*design.columns, *self.people])
            if is_self := plan.candidates is None or (plan.fits_itself and name == case.name):
                _refuse_conflicts(case.model, roles)
            problem, observed = posed(roles)
            if is_self:
                _refuse_other_truths(case, roles, problem)
            searched = problem
            # Replicates of one group share nothing, so they can all go in one batch.
            is_alone = len(observed.counts) == 1 or plan.is_pooled
            if plan.method == "fit" and is_alone and not roles.formulas and not plan.priors:
                searched = posed(replace(roles, shared=frozenset()))[0]
            searched = penalised(searched, plan.priors) if plan.method == "fit" else searched
            self.candidates[name] = Candidate(problem, observed, searched)
            own = (problem, observed) if is_self else own
        self.is_fitted = own is not None
        if own is None:
            roles = Roles.of(case.model, None, None, None, None, ())
            is_drawn = isinstance(case.truth, Population | Model)
            own = posed(roles.pooled() if plan.is_pooled and not is_drawn else roles)
        self.source, self.given = own
        self.lead = next(iter(self.candidates.values()))
        if (
            isinstance(case.truth, str)
            and case.truth == "ranges"
            and self.source.layout.regressions
        ):
            raise ValueError("a formula's effects have no plausible range; use truth='prior'")

    @property
    def notes(self) -> list[str]:
        each = [(self.case.name, self.source), *((n, x.fitted) for n, x in self.candidates.items())]
        is_one = self.plan.candidates is None
        notes = [
            note if is_one else f"in {name}, {note}" for name, own in each for note in own.notes
        ]
        if isinstance(self.case.truth, Population) and self.case.truth.sd is None:
            own = dict.fromkeys(x.name for x in self.source.layout.entries if not x.shared)
            notes.append(
                f"the population gives no sd, so subjects differ in {listed(own) or 'nothing'}"
            )
        if isinstance(self.case.truth, Model):
            notes.append(
                f"the truths are the {self.case.truth.batch_shape()[0]} fitted groups that were "
                "identified and had every value"
            )
        return notes

    @property
    def labels(self) -> dict[str, Any]:
        """The columns that tell its rows from those of other cells."""
        trials = {"trials_per_subject": int(self.lead.observed.counts.sum((1, 2)).max())}
        return self.case.labels | (trials if self.plan.is_swept else {})

    @property
    def rows(self) -> int:
        """About how many one replicate has."""
        return self.case.subjects * sum(
            len(x.problem.layout.names) for x in self.candidates.values()
        )

    def chunk(self) -> int:
        """The replicates that fit in a little memory, and take a second or a minute."""
        if self.plan.method != "fit":
            return _POSTERIORS
        numbers = self.rows + sum(x.size for x in self.lead.observed)
        is_slow = any(
            own.is_costly or own.layout.shared.any() or own.layout.regressions
            or isinstance(own.model, StimulusModel) or not own.is_table
            for *_, own in self.candidates.values()
        )  # fmt: skip
        most = (_NUMBERS if on_cpu() else _GPU_NUMBERS) // numbers
        return max(1, min(most, _SLOW_SUBJECTS // self.case.subjects) if is_slow else most)

    def table(self, chunk: Chunk, advance: Callable[[int], None]) -> pd.DataFrame:
        """``advance`` counts subjects."""
        plan, tables = self.plan, []
        whole = self._truths(chunk.stop, chunk.seed)
        truths, drawn = whole.after(chunk.start, chunk.stop), self._simulated(whole, chunk)
        for name, (problem, observed, fitted) in self.candidates.items():
            true = partial(
                matched, draw.gauged(truths, problem.layout), self.source.layout, chunk.size,
                _rescaled(self.source, problem),
            )  # fmt: skip
            data = drawn.pooled() if plan.is_pooled else drawn
            observed = observed.take(slice(1)) if plan.is_pooled else observed
            scores: dict[str, np.ndarray] = {}

            def count(groups: int) -> None:
                advance(groups * (self.case.subjects if plan.is_pooled else 1))

            if plan.method == "fit":
                found, scores = by_fitting(
                    fitted, observed, data, true, plan.interval, plan.batch_size, count,
                    is_compared=len(self.candidates) > 1,
                )  # fmt: skip
            else:
                chosen = Priors.of(problem, plan.priors, plan.correlated)
                found = by_sampling(
                    problem,
                    observed,
                    data,
                    true,
                    plan.interval,
                    chosen,
                    plan.schedule,
                    chunk,
                    count,
                )
            table = recovery_table(found, fitted, observed)
            index = table["replicate"].to_numpy() - 1
            both = {} if plan.candidates is None else {"model": self.case.name, "fit_model": name}
            table = table.assign(replicate=index + chunk.first + 1, **both)
            tables.append(table.assign(**{score: x[index] for score, x in scores.items()}))
        table = pd.concat(tables, ignore_index=True)
        if clash := [name for name in self.labels if name in table]:
            raise ValueError(f"{clash[0]!r} is also the name of a result, so it cannot be swept")
        return table.assign(**self.labels)

    def _roles(self, model: Model, vary: Any, columns: list[str]) -> Roles:
        plan, by = self.plan, () if self.plan.is_pooled else ("subject",)
        roles = Roles.of(model, plan.fixed, plan.free, plan.shared, vary, columns, by)
        if plan.method == "fit":
            refuse_items(roles)
            if plan.correlated and (
                not isinstance(self.case.truth, str | None) or not roles.formulas
            ):
                raise ValueError("separate fits estimate no correlations; pass method='sample'")
            if roles.formulas and self.case.subjects == 1:
                roles = roles.alone()
        roles = roles.pooled() if plan.is_pooled else roles
        return (
            roles.for_sampling()
            if plan.method != "fit" and roles.model.for_sampling()[1]
            else roles
        )

    def _truths(self, count: int, seed: int) -> Truths:
        """The first replicates of a block, which do not depend on how many are asked for."""
        plan, truth, source, subjects = self.plan, self.case.truth, self.source, self.case.subjects
        if isinstance(truth, Population):
            return draw.from_population(source, self.given, truth, self.people, count, seed)
        if isinstance(truth, Model):
            return draw.from_group(source, truth, count * subjects, seed)
        if truth == "ranges" or not (truth or plan.method != "fit" or source.layout.regressions):
            return draw.from_ranges(source, count, subjects, seed)
        own = (plan.priors, plan.correlated) if self.is_fitted else (None, False)
        return draw.from_prior(source, self.given, Priors.of(source, *own), count, seed)

    def _simulated(self, whole: Truths, chunk: Chunk) -> Drawn:
        """Each subject's random numbers depend only on its place in the block."""
        design, observed, groups = self.lead.problem.design, self.lead.observed, self.case.subjects
        if observed.covariates.shape[-1]:
            if not self.is_fitted or whole.item_effects is None:
                raise ValueError(
                    "with items, or over 32 conditions, the truth must be the fitted model's prior"
                )
            natural, rng = (
                whole.natural.reshape(chunk.stop, groups, -1),
                draw.generator(chunk.seed, 3),
            )
            counts = replicated(self.source, observed, natural, rng, whole.item_effects)
            return Drawn.of(counts[chunk.start :].astype(float))
        people, first = whole.after(chunk.start, chunk.stop).people, chunk.start * groups
        how = self.plan.batch_size, False, first
        if not design.is_plain:
            return like_records(design, people, observed, chunk.size, chunk.seed, *how)
        counts = run(design, people, chunk.size * groups, chunk.seed, True, *how)
        # A subject lacks the other levels of a between-subject column.
        tested = observed.counts.any(-1, keepdims=True).astype(float)
        return Drawn.of(counts.reshape(-1, *observed.counts.shape) * tested)


def _refuse_conflicts(model: Model, roles: Roles) -> None:
    for name in roles.fixed:
        own, held = getattr(model, name), getattr(roles.model, name)
        if not any(eqx.tree_equal(own, x) for x in (held, as_value(model.spec(name).default))):
            raise ValueError(
                f"the model has {name} = {show(own)}, but fixed= has {show(held)}. To simulate "
                "with one and fit with the other, pass fit_model= too"
            )


def _refuse_other_truths(case: Case, roles: Roles, problem: Problem) -> None:
    """What the fit holds must hold in the simulation too."""
    truth, held = case.truth, problem.model
    values: dict[str, Any] = {}
    if isinstance(truth, Population):
        values = {name: x for name, x in truth.median.items() if name in roles.fixed}
        sds = (*(truth.sd or {}).items(), *truth.effect_sd.items())
        values |= {name: np.nan for name, sd in sds if sd and name in roles.fixed}
    elif isinstance(truth, Model):
        idle = {*problem.layout.free, *problem.design.ignores(held)}
        # A value that the task supplied, such as slight noise, belongs to that task.
        idle |= {
            n
            for n in held.specs()
            if getattr(roles.model, n) is None and getattr(held, n) is not None
        }
        values = {name: getattr(truth, name) for name in held.specs() if name not in idle}
    for name, value in values.items():
        ours, theirs = (jax.tree.leaves(as_value(x)) for x in (getattr(held, name), value))
        if len(ours) != len(theirs) or not all(map(np.allclose, ours, theirs, strict=True)):
            raise ValueError(
                f"the fit holds {name} at {show(getattr(held, name))}, but the truth does not. "
                "Free it, or to fit under a false assumption pass fit_model= too"
            )


def _rescaled(source: Problem, fitted: Problem) -> list[str]:
    """The fitted parameters that share a name with a true one, but not its unit."""
    both = source.model, fitted.model

    def differs(name: str) -> bool:
        units = {own.model.unit(name, own.design.lead) for own in (source, fitted)}
        meanings = {model.spec(name).meaning for model in both if source.design.lead.is_recall}
        return len(units) > 1 or len(meanings) > 1

    return [name for name in fitted.layout.free if name in source.model.specs() and differs(name)]
