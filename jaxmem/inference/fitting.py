"""Maximum-likelihood fits of a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import jax
import numpy as np
import pandas as pd

from jaxmem.core import Model
from jaxmem.core.naming import named_values
from jaxmem.inference.estimates import FAILED, OUTCOMES, estimate
from jaxmem.inference.problem import Fixed, Names, Problem, Roles
from jaxmem.inference.statistics import group_statistics, totals
from jaxmem.io.tables import cell_table
from jaxmem.io.tally import Tally
from jaxmem.runtime import progress_bar, verb
from jaxmem.tasks.design import Tasks


@dataclass(frozen=True)
class Fit:
    """The result of `fit`.

    Attributes
    ----------
    table
        A row per group: each parameter, its standard error (``mu_se``), ``trials``,
        ``parameters``, ``loglik``, ``g2``, ``aic``, ``bic``, ``outcome`` and ``at_fault``.
    total
        Sums over the groups that did not fail, and the number of ``groups`` and of ``failed``.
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
    model: Model
    likelihood: str
    pooled: tuple[str, ...]
    notes: tuple[str, ...]
    tally: Tally = field(repr=False)
    problem: Problem = field(repr=False)

    def __repr__(self) -> str:
        return "\n".join([*self.overview(), repr(self.table)])

    def overview(self) -> list[str]:
        """The outcomes, the totals, and what else a reader of the results should know."""
        outcomes = ", ".join(f"{n} {o}" for o, n in self.table["outcome"].value_counts().items())
        failed = int(self.total["failed"])
        return [
            f"Fit of {type(self.model).__name__} ({self.likelihood} likelihood): {outcomes}",
            ", ".join(f"{name} {self.total[name]:.2f}" for name in ("loglik", "g2", "aic", "bic")),
            *self.notes,
            *([f"pooled over {', '.join(map(str, self.pooled))}"] if self.pooled else []),
            *([f"the totals leave out {failed} failed fits"] if failed else []),
        ]

    @verb
    def predict(self) -> pd.DataFrame:
        """Each group's observed ``count`` in each cell, beside its fitted ``probability``."""
        natural = self.table[self.problem.layout.names].to_numpy()
        known = np.where(np.isnan(natural), self.problem.guess(self.tally.counts), natural)
        counts = self.tally.counts
        table = np.array(_probabilities(self.problem, known))
        table[(self.table["outcome"] == "failed").to_numpy()] = np.nan
        values = {"count": counts.astype(np.int64), "probability": table}
        cells = cell_table(self.tally.design, dict(self.tally.groups.items()), values)
        return cells[np.repeat(counts.any(-1), counts.shape[-1])].reset_index(drop=True)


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
    vary: Mapping[str, str] | None = None,
    pool: Names = None,
    batch_size: int | None = None,
    progress: bool = True,
) -> Fit:
    """Fit a model to each group by maximum likelihood.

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
        ``{parameter: column}``: estimate a value for each level of the column.
    pool
        Columns whose levels may be added together within a group.
    batch_size
        Groups fitted at once. It changes speed, and results only by rounding.
    """
    roles = Roles.of(model, fixed, free, shared, vary)
    tally = roles.tally(data, task, by, pool)
    problem = Problem.of(roles, tally.design, tally.observed, progress)
    with progress_bar("Fitting", len(tally.counts), progress) as advance:
        estimates = estimate(problem, tally.counts, batch_size, advance)
    fitted = problem.layout.build(problem.model, estimates.values).broadcast(len(tally.counts))
    common, kept = problem.layout.shared, estimates.outcome != FAILED
    own = (problem.layout.per_coordinate(problem.informed(tally.counts)) & ~common).sum(1)
    statistics = group_statistics(tally.counts, estimates.loglik, own, common.sum())
    sums = totals(statistics, kept, common.sum())
    total = pd.Series({"groups": len(kept), "failed": (~kept).sum(), **sums}, dtype=float)
    names = problem.layout.names
    columns = {
        **named_values(fitted),
        **{f"{name}_se": errors for name, errors in zip(names, estimates.errors.T, strict=True)},
        **statistics,
        "outcome": OUTCOMES[estimates.outcome],
        "at_fault": _joined(names, estimates.faults),
    }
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
    return Fit(table, total, fitted, problem.label, tally.pooled, notes, tally, problem)


@jax.jit
def _probabilities(problem: Problem, natural: jax.Array) -> jax.Array:
    return jax.lax.map(problem.probabilities, natural)


def _joined(names: list[str], faults: np.ndarray) -> np.ndarray:
    text = np.full(len(faults), "", object)
    for row in np.flatnonzero(faults.any(1)):
        text[row] = ", ".join(name for name, bad in zip(names, faults[row], strict=True) if bad)
    return text
