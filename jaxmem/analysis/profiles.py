"""Profile likelihoods, and the intervals that they give."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from jaxmem.analysis.classes import beside
from jaxmem.core.checks import listed
from jaxmem.inference.fitting import Fit, check_is_fit
from jaxmem.inference.layout import Entry
from jaxmem.inference.scoring import Groups, batch_size
from jaxmem.inference.search import joint_loadings, prepare, search, search_shared
from jaxmem.inference.uncertainty import covariance
from jaxmem.runtime import cpu_if, verb

_POINTS, _DOUBLINGS, _REFINEMENTS = 21, 10, 30
_CLOSE = 1e-3

type Curve = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From groups' numbers, and a working value for each, to their log-likelihoods."""


@dataclass(frozen=True)
class Profile:
    """The result of `profile`. A shared parameter has one profile, with no columns for the group.

    Attributes
    ----------
    table
        A row per group and ``value``: the best ``loglik`` there, and the ``deviance``, which is
        twice its drop from the maximum, scaled for any dependence between trials.
    intervals
        A row per group: ``estimate``, ``lower`` and ``upper``. An end that the data do not reach
        is that of the range searched, which may be infinite.
    """

    parameter: str
    table: pd.DataFrame
    intervals: pd.DataFrame

    def __repr__(self) -> str:
        return f"Profile of {self.parameter}\n{self.intervals!r}"


