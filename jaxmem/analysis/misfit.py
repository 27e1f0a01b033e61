"""Pearson's chi-square test of a fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from jaxmem.analysis.classes import beside
from jaxmem.analysis.inflation import residual_traces
from jaxmem.core import StimulusModel
from jaxmem.inference.estimability import surplus
from jaxmem.inference.fitting import Fit, check_is_fit
from jaxmem.runtime import verb

_SPARSE = 5
_NOTHING = 1e-12


@dataclass(frozen=True)
class ChiSquare:
    """The result of `chi_square`.

    Attributes
    ----------
    table
        A row per group: ``x2``, ``df``, ``p``, ``inflation`` (the mean of ``x2 / df`` if the
        model is true), ``sparse`` (cells that expect under 5 trials) and the fit's ``outcome``.
        ``p`` is missing where ``df`` is 0. With ``shared=``, only the total has ``df`` and ``p``.
    total
        The same for all the groups that did not fail, and the number of those ``groups``.
    """

    table: pd.DataFrame
    total: pd.Series

    def __repr__(self) -> str:
        x2, df, p, groups = self.total[["x2", "df", "p", "groups"]]
        return f"X² {x2:.2f}, df {df:.0f}, p {p:.3g} over {groups:.0f} groups\n{self.table!r}"


@verb
def chi_square(fit: Fit) -> ChiSquare:
    """Test a fit by ``X² = Σ (O − E)² / E``.

    Each kind of trial that a group has gives one degree of freedom fewer than it has ratings, and
    each free parameter takes one, even if it is on a boundary or unidentified. A rating that is
    neither used nor predicted under a set of criteria is left out, with the criterion that it
    would have needed. Any other empty cell counts in full.

    Where a model makes the trials of a list dependent, ``p`` comes from the scaled chi-square
    distribution that has the mean and variance which X² then has.
    """
    check_is_fit("chi_square", fit)
    if fit.problem.slots > 1 or not fit.problem.is_table:
        other = (
            "jm.analysis.bootstrap" if fit.problem.is_table else "the predictive draws of jm.sample"
        )
        raise ValueError(f"X² needs a table of counts, but here trials differ; see {other}")
    counts, kept = fit.tally.counts, fit.kept
    tested, probabilities = counts.any(-1), np.zeros_like(counts)
    probabilities[tested] = fit.predict()["probability"].to_numpy().reshape(-1, counts.shape[-1])
    expected = counts.sum(-1, keepdims=True) * probabilities
    void = (counts == 0) & (probabilities < _NOTHING)
    with np.errstate(divide="ignore", invalid="ignore"):
        x2 = np.where(void, 0, (counts - expected) ** 2 / expected).sum((1, 2))
    cells, own, shared = _cells_and_parameters(fit, void, kept)
    df = np.maximum(np.maximum(cells.sum(-1) - 1, 0).sum(1) - own, 0)
    sparse = (cells & (expected < _SPARSE)).sum((1, 2))
    traces = residual_traces(fit, probabilities, void, kept)
    rows = _test(x2, np.full(len(df), np.nan) if fit.problem.layout.shared.any() else df, traces)
    table = pd.DataFrame(rows | {"sparse": sparse}, dtype=float)
    table.loc[~kept] = np.nan
    total = _test(x2[kept].sum(), max(df[kept].sum() - shared, 0), traces[:, kept].sum(1))
    sums = pd.Series(total | {"sparse": sparse[kept].sum()}, dtype=float)
    sums = pd.concat([sums if kept.any() else sums * np.nan, pd.Series({"groups": kept.sum()})])
    return ChiSquare(beside(fit.tally.groups, table, fit.table[["outcome"]]), sums)


def _cells_and_parameters(
    fit: Fit, void: np.ndarray, kept: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """The cells that count, each group's own parameters, and the shared ones."""
    tested = fit.tally.counts.any(-1) & kept[:, None]
    cells = tested[..., None] & ~void
    own, shared = np.zeros(len(void), int), 0
    for entry in fit.problem.layout.entries:
        rows, size = list(entry.rows), np.full(len(void), entry.stop - entry.start)
        informed = tested[:, rows].any(1)
        if entry.support.vector and not entry.is_term and not isinstance(fit.model, StimulusModel):
            closed = (void | ~tested[..., None])[:, rows].all(1)
            closed = np.broadcast_to(closed.all(0), closed.shape) if entry.shared else closed
            cells[:, rows] |= tested[:, rows, None] & ~closed[:, None]
            size = np.maximum(size - closed.sum(1), 0)
        if entry.shared:
            shared += int(size[0] * informed.any())
        else:
            own += size * informed
    # A formula can give a shared coordinate several effects.
    layout = fit.problem.layout
    own -= surplus(fit.problem, fit.posed.observed) * kept
    return cells, own, shared + int(layout.joint.sum() - layout.shared.sum())


def _test(x2: np.ndarray, df: np.ndarray | int, traces: np.ndarray) -> dict[str, np.ndarray]:
    """Satterthwaite's approximation, which is the usual test where trials are independent."""
    with np.errstate(invalid="ignore", divide="ignore"):
        mean, square = np.where(traces[0] > 0.5, traces[1:] / traces[0], 1)
    p = np.where(np.greater(df, 0), chdtrc(df * mean**2 / square, x2 * mean / square), np.nan)
    return {"x2": x2, "df": np.asarray(df), "p": p, "inflation": mean}
