"""A posterior's predictive draws as a table of trials, for the measures that take one."""

from typing import Any

import numpy as np
import pandas as pd

from jaxmem.core.checks import one_of


def predicted_trials(posterior: Any, group: str = "posterior_predictive") -> pd.DataFrame:
    """The simulated trials of free recall, paired associates or a timed task, from `sample`.

    Each data set has its own ``draw``. Free recall has a ``serial_position`` for each output, which
    is empty once recall has stopped. ``group`` may be ``prior_predictive``.
    """
    one_of("group", group, ("posterior_predictive", "prior_predictive"))
    if group not in posterior.children or "record" not in posterior[group].dims:
        raise ValueError(f"the result has no trials in {group}; its counts are in ['count']")
    data = posterior[group].to_dataset().drop_dims("observation")
    columns = {
        name.removeprefix("trial_"): x.to_numpy()
        for name, x in data.coords.items()
        if x.dims == ("record",)
    }
    trials = pd.DataFrame(columns)
    if "output_position" in trials:
        keys = [name for name in trials if name != "output_position"]
        lists = trials.groupby(keys, dropna=False, sort=False)
        trials = trials.assign(
            list=lists.ngroup() + 1, list_length=lists["output_position"].transform("max")
        )
    draws = data.sizes["chain"] * data.sizes["draw"]
    table = trials.iloc[np.tile(np.arange(len(trials)), draws)].reset_index(drop=True)
    table.insert(0, "draw", np.arange(1, draws + 1).repeat(len(trials)))
    for name, values in data.data_vars.items():
        table[name.removeprefix("trial_")] = values.to_numpy().ravel().astype(float)
    if "serial_position" in table:
        table["serial_position"] = table["serial_position"].where(table["serial_position"] > 0)
        return table.drop(columns="case")
    return table.rename(columns={"case": "item"})
