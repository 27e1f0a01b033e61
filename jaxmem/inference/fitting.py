"""Maximum-likelihood fits of a table."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from jaxmem.core import Model, Prior
from jaxmem.core.checks import one_of
from jaxmem.core.naming import named_values
from jaxmem.inference.effects import effect_notes, group_effects
from jaxmem.inference.estimability import own_parameters, unknown_levels
from jaxmem.inference.estimates import FAILED, OUTCOMES, estimate
from jaxmem.inference.least_squares import least_squares, means_table, misfits
from jaxmem.inference.penalty import penalised
from jaxmem.inference.posing import Posed, pose
from jaxmem.inference.problem import Problem
from jaxmem.inference.roles import Fixed, Names, Roles, Vary
from jaxmem.inference.statistics import group_statistics, totals
from jaxmem.inference.uncertainty import given_orders, probabilities
from jaxmem.io.judgements import standardised
from jaxmem.io.showing import Shown
from jaxmem.io.tables import cell_table
from jaxmem.io.tally import Tally, grouped, names
from jaxmem.runtime import progress_bar, verb
from jaxmem.simulation.prediction import expected_cells
from jaxmem.tasks import CategoryLearning
from jaxmem.tasks.design import Tasks
lazy from jaxmem import plot


@dataclass(frozen=True, repr=False)
class Fitted(Shown, ABC):
    """What a `Fit` has, and keeps when it is saved.

    Attributes
    ----------
    table
        A row per group: each parameter, its standard error (``mu_se``), ``trials``,
        ``parameters``, ``loglik``, ``g2``, ``aic``, ``bic``, ``outcome`` and ``at_fault``. A fit
        by least squares has ``means``, ``parameters``, ``rmse`` and ``r2`` in place of those
        from ``trials`` to ``bic``.
    total
        Sums over the groups that did not fail, and the number of ``groups`` and of ``failed``.
    effects
        The group's ``estimate`` of each ``term`` of each formula, on the link scale, with its
        ``se``, ``df`` and ``p``, and the number of ``groups`` that it rests on.
    model
        The fitted model, with a leading group axis unless ``by=None``.
    likelihood
        ``exact``, ``numerical`` or ``learned``.
    pooled
        The unnamed columns whose levels were added together.
    notes
        Anything that was chosen on the user's behalf.
    """

    table: pd.DataFrame
    total: pd.Series
    effects: pd.DataFrame
    model: Model
    likelihood: str
    pooled: tuple[str, ...]
    notes: tuple[str, ...]
    name: str

    @abstractmethod
    def predict(self) -> pd.DataFrame: ...

    def plot(self, ax: Any = None) -> Any:
        """The data against the fit: an ROC or a serial-position curve, pooled over groups and
        conditions, or else each cell's observed and predicted value.
        """
        return plot.fitted(self.predict(), self.name, ax)

    def _shown(self) -> list[pd.DataFrame]:
        return [*[self.effects] * bool(len(self.effects)), self.table]


@dataclass(frozen=True, repr=False)
class Fit(Fitted):
    """The result of `fit`. `Fitted` describes its attributes."""

    posed: Posed

    @property
    def tally(self) -> Tally:
        return self.posed.tally

    @property
    def problem(self) -> Problem:
        return self.posed.problem

    @property
    def kept(self) -> np.ndarray:
        """Which groups did not fail."""
        return np.asarray(self.table["outcome"] != "failed")

    @property
    def natural(self) -> np.ndarray:
        """``[groups, values]``: the estimates, with a guess for any that is unknown."""
        found = self.table[self.problem.layout.names].to_numpy()
        return np.where(np.isnan(found), self.problem.guess(self.tally.counts), found)

    def overview(self) -> list[str]:
        """The outcomes, the totals, and what else a reader of the results should know."""
        outcomes = ", ".join(f"{n} {o}" for o, n in self.table["outcome"].value_counts().items())
        failed, kind = int(self.total["failed"]), f"{self.likelihood} likelihood"
        shown = [
            f"{name} {self.total[name]:.2f}"
            for name in ("loglik", "g2", "aic", "bic")
            if name in self.total
        ]
        if self.problem.loss != "likelihood":
            kind = f"least {self.problem.loss.replace('_', ' ')}, {self.likelihood} means"
            shown = [f"{name} {x:.4g}" for name, x in self.total.filter(regex="rmse|r2").items()]
        return [
            f"Fit of {self.name} ({kind}): {outcomes}",
            ", ".join(shown),
            *self.notes,
            *([f"pooled over {', '.join(map(str, self.pooled))}"] if self.pooled else []),
            *([f"the totals leave out {failed} failed fits"] if failed else []),
        ]

    @verb
    def predict(self) -> pd.DataFrame:
        """Each group's observed ``count`` in each cell, beside its fitted ``probability``.

        A measure has its observed mean, and ``predicted_latency`` or the like. A fit by least
        squares has only those two columns, for each thing that it fitted.
        """
        counts, observed, design = self.tally.counts, self.posed.observed, self.tally.design
        if self.problem.loss != "likelihood":
            return means_table(self.posed, self.natural, self.kept)
        means: dict[str, np.ndarray] = {}
        if isinstance(design.lead, CategoryLearning):
            table = given_orders(self.problem, self.natural, observed)
        elif design.fields:
            people = self.problem.layout.build(self.problem.model, self.natural, idle=True)
            people = people.with_values({"emulators": self.problem.emulators})
            table, means, _ = expected_cells(design, people.broadcast(len(counts)))
            means = self.tally.means() | {f"predicted_{name}": x for name, x in means.items()}
        else:
            table = probabilities(self.problem, self.natural, observed)
        if self.problem.slots > 1:
            expected = self.problem.merged(table * observed.counts.sum(-1, keepdims=True))
            table = expected / np.maximum(counts.sum(-1, keepdims=True), 1)
        for predicted in (
            table,
            *(x for name, x in means.items() if name.startswith("predicted_")),
        ):
            predicted[~self.kept] = np.nan
        tested = np.broadcast_to(counts.any(-1, keepdims=True), counts.shape)
        values = {"count": counts.astype(np.int64), "probability": table, **means, "": tested}
        cells = cell_table(design, dict(self.tally.groups.items()), values)
        return cells[cells.pop("")].reset_index(drop=True)


@verb
def fit(
    model: Model,
    data: pd.DataFrame,
    task: Tasks | None = None,
    *,
    by: Names = "subject",
    fixed: Fixed = None,
    free: Names = None,
    shared: Names = None,
    vary: Vary = None,
    pool: Names = None,
    priors: Mapping[str, Prior] | None = None,
    loss: Literal["likelihood", "squares", "log_squares"] = "likelihood",
    batch_size: int | None = None,
    progress: bool = True,
) -> Fit:
    """Fit a model to each group by maximum likelihood, or by least squares.

    Parameters
    ----------
    model
        It supplies the options and the values of fixed parameters. Starts come from the data.
    data
        A long table with a row for each trial, or for each cell with its ``count``.
    task
        A task or ``{column: {value: task}}``. The detection models need none.
    by
        The column or columns that identify a group; None pools all rows.
    fixed
        Parameters to hold: ``{name: value}``, or names to hold at the model's values.
    free
        Parameters to estimate besides those that are free by default.
    shared
        Parameters that have one value for all groups.
    vary
        ``{parameter: column}``: estimate a value for each level of the column, or of a list
        of columns. Or ``{parameter: "~ condition + age"}``: its link is linear in those columns.
    pool
        Columns whose levels may be added together within a group.
    priors
        ``{parameter: Prior}``. These parameters are then estimated at their posterior mode.
    loss
        ``squares`` fits each row's mean response and mean latency, or the serial-position curve,
        and ``log_squares`` their logs. The data may then be those means themselves.
    batch_size
        Groups fitted at once. It changes speed, and results only by rounding.
    """
    data = standardised(data)
    one_of("loss", loss, ("likelihood", "squares", "log_squares"))
    if priors and loss != "likelihood":
        raise ValueError("a fit by least squares takes no priors")
    roles = Roles.of(model, fixed, free, shared, vary, data.columns, names(by), is_table=True)
    refuse_items(roles)
    if roles.formulas and len(grouped(data, names(by))[1]) == 1:
        roles = roles.alone()
    posed = pose(roles, data, task, names(by), names(pool), progress, loss)
    posed = replace(posed, problem=penalised(posed.problem, priors))
    problem, tally, observed = posed.problem, posed.tally, posed.observed
    with progress_bar("Fitting", len(tally.counts), progress) as advance:
        run = estimate if loss == "likelihood" else least_squares
        estimates = run(problem, observed, batch_size, advance)
    fitted = problem.layout.build(problem.model, estimates.values).broadcast(len(tally.counts))
    own, kept = own_parameters(problem, observed, tally.counts), estimates.outcome != FAILED
    joint = problem.layout.joint.sum()
    if loss == "likelihood":
        statistics = group_statistics(observed.counts, tally.trials, estimates.loglik, own, joint)
        statistics["g2"] *= 1 if problem.is_table else np.nan
        sums = totals(statistics, kept, joint)
    else:
        statistics, sums = misfits(posed, estimates, own)
    total = pd.Series({"groups": len(kept), "failed": (~kept).sum(), **sums}, dtype=float)
    labels, unused = problem.layout.names, tally.design.ignores(fitted)
    unused |= {"scatter"} & set(fitted.specs()) if loss != "likelihood" else set()
    columns = {
        **named_values(fitted.with_values(dict.fromkeys(unused))),
        **dict(zip(labels, estimates.values.T, strict=True)),
        **{f"{name}_se": errors for name, errors in zip(labels, estimates.errors.T, strict=True)},
        **statistics,
        "outcome": OUTCOMES[estimates.outcome],
        "at_fault": _joined(labels, estimates.faults),
    }
    for name, groups in unknown_levels(problem, observed).items():
        columns[name] = np.where(groups, np.nan, columns[name])
    if clash := [name for name in tally.groups if name in columns]:
        raise ValueError(f"by={clash[0]!r} is also the name of a result; rename the column")
    table = pd.concat([tally.groups, pd.DataFrame(columns)], axis=1)
    notes = problem.notes
    if stepped := tally.design.is_stepped(fitted).sum():
        notes += (
            f"{stepped} of the fits lie where the evidence is a coarse lattice; their likelihood "
            "splits ties at a criterion, as slight decision noise would",
        )
    if not len(tally.groups.columns):
        fitted = problem.layout.build(problem.model, estimates.values[0])
    fitted = fitted.with_values({"emulators": problem.emulators})
    effects = group_effects(problem.layout, observed.between, estimates)
    notes += effect_notes(problem.layout, observed.between, effects, int(kept.sum()))
    return Fit(
        table,
        total,
        effects,
        fitted,
        problem.label,
        tally.pooled,
        notes,
        type(model).__name__,
        posed,
    )


def check_is_fit(function: str, fit: object) -> None:
    if not isinstance(fit, Fit):
        raise TypeError(f"{function} takes the result of jm.fit, got {type(fit).__name__}")


def refuse_items(roles: Roles) -> None:
    if having := [formula for formula in roles.formulas.values() if formula.item]:
        raise ValueError(
            f"{having[0]} has random effects of items, which separate fits cannot estimate; "
            "use jm.sample, or method='sample'"
        )


def _joined(names: list[str], faults: np.ndarray) -> np.ndarray:
    text = np.full(len(faults), "", object)
    for row in np.flatnonzero(faults.any(1)):
        text[row] = ", ".join(name for name, bad in zip(names, faults[row], strict=True) if bad)
    return text
