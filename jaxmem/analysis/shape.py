"""The bend of each z-ROC, by quadratic regression."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from jaxmem.analysis.classes import Classes
from jaxmem.analysis.rates import normal_scores, proportions
from jaxmem.inference.roles import Names

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Curvature:
    """Least-squares fits of ``z(H) = b0 + b1 z(F) + b2 z(F)²``.

    Attributes
    ----------
    table
        A row for each z-ROC: the ``points`` that have both z values, ``b0``, ``b1`` and ``b2``.
        The coefficients are missing unless z(F) takes three different values.
    """

    table: pd.DataFrame

    @property
    def signs(self) -> pd.Series:
        """How many z-ROCs bend ``upward`` (a U, as DPSD predicts), ``downward`` (as guessing
        does) or not at all (``straight``), and how many are ``undetermined``."""
        b2 = self.table["b2"]
        kinds = {
            "upward": b2 > _ROUNDING,
            "downward": b2 < -_ROUNDING,
            "straight": b2.abs() <= _ROUNDING,
            "undetermined": b2.isna(),
        }
        return pd.Series({name: int(rows.sum()) for name, rows in kinds.items()})

    def __repr__(self) -> str:
        signs = ", ".join(f"{count} {name}" for name, count in self.signs.items())
        return f"z-ROCs: {signs}\n{self.table!r}"


def curvature(
    data: pd.DataFrame,
    *,
    conditions: Names = None,
    by: Names = "subject",
    ratings: int | None = None,
    pool: Names = None,
) -> Curvature:
    """Regress z(H) on z(F) and its square, for every z-ROC that `roc` gives.

    `SimultaneousFit.curvature` keeps only those that UVSD fits poorly, as Heathcote (2003) did.
    """
    classes = Classes.of(data, conditions, by, ratings, pool)
    return regress(classes, np.ones(len(classes.groups), bool))


def regress(classes: Classes, chosen: np.ndarray) -> Curvature:
    """The regressions of the ``chosen`` groups."""
    if (scale := classes.counts.shape[-1]) < 4:
        raise ValueError(f"a quadratic needs at least 4 ratings, but the data have {scale}")
    old, new = classes.pairs()
    z = normal_scores(proportions(classes.above, classes.trials[..., None]))
    seen = np.isfinite(z[:, old] + z[:, new])
    x, y = (np.where(seen, z[:, index], 0) for index in (new, old))
    design = seen[..., None] * x[..., None] ** np.arange(3)
    coefficients = np.matvec(np.linalg.pinv(design), y)
    # The points with both z values are consecutive, and in order of z(F).
    changes = (seen[..., 1:] & seen[..., :-1] & (np.diff(x) != 0)).sum(-1)
    coefficients[changes < 2] = np.nan
    values = {"points": seen.sum(-1)} | {f"b{n}": coefficients[..., n] for n in range(3)}
    kept = chosen[:, None] & (classes.trials[:, old] > 0)
    return Curvature(classes.table(classes.pair_labels(), kept, values))
