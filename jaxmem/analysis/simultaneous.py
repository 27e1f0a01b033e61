"""Heathcote's (2003) fit of UVSD to many classes of items at once."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
import pandas as pd
from scipy.special import ndtr

from jaxmem.analysis.averaging import deviation_average
from jaxmem.analysis.classes import Classes, labelled
from jaxmem.analysis.misfit import ChiSquare, chi_square
from jaxmem.analysis.shape import Curvature, regress
from jaxmem.core.checks import listed
from jaxmem.inference.fitting import Fit, fit
from jaxmem.inference.roles import Names
from jaxmem.io.tally import names
from jaxmem.models import UVSD
from jaxmem.tasks import Items, Recognition

_COLUMN = "fitted_class"


@dataclass(frozen=True)
class SimultaneousFit:
    """The result of `simultaneous_fit`.

    Attributes
    ----------
    table
        A row for each group and old/new comparison, with the fit's ``outcome`` and ``at_fault``:
        ``slope`` S = σ_n / σ_o, ``intercept`` I = (μ_o − μ_n) / σ_o, ``D_prime`` = I / S,
        ``d_a`` = (μ_o − μ_n) / √((σ_n² + σ_o²) / 2), ``d_e`` = 2 (μ_o − μ_n) / (σ_n + σ_o) and
        ``area`` = Φ(d_a / √2). They are missing where a mean or SD that they need is at fault.
    distributions
        A row for each group and class: ``trials``, ``mu``, ``sigma`` and their standard errors,
        in SDs of the reference lures.
    chi_square
        The test of each group's fit.
    fit
        The underlying `Fit`, which has the criteria and the likelihood. It knows the classes by
        the column ``fitted_class``, and calls all but the reference "old".
    """

    table: pd.DataFrame
    distributions: pd.DataFrame
    chi_square: ChiSquare
    fit: Fit
    reference: dict[str, Hashable]
    classes: Classes = field(repr=False)
    mu: np.ndarray = field(repr=False)
    sigma: np.ndarray = field(repr=False)

    def __repr__(self) -> str:
        notes = [f"the reference class is {self.reference}"]
        if self.classes.pooled:
            notes.append(f"pooled over {', '.join(map(str, self.classes.pooled))}")
        if missing := self.table["slope"].isna().sum():
            notes.append(f"{missing} of {len(self.table)} comparisons have no estimate")
        return "\n".join([*self.fit.overview(), *notes, repr(self.table)])

    def curvature(self, *, p_below: float | None = 0.10) -> Curvature:
        """Quadratic regressions for the groups whose chi-square test has p below ``p_below``.

        The default is Heathcote's. None takes every group.
        """
        if p_below is None:
            return regress(self.classes, np.ones(len(self.classes.groups), bool))
        if not (isinstance(p_below, Real) and 0 < p_below < 1):
            raise ValueError(f"p_below must be between 0 and 1, or None; got {p_below!r}")
        return regress(self.classes, (self.chi_square.table["p"] < p_below).to_numpy())

    def average_zroc(self, over: Names = "subject") -> pd.DataFrame:
        """The z-ROC of the mean parameters, plus the mean deviation from each group's own fit.

        Unlike a mean of z values, it is not bent by the loss of the people whose rates are 0 or 1.

        Parameters
        ----------
        over
            The columns of ``by=`` to average over. The others are kept apart.

        Returns
        -------
        pandas.DataFrame
            A row for each comparison and ``cut``. For ``false_alarm`` and for ``hit`` it has
            ``model_z_*`` (the mean model), ``z_*`` (that plus the mean deviation), ``margin_*``
            (1.96 SD / √n of the deviations) and ``n_*``. ``fits`` counts the groups used, and
            ``left_out`` those without an estimate. A criterion's mean is over its finite values.
        """
        cuts = range(1, self.classes.counts.shape[-1])
        criteria = self.fit.table[[f"criteria_{cut}" for cut in cuts]].to_numpy()
        return deviation_average(self.classes, self.mu, self.sigma, criteria, names(over))


def simultaneous_fit(
    data: pd.DataFrame,
    *,
    conditions: Names = None,
    reference: Mapping[str, Hashable] | None = None,
    by: Names = "subject",
    ratings: int | None = None,
    pool: Names = None,
    progress: bool = True,
) -> SimultaneousFit:
    """Fit normal distributions to every class of items at once, with one set of criteria.

    One class of lures is N(0, 1). Every other class, old or new, has its own mean and SD.
    Conditions that may use different criteria belong in ``by=``, which fits them apart.

    Parameters
    ----------
    data, conditions, by, ratings, pool
        As in `roc`.
    reference
        The conditions of the N(0, 1) lures, as in ``{"frequency": "high"}``; by default the
        first class of lures. It sets the scale of ``distributions``, and not the comparisons.
    """
    classes = Classes.of(data, conditions, by, ratings, pool)
    if classes.counts.shape[-1] < 3:
        raise ValueError("a z-ROC's slope needs at least 3 ratings; for yes/no data, use yes_no")
    old, new = classes.pairs()
    base = _reference(classes, reference)
    labels = ["/".join(map(str, label.values())) for label in classes.labels]
    if len(set(labels)) < len(labels):
        raise ValueError(f"two classes have the same name when written out: {listed(labels, 20)}")
    fitted = _fit(classes, labels, base, progress)

    def gathered(pattern: str, at_base: float) -> np.ndarray:
        known = {pattern.format(labels[base]): at_base}
        return fitted.table.assign(**known)[[pattern.format(x) for x in labels]].to_numpy(float)

    mu, sigma = gathered("mu[{}]", 0), gathered("sigma[{}]", 1)
    errors = {name: gathered(name + "[{}]_se", np.nan) for name in ("mu", "sigma")}
    status = {name: fitted.table[name].to_numpy()[:, None] for name in ("outcome", "at_fault")}
    # Such an estimate is only where the search stopped, and would swamp any mean.
    faults = np.array([[f"[{x}]" in text for x in labels] for text in fitted.table["at_fault"]])
    faults |= (classes.trials == 0) | (status["outcome"] == "failed")
    mu, sigma = (np.where(faults, np.nan, x) for x in (mu, sigma))
    table = classes.by_pair(
        _measures(mu[:, old] - mu[:, new], sigma[:, old], sigma[:, new]) | status
    )
    values = {"trials": classes.trials, "mu": mu, "sigma": sigma}
    values |= {f"{name}_se": np.where(faults, np.nan, error) for name, error in errors.items()}
    distributions = classes.table(pd.DataFrame(classes.labels), classes.trials > 0, values | status)
    return SimultaneousFit(
        table, distributions, chi_square(fitted), fitted, classes.labels[base], classes, mu, sigma
    )


def _reference(classes: Classes, wanted: Mapping[str, Hashable] | None) -> int:
    lures = classes.having("new")
    if wanted is None:
        wanted = classes.labels[lures[0]]
    if not isinstance(wanted, Mapping):
        raise TypeError(f"reference must map conditions to levels, got {wanted!r}")
    found = [index for index in lures if wanted.items() <= classes.labels[index].items()]
    if len(found) != 1:
        known = listed([classes.labels[index] for index in lures])
        raise ValueError(f"reference={dict(wanted)} must match one class of lures among {known}")
    lacking = (classes.trials[:, found[0]] == 0) & classes.trials[:, lures].any(1)
    if lacking.any():
        raise ValueError(
            f"{classes.groups[lacking].iloc[0].to_dict()} has lures, but none of the reference "
            f"class {classes.labels[found[0]]}. Choose another with reference=; a condition that "
            "differs between people belongs in by="
        )
    return found[0]


def _fit(classes: Classes, labels: list[str], base: int, progress: bool) -> Fit:
    """UVSD frees the mean and SD of targets only, so every class but one is given as targets."""
    status = ["new" if index == base else "old" for index in range(len(labels))]
    kinds = pd.DataFrame({_COLUMN: labels, "status": status})
    scale = classes.counts.shape[-1]
    values = {"rating": np.arange(1, scale + 1), "count": classes.counts.astype(np.int64)}
    cells = labelled(classes.groups, kinds, np.ones(classes.trials.shape, bool), values)
    items = dict.fromkeys(labels, Items(1, lures=0)) | {labels[base]: Items(0, lures=1)}
    task = Recognition(ratings=scale, classes=items, column=_COLUMN)
    vary = {"mu": _COLUMN, "sigma": _COLUMN}
    return fit(UVSD(), cells, task, by=list(classes.groups), vary=vary, progress=progress)


def _measures(distance: np.ndarray, old: np.ndarray, new: np.ndarray) -> dict[str, np.ndarray]:
    """From the distance between two means, and the SDs."""
    return {
        "slope": new / old,
        "intercept": distance / old,
        "D_prime": distance / new,
        "d_a": distance / np.sqrt((old**2 + new**2) / 2),
        "d_e": distance / ((old + new) / 2),
        "area": ndtr(distance / np.hypot(old, new)),
    }
