"""How often 90% intervals cover the true values of simulated data.

Run ``python -m benchmarks.calibration`` with ``fit`` or ``sample`` for item recognition, or with
``tasks`` for fits of the others, and optionally name the models. A parameter passes if the 99%
binomial interval of its coverage overlaps 85–95%.
"""

import sys

import pandas as pd
from scipy.stats import binomtest

import jaxmem as jm

PROCESS = [name for name, model in jm.models.RECOGNITION.items() if model.likelihood == "numerical"]
USUAL = jm.tasks.Recognition(list_length=32, ratings=6, lists=4)


MANY_LISTS = jm.tasks.Recognition(list_length=32, lists=16)
TASKS = {
    "forced choice": jm.tasks.ForcedChoice(32, lists=8),
    "pairs": jm.tasks.PairRecognition(24, lists=8, intact=8, rearranged=8, mixed=8, new=8),
    "continuous": jm.tasks.ContinuousRecognition(lists=4),
    "categories": jm.tasks.category_length(lists=8),
}


def scored(study: jm.Recovery, replicates: int) -> pd.DataFrame:
    """Coverage with its interval, counting each replicate once however many subjects it has."""
    summary = study.summary()[["bias", "rmse", "correlation", "coverage", "unusable"]]
    ends = [
        binomtest(round(share * replicates), replicates).proportion_ci(0.99)
        for share in summary["coverage"]
    ]
    low, high = zip(*ends, strict=True)
    passes = [a <= 0.95 and b >= 0.85 for a, b in ends]
    return summary.assign(low=low, high=high, passes=passes).round(3)


def by_fitting(names: list[str]) -> None:
    designs = [(model(), USUAL) for model in jm.models.RECOGNITION.values()]
    designs += [
        (jm.models.Minerva2(), jm.tasks.Recognition(list_length=100)),
        (jm.models.Minerva2(), jm.tasks.Recognition(list_length=8, lists=16)),
        (jm.models.Minerva2(), jm.tasks.Recognition(list_length=32, ratings=2, lists=4)),
        (jm.models.Minerva2(zero_rate=0), USUAL),
        (jm.models.BCDMEM(), MANY_LISTS),
    ]
    for model, task in designs:
        if names and type(model).__name__.lower() not in names:
            continue
        study = jm.recover(model, task, replicates=1000, seed=0)
        print(f"\n{model}\n{task}\n{scored(study, 1000).to_string()}", flush=True)


def on_other_tasks(names: list[str]) -> None:
    for name in names or PROCESS:
        model = jm.models.ALL[name]()
        for label, task in TASKS.items():
            if task.accepts(model):
                study = jm.recover(model, task, replicates=1000, seed=0)
                print(f"\n{name}, {label}: {study.likelihood}", *study.notes, sep="\n")
                print(scored(study, 1000).to_string(), flush=True)


def by_sampling(names: list[str]) -> None:
    for name in names or ["uvsd", *PROCESS]:
        for task in [MANY_LISTS, USUAL] if name == "bcdmem" else [USUAL]:
            model = jm.models.ALL[name]()
            study = jm.recover(model, task, method="sample", replicates=200, subjects=10, seed=0)
            print(f"\n{model}\n{task}\n{scored(study, 200).to_string()}", flush=True)


if __name__ == "__main__":
    {"fit": by_fitting, "sample": by_sampling, "tasks": on_other_tasks}[sys.argv[1]](sys.argv[2:])
