"""Fits of means by least squares, and how close they come."""

from collections.abc import Callable

import jax
import numpy as np
import pandas as pd
from jax import Array

from jaxmem.inference.estimates import FAILED, UNIDENTIFIED, Estimates, estimate
from jaxmem.inference.observed import Observed
from jaxmem.inference.posing import Posed
from jaxmem.inference.problem import Problem
from jaxmem.inference.uncertainty import in_batches
from jaxmem.io.means import averaged_columns
from jaxmem.io.tables import long_table
from jaxmem.runtime import unreported

_LEAST_RESIDUAL = 1e-3


def least_squares(
    problem: Problem, observed: Observed, batch_size: int | None, advance: Callable[[int], None]
) -> Estimates:
    """Each column counts in units of its SD over the rows, so that accuracy and latency both do.

    A second pass, with the residual SD as the scale, gives the usual standard errors.
    """
    records, shared = observed.records.copy(), problem.layout.shared
    if problem.loss == "log_squares" and (records[..., 1] <= 0)[records[..., 0] > 0].any():
        raise ValueError("loss='log_squares' needs every mean to be above 0")
    values = _observed(problem, records)
    for own in _columns(problem).values():
        masked = np.ma.masked_invalid(np.where(own, values, np.nan))
        spread = masked.std((1, 2), keepdims=True).filled(1)
        spread = np.broadcast_to(spread.mean(), spread.shape) if shared.any() else spread
        records[..., 2] = np.where(own, np.where(spread > 1e-9, spread, 1), records[..., 2])
    first = estimate(problem, observed._replace(records=records), batch_size, unreported)
    fitted = _fitted(problem, first.values, observed)
    squares = np.nansum(((values - fitted) / records[..., 2]) ** 2, axis=(1, 2))
    own = (problem.layout.per_coordinate(problem.informed(observed.counts)) & ~shared).sum(1)
    freedom = records[..., 0].sum((1, 2)) - own
    if shared.any():
        pooled = squares.sum(), freedom.sum() - problem.layout.joint.sum()
        squares, freedom = (np.full(len(own), x) for x in pooled)
    residual = np.sqrt(squares / np.maximum(freedom, 1))
    records[..., 2] *= residual.clip(_LEAST_RESIDUAL)[:, None, None]
    found = estimate(problem, observed._replace(records=records), batch_size, advance, first.values)
    # With no residuals to spare, nothing says how large the errors are.
    outcome = np.where((freedom < 0) & (found.outcome != FAILED), UNIDENTIFIED, found.outcome)
    errors = (
        found.errors
        * np.where(freedom > 0, (residual / _LEAST_RESIDUAL).clip(1e-300, 1), np.nan)[:, None]
    )
    return found._replace(errors=errors, outcome=outcome)


def misfits(
    posed: Posed, estimates: Estimates, parameters: np.ndarray
) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    """Each group's RMSE and R², and those of all groups. Several columns each have their own."""
    problem, kept = posed.problem, estimates.outcome != FAILED
    values, names = _observed(problem, posed.observed.records), _columns(problem)
    residuals = values - _fitted(problem, estimates.values, posed.observed)
    table = {"means": np.isfinite(values).sum((1, 2)), "parameters": parameters}
    total = {name: float(x[kept].sum()) for name, x in table.items()}
    total["parameters"] += problem.layout.joint.sum()
    for name, own in names.items():
        seen, missed = (np.ma.masked_invalid(np.where(own, x, np.nan)) for x in (values, residuals))
        size, errors = seen.count((1, 2)), (missed**2).sum((1, 2)).filled(np.nan)
        spread = seen.var((1, 2)).filled(np.nan) * size
        errors[~kept], prefix = np.nan, f"{name}_" if len(names) > 1 else ""
        with np.errstate(divide="ignore", invalid="ignore"):
            table |= {f"{prefix}rmse": np.sqrt(errors / size), f"{prefix}r2": 1 - errors / spread}
            total[f"{prefix}rmse"] = float(np.sqrt(np.nansum(errors) / size[kept].sum()))
            total[f"{prefix}r2"] = float(1 - np.nansum(errors) / np.nansum(spread[kept]))
    return table, total


def means_table(posed: Posed, natural: np.ndarray, kept: np.ndarray) -> pd.DataFrame:
    """Each group's means beside the fitted ones, on their natural scale."""
    problem, records, columns = posed.problem, posed.observed.records, {}
    fitted = np.where(kept[:, None, None], _fitted(problem, natural, posed.observed), np.nan)
    fitted = np.exp(fitted) if problem.loss == "log_squares" else fitted
    for name, own in _columns(problem).items():
        known = own & (records[..., 0] > 0)
        for label, values in ((name, records[..., 1]), (f"predicted_{name}", fitted)):
            columns[label] = np.where(known.any(1), np.where(known, values, 0).sum(1), np.nan)
    rows = np.arange(records.shape[2])
    table = long_table(problem.design, dict(posed.tally.groups.items()), rows, {}, columns)
    return table[records[..., 0].any(1).ravel()].reset_index(drop=True)


def _columns(problem: Problem) -> dict[str, np.ndarray]:
    """Where each column's means lie in ``[cases, rows]``."""
    design, found = problem.design, dict[str, np.ndarray]()
    shape = max(len(averaged_columns(task)) for task in design.tasks), len(design.rows())
    for _, task, rows in design.blocks():
        for case, name in enumerate(averaged_columns(task)):
            found.setdefault(name, np.zeros(shape, bool))[case, rows] = True
    return found


def _observed(problem: Problem, records: np.ndarray) -> np.ndarray:
    """``[groups, cases, rows]`` on the scale of the loss, with NaN where there is no mean."""
    values = np.where(records[..., 0] > 0, records[..., 1], np.nan)
    return np.log(values) if problem.loss == "log_squares" else values


def _fitted(problem: Problem, natural: np.ndarray, observed: Observed) -> np.ndarray:
    natural = np.where(np.isnan(natural), problem.guess(observed.counts), natural)
    fitted = np.full(observed.records.shape[:-1], np.nan)
    parts = in_batches(problem, _locations, natural, observed.records)
    for (_, _, rows), part in zip(problem.design.blocks(), parts, strict=True):
        fitted[:, : part.shape[-1], rows] = part.mT
    return fitted


@jax.jit
def _locations(problem: Problem, natural: Array, records: Array) -> list[Array]:
    def one(natural: Array, records: Array) -> list[Array]:
        return [own.location for own in problem.predicted(natural, problem.seen(records))]

    return jax.vmap(one)(natural, records)
