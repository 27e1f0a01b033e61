"""How often 90% intervals cover the true values of simulated data.

Run ``python -m benchmarks.calibration fit`` or ``python -m benchmarks.calibration sample``, and
optionally name the models. A parameter passes if the 99% binomial interval of its coverage
overlaps 85–95%.
"""

import sys

import pandas as pd
from scipy.stats import binomtest

import jaxmem as jm

USUAL = jm.tasks.Recognition(list_length=32, ratings=6, lists=4)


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
    designs = [(model(), USUAL) for model in jm.models.ALL.values()]
    designs += [
        (jm.models.Minerva2(), jm.tasks.Recognition(list_length=100)),
        (jm.models.Minerva2(), jm.tasks.Recognition(list_length=8, lists=16)),
        (jm.models.Minerva2(), jm.tasks.Recognition(list_length=32, ratings=2, lists=4)),
        (jm.models.Minerva2(zero_rate=0), USUAL),
        (jm.models.BCDMEM(), jm.tasks.Recognition(list_length=32, lists=16)),
    ]
    for model, task in designs:
        if names and type(model).__name__.lower() not in names:
            continue
        study = jm.recover(model, task, replicates=1000, seed=0)
        print(f"\n{model}\n{task}\n{scored(study, 1000).to_string()}", flush=True)


def by_sampling(names: list[str]) -> None:
    for name in names or [n for n, m in jm.models.ALL.items() if m.likelihood == "numerical"]:
        model = jm.models.ALL[name]()
        study = jm.recover(model, USUAL, method="sample", replicates=200, subjects=10, seed=0)
        print(f"\n{model}\n{USUAL}\n{scored(study, 200).to_string()}", flush=True)


if __name__ == "__main__":
    {"fit": by_fitting, "sample": by_sampling}[sys.argv[1]](sys.argv[2:])
