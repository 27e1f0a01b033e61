"""From arrays to long tables."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxmem.tasks.design import Design

MAX_ROWS = 500_000_000


def check_rows(rows: int, remedy: str) -> None:
    if rows > MAX_ROWS:
        raise ValueError(f"the table would have {rows:,} rows; the limit is {MAX_ROWS:,}. {remedy}")


def cell_table(
    design: Design, groups: Mapping[str, Any], values: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """A row for each cell of ``values[groups, rows, responses]``."""
    rows, responses = np.indices((len(design.rows()), design.responses)).reshape(2, -1)
    if design.is_plain:
        return long_table(design, groups, rows, design.lead.outcomes(responses + 1), values)
    parts = []
    for _, task, own in design.blocks():
        cells = np.flatnonzero(
            (rows >= own.start) & (rows < own.stop) & (responses < task.responses)
        )
        parts.append(pd.DataFrame(task.outcomes(responses[cells] + 1), cells))
    outcomes = pd.concat(parts)
    cells = outcomes.index.to_numpy()
    values = {name: x.reshape(len(x), -1)[:, cells] for name, x in values.items()}
    return long_table(design, groups, rows[cells], dict(outcomes.items()), values)


def long_table(
    design: Design,
    groups: Mapping[str, Any],
    rows: np.ndarray,
    described: Mapping[str, np.ndarray],
    values: Mapping[str, np.ndarray],
) -> pd.DataFrame:
    """Repeat the design's ``rows`` and their ``described`` columns for every group."""
    size = len(next(iter(values.values())))
    every = np.tile(rows, size)
    table = {name: np.repeat(np.asarray(column), len(rows)) for name, column in groups.items()}
    known = design.rows()
    table |= {name: _take([row[name] for row in known], every) for name in design.columns}
    table |= {name: np.tile(column, size) for name, column in described.items()}
    table |= {name: column.reshape(-1) for name, column in values.items()}
    return pd.DataFrame(table, copy=False)


def rows_table(design: Design, rows: np.ndarray) -> pd.DataFrame:
    """The columns of some of the design's rows."""
    known = design.rows()
    table = {name: _take([row[name] for row in known], rows) for name in design.columns}
    return pd.DataFrame(table, index=range(len(rows)))


def _take(labels: Sequence[Hashable], codes: np.ndarray) -> Any:
    return pd.Series(labels).array.take(codes)
