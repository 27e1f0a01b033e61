"""Goodness of fit by parametric bootstrap."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import xlogy

from jaxmem.analysis.classes import beside
from jaxmem.core.checks import whole_number
from jaxmem.inference.estimates import estimate_each
from jaxmem.inference.fitting import Fit, check_is_fit
from jaxmem.inference.observed import Drawn
from jaxmem.inference.replication import replicated
from jaxmem.inference.statistics import bootstrap_p, saturated
from jaxmem.inference.uncertainty import probabilities
from jaxmem.runtime import checked_seed, progress_bar, slices, verb

_AT_ONCE = 2**21


@dataclass(frozen=True)
class Bootstrap:
    """The result of `bootstrap`.

    Attributes
    ----------
    table
        A row per group: ``g2``, its ``expected`` value if the model is true, ``p``, the
        ``replicates`` that could be fitted, and the fit's ``outcome``.
    total
        The same for the sum over the groups that did not fail, and the number of those ``groups``.
    """

    table: pd.DataFrame
    total: pd.Series

    def __repr__(self) -> str:
        g2, expected, p, groups = self.total[["g2", "expected", "p", "groups"]]
        head = f"G² {g2:.2f}, expected {expected:.2f}, p {p:.3g} over {groups:.0f} groups"
        return f"{head}\n{self.table!r}"


@verb
def bootstrap(
    fit: Fit, replicates: int = 499, *, seed: int = 0, progress: bool = True
) -> Bootstrap:
    """Test a fit by refitting data that are simulated from it, with the same numbers of trials.

    Unlike `chi_square`, this holds with sparse cells and with estimates on a boundary. Where a
    formula changes from trial to trial, G² is that of the counts for each kind of trial.
    """
    check_is_fit("bootstrap", fit)
    replicates = whole_number("replicates", replicates, 1, 10**6)
    rng = np.random.default_rng(checked_seed(seed))
    if not fit.problem.is_table:
        raise ValueError(
            "sequences, latencies, means and mixed tasks have no table to test; "
            "use the predictive draws of jm.sample"
        )
    if not fit.kept.any():
        raise ValueError("every fit failed, so there is nothing to simulate from")
    problem = fit.problem
    observed = fit.posed.observed.take(fit.kept)
    natural = fit.natural[fit.kept]

    def g2(counts: np.ndarray, values: np.ndarray, loglik: np.ndarray) -> np.ndarray:
        if problem.slots == 1:
            return np.maximum(2 * (saturated(counts) - loglik), 0)
        table = probabilities(problem, np.where(np.isnan(values), natural, values), observed)
        expected, seen = (
            problem.merged(x) for x in (table * counts.sum(-1, keepdims=True), counts)
        )
        return np.asarray(2 * (xlogy(seen, seen) - xlogy(seen, expected)).sum((1, 2)) + 0 * loglik)

    drawn: list[np.ndarray] = []
    with progress_bar("Bootstrapping", replicates, progress) as advance:
        for part in slices(replicates, int(np.clip(_AT_ONCE // observed.counts.size, 1, 125))):
            values = np.broadcast_to(natural, (part.stop - part.start, *natural.shape))
            counts = replicated(problem, observed, values, rng).astype(float)
            found = estimate_each(problem, observed, Drawn.of(counts))
            drawn += map(g2, counts, found.values, found.loglik, strict=True)
            advance(len(counts))
    seen = g2(observed.counts, natural, fit.table["loglik"].to_numpy()[fit.kept])
    each = np.array(drawn)
    # A replicate that fails stands at its group's mean, so that the total stays comparable.
    means = np.nansum(each, 0) / np.maximum(np.isfinite(each).sum(0), 1)
    each = np.column_stack([each, np.where(np.isnan(each), means, each).sum(1)])
    seen = np.r_[seen, seen.sum()]
    columns = {
        "g2": seen,
        "expected": np.r_[means, means.sum()],
        "p": bootstrap_p(seen, each),
        "replicates": np.isfinite(each).sum(0),
    }
    found = pd.DataFrame(columns, dtype=float)
    table = found.iloc[:-1].set_axis(np.flatnonzero(fit.kept)).reindex(range(len(fit.kept)))
    total = pd.concat([found.iloc[-1], pd.Series({"groups": fit.kept.sum()})])
    return Bootstrap(beside(fit.tally.groups, table, fit.table[["outcome"]]), total)
