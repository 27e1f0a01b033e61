"""A posterior's predictive draws as a table of trials, for the measures that take one."""

from typing import Any

import numpy as np
import pandas as pd

from jaxmem.core.checks import one_of


def predicted_trials(posterior: Any, group: str = "posterior_predictive") -> pd.DataFrame:
    """The simulated trials of free recall, paired associates or a timed task, from `sample`.

    Each data set has its own ``draw``. Free recall is in Psifr's form, with each word's serial
    position as its ``item``. ``group`` may be ``prior_predictive``.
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
        trials["list"] = trials.groupby(keys, dropna=False, sort=False).ngroup() + 1
    draws = data.sizes["chain"] * data.sizes["draw"]
    table = trials.iloc[np.tile(np.arange(len(trials)), draws)].reset_index(drop=True)
    table.insert(0, "draw", np.arange(1, draws + 1).repeat(len(trials)))
    for name, values in data.data_vars.items():
        table[name.removeprefix("trial_")] = values.to_numpy().ravel().astype(float)
    if "serial_position" not in table:
        return table.rename(columns={"case": "item"})
    is_list = table["serial_position"].notna()
    others = [] if is_list.all() else [table[~is_list].rename(columns={"case": "item"})]
    return pd.concat([*_psifr(table[is_list].drop(columns="case")), *others], ignore_index=True)


def _psifr(outputs: pd.DataFrame) -> list[pd.DataFrame]:
    """A row for an output also holds the cue, and the studied word, with the same number."""
    own = outputs.filter(["serial_position", "cue", "category_cue", "category"])
    lists = outputs.drop(columns=own.columns).rename(columns={"output_position": "position"})
    kinds = [
        ("study", {"item": lists["position"], **own.filter(["category"])}),
        ("cue", {"item": own.get("cue")}),
        ("cue", {"category": own.get("category_cue")}),
        ("recall", {"item": own["serial_position"]}),
    ]
    return [
        lists.assign(trial_type=kind, **values)[first > 0]
        for kind, values in kinds
        if (first := next(iter(values.values()))) is not None
    ]
