"""A table of a model's parameters."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from jaxmem.core import Model, Prior
from jaxmem.core.parameter import show
from jaxmem.inference.priors import resolved
from jaxmem.inference.roles import Fixed, Names, Roles, Vary
from jaxmem.tasks.design import Tasks


def parameters(
    model: Model,
    task: Tasks | None = None,
    *,
    fixed: Fixed = None,
    free: Names = None,
    shared: Names = None,
    vary: Vary = None,
    priors: Mapping[str, Prior] | None = None,
) -> pd.DataFrame:
    """What `fit` and `sample` would do with each parameter, given the same arguments.

    Returns
    -------
    pandas.DataFrame
        A row per ``parameter``: whether it is ``free``, ``shared`` or ``varies_by`` a column,
        and its ``value``, ``support``, ``link``, ``prior``, ``plausible`` range for recovery,
        ``symbol`` and ``meaning``.
    """
    roles, design = Roles.for_task(model, task, fixed, free, shared, vary)
    model, estimated, _ = roles.resolve(design)
    used = resolved(model, design, estimated, priors)
    idle = set.intersection(*map(model.idle, design.tasks))
    return pd.DataFrame(
        {
            "parameter": name,
            "free": name in estimated,
            "shared": name in roles.shared,
            "varies_by": roles.described.get(name, ""),
            "value": show(getattr(model, name)),
            "support": spec.support.description,
            "link": spec.support.link,
            "prior": _described(used[name]) if name in used else "",
            "plausible": "{:g} to {:g}".format(*spec.plausible) if spec.plausible else "",
            "symbol": spec.symbol,
            "meaning": spec.meaning,
        }
        for name, spec in model.specs().items()
        if name not in idle
    )


def _described(prior: Prior) -> str:
    return f"median {show(np.array(prior.median))}, sd {prior.sd:g}, spread {prior.spread:g}"