@verb
def profile(
    fit: Fit, parameter: str, values: ArrayLike | None = None, *, interval: float = 0.9
) -> Profile:
    """Refit with one value held at a series of points.

    Parameters
    ----------
    fit, parameter
        A fit, and one of its estimates, such as ``sigma`` or ``mu[strong]``, but not an entry of
        a vector. While a group's own is profiled, the shared ones stay at their estimates.
    values
        The points. By default, 21 for each group that reach beyond its interval.
    interval
        The probability that each interval should cover the truth.
    """
    check_is_fit("profile", fit)
    scalars = {e.names[0]: e for e in fit.problem.layout.entries if not e.support.vector}
    if parameter not in scalars:
        raise ValueError(
            f"{parameter!r} is not a single free value of this fit; it has {listed(scalars, 20)}"
        )
    if fit.problem.penalty or fit.problem.loss != "likelihood":
        raise ValueError("a profile needs maximum likelihood; fit without priors= or loss=")
    if not 0 < interval < 1:
        raise ValueError(f"interval must lie between 0 and 1, got {interval!r}")
    entry, estimates = scalars[parameter], fit.table[parameter].to_numpy()
    (known,) = np.nonzero(np.isfinite(estimates))
    if not len(known):
        raise ValueError(f"no group has an estimate of {parameter}")
    known = known[:1] if entry.shared else known
    low, high = (end[entry.start] for end in fit.problem.box())

    def natural(working: np.ndarray) -> np.ndarray:
        return np.asarray(
            entry.unit * entry.support.from_working(np.asarray(working)[..., None])[..., 0]
        )

    def working(natural: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(entry.support.to_working(natural[..., None] / entry.unit)[..., 0])

    with cpu_if(True):
        curve, errors, inflation = _curve(fit, entry)
        centre = working(estimates[known]).clip(low, high)
        peak = curve(known, centre)

        def deviance(index: np.ndarray, loglik: np.ndarray) -> np.ndarray:
            return np.asarray(2 * (peak[index] - loglik) / inflation[known[index]])

        reach = ndtri(0.5 + interval / 2)
        step = reach * np.minimum(np.nan_to_num(errors[known], nan=1), 1)
        ends = [
            _crossing(
                lambda n, x: deviance(n, curve(known[n], x)), centre, side * step, limit, reach
            )
            for side, limit in ((-1, low), (1, high))
        ]
        if values is None:
            spans = [
                np.where(np.isfinite(end), 1.5 * (end - centre), 4 * side * step)
                for side, end in zip((-1, 1), ends, strict=True)
            ]
            first, last = ((centre + span).clip(low, high) for span in spans)
            grid = np.linspace(first, last, _POINTS, axis=1)
        else:
            grid = np.tile(working(np.array(values, float).ravel()), (len(known), 1))
            if not (
                grid.size
                and np.isfinite(grid).all()
                and (grid >= low).all()
                and (grid <= high).all()
            ):
                raise ValueError(
                    f"values of {parameter} must lie between {natural(low):g} and {natural(high):g}"
                )
        index = np.repeat(np.arange(len(known)), grid.shape[1])
        loglik = curve(known[index], grid.ravel())
    groups = fit.tally.groups.iloc[known, : 0 if entry.shared else None]
    points = {"value": natural(grid.ravel()), "loglik": loglik, "deviance": deviance(index, loglik)}
    bounds = {"estimate": estimates[known], "lower": natural(ends[0]), "upper": natural(ends[1])}
    return Profile(
        parameter,
        beside(groups.iloc[index], pd.DataFrame(points)),
        beside(groups, pd.DataFrame(bounds)),
    )


def _curve(fit: Fit, entry: Entry) -> tuple[Curve, np.ndarray, np.ndarray]:
    """The profile, and each group's standard error and inflation of variance by dependence."""
    problem, observed, place = fit.problem, fit.posed.observed, entry.start
    layout, batch, (groups, start) = (
        problem.layout,
        batch_size(problem, observed.records.shape[1]),
        prepare(problem, observed),
    )
    loadings = joint_loadings(problem, observed.between)
    best = (
        search_shared(problem, groups, start, batch, loadings)
        if layout.shared.any()
        else search(problem, groups, start, batch)
    )
    robust, naive = (
        covariance(problem, groups, best, loadings, x)[0][:, place, place] for x in (True, False)
    )
    acting = loadings[:, place].any(0)
    if entry.shared and (acting.sum() > 1 or np.ptp(loadings[:, place, acting])):
        raise ValueError(
            f"{entry.names[0]} depends on between-subject columns, so it has no one value"
        )

    def common(_: np.ndarray, points: np.ndarray) -> np.ndarray:
        held = (np.where(acting, point / loadings[0, place, acting][0], np.nan) for point in points)
        return np.array(
            [
                search_shared(problem, groups, start, batch, loadings, x).loglik[fit.kept].sum()
                for x in held
            ]
        )

    def own(index: np.ndarray, points: np.ndarray) -> np.ndarray:
        chosen = Groups(*(x[index] for x in groups))
        starts = np.where(layout.shared, best.working, start)[index]
        chosen.free[:, layout.shared], chosen.free[:, place], starts[:, place] = (
            False,
            False,
            points,
        )
        return np.asarray(search(problem, chosen, starts, batch).loglik)

    with np.errstate(divide="ignore", invalid="ignore"):
        return (
            common if entry.shared else own,
            np.sqrt(robust),
            np.nan_to_num(robust / naive, nan=1).clip(0.25),
        )


def _crossing(
    deviance: Curve, centre: np.ndarray, step: np.ndarray, limit: float, reach: float
) -> np.ndarray:
    """Where the root of the deviance first reaches ``reach`` on one side, or else the limit."""

    def excess(index: np.ndarray, points: np.ndarray) -> np.ndarray:
        return np.asarray(
            np.sqrt(np.nan_to_num(deviance(index, points), nan=1e4).clip(0, 1e4)) - reach
        )

    inner, outer = centre.copy(), np.full(len(centre), limit)
    below = np.full(len(centre), -reach)
    above = np.zeros(len(centre))
    index = np.arange(len(centre))
    for power in range(_DOUBLINGS):
        points = (np.minimum if step[0] > 0 else np.maximum)(
            centre[index] + step[index] * 2**power, limit
        )
        found = excess(index, points)
        for side, (ends, heights) in zip(
            (found <= 0, found > 0), ((inner, below), (outer, above)), strict=True
        ):
            ends[index[side]], heights[index[side]] = points[side], found[side]
        if not len(index := index[(found <= 0) & (points != limit)]):
            break
    result, (index,) = outer.copy(), np.nonzero(above > 0)
    for _ in range(_REFINEMENTS):
        if not len(index):
            break
        share = (below[index] / (below[index] - above[index])).clip(0.03, 0.97)
        result[index] = points = inner[index] + share * (outer[index] - inner[index])
        found = excess(index, points)
        for side, (ends, heights) in zip(
            (found <= 0, found > 0), ((inner, below), (outer, above)), strict=True
        ):
            ends[index[side]], heights[index[side]] = points[side], found[side]
        index = index[np.abs(found) > _CLOSE]
    return result
