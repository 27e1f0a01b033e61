"""A table of a model's parameters."""

import inspect
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields

import numpy as np
import pandas as pd

from jaxmem.core import Model, Prior
from jaxmem.core.parameter import show
from jaxmem.inference.priors import resolved
from jaxmem.inference.roles import Fixed, Names, Roles, Vary
from jaxmem.tasks.design import Design, Tasks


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


def described(kind: type[Model]) -> str:
    """A model's docstring, parameters and options as Markdown, for help and for the reference."""
    text = re.sub(r"``(.+?)``", r"`\1`", inspect.cleandoc(kind.__doc__ or ""), flags=re.DOTALL)
    model, lines = kind(), [re.split(r"\n+(?:Examples|Parameters)\n-+\n", text)[0], ""]
    free = set[str]()
    with suppress(TypeError):
        free = Design.of(model.example_task()).free_by_default(model, {})
    for name, spec in kind.specs().items():
        facts = [
            spec.support.description,
            f"default {show(spec.default)}" * (spec.default is not None),
            "free" * (name in free),
        ]
        symbol, meaning = (
            f" ({spec.symbol})" * bool(spec.symbol),
            f"{spec.meaning}; " * bool(spec.meaning),
        )
        lines.append(f"- `{name}`{symbol}: {meaning}{', '.join(filter(None, facts))}")
    options = [
        f"`{x.name}={getattr(model, x.name)!r}`"
        for x in fields(kind)
        if x.repr and x.name not in kind.specs()
    ]
    return "\n".join(lines + ["", f"Options: {', '.join(options)}."] * bool(options)).strip()


def _described(prior: Prior) -> str:
    return f"median {show(np.array(prior.median))}, sd {prior.sd:g}, spread {prior.spread:g}"
