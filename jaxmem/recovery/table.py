"""Setting true values beside their estimates."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from jaxmem.core.naming import named_values
from jaxmem.inference.estimates import OUTCOMES
from jaxmem.inference.layout import Layout
from jaxmem.inference.observed import Observed
from jaxmem.inference.problem import Problem
from jaxmem.recovery.methods import Found
from jaxmem.recovery.truths import Truths

_FIGURES = "true", "estimate", "lower", "upper", "rank"
_LEVEL = re.compile(r"(?<!_loc)(?<!_scale)\[.*\]")


def matched(
    truths: Truths, layout: Layout, replicates: int, unscored: Collection[str], names: list[str],
    subjects: int,
) -> np.ndarray:  # fmt: skip
    """True values ``[replicates, subjects or 1, names]``, with NaN where a name has none.

    ``layout`` is that of the truths, and ``unscored`` has the parameters to leave without.
    """
    terms = layout.per_value([entry.is_term for entry in layout.entries])
    people = named_values(truths.people) | {
        n: x for n, x, is_term in zip(layout.names, truths.natural.T, terms, strict=True) if is_term
    }
    true = np.full((replicates, max(subjects, 1), len(names)), np.nan)
    for index, label in enumerate(names):
        if any(
            re.match(rf"{name}(_\d+)*(\[|_(median|scale|loc|effect|item)|$)", label)
            for name in unscored
        ):
            continue
        # Where the truth does not vary by condition, it holds at every level.
        either = label, _LEVEL.sub("", label)
        own = next(
            (people[name].reshape(replicates, -1) for name in either if name in people), None
        )
        if own is not None and (subjects > 1 or (own == own[:, :1]).all()):
            true[..., index] = own[:, : true.shape[1]]
        elif found := [x for n in either for x in (n, f"{n}_median") if x in truths.group]:
            true[..., index] = truths.group[found[0]][:, None]
    return true


def recovery_table(parts: list[Found], problem: Problem, observed: Observed) -> pd.DataFrame:
    """A row for each estimate. Group-level and shared ones come once, with no subject.

    The first part has the subjects, who have no row for a condition that they were not given.
    """
    tables, layout = [_rows(*part) for part in parts], problem.layout
    informed = layout.per_value(problem.informed(observed.counts))
    informed = informed[:, np.isin(layout.names, parts[0].names)]
    if not informed.all():
        tables[0] = tables[0][np.tile(informed.ravel(), len(parts[0].outcome))]
    return pd.concat([table for table in tables if len(table)], ignore_index=True)


def _rows(
    names: list[str], values: np.ndarray, outcome: np.ndarray, p: np.ndarray | None
) -> pd.DataFrame:
    replicate, subject, name = np.indices(values.shape[1:]).reshape(3, -1)
    several = {"subject": pd.array(subject + 1, "Int64")} if values.shape[2] > 1 else {}
    figures = dict(zip(_FIGURES, values.reshape(len(values), -1), strict=False))
    ranks = {"rank": figures.pop("rank")} if "rank" in figures else {}
    return pd.DataFrame(
        {
            "replicate": replicate + 1,
            **several,
            "parameter": pd.Series(names).array.take(name),
            **figures,
            "outcome": pd.Series(OUTCOMES).array.take(outcome[replicate, subject]),
            **ranks,
            **({} if p is None else {"p": p.ravel()}),
        },
        copy=False,
    )
