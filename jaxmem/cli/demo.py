"""A tour of the main job, on simulated data."""

from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import jaxmem as jm
from jaxmem.cli.output import emit, empty_folder
from jaxmem.io.writing import as_csv

_SUBJECTS, _REPLICATES = 24, 300


def run(out: Path | None, seed: int) -> None:
    matplotlib.use("agg")
    model, task = jm.models.Minerva2(), jm.tasks.Recognition(list_length=32, ratings=6, lists=4)
    folder = empty_folder(out, "jaxmem-demo")

    def keep(name: str, table: pd.DataFrame) -> None:
        (folder / f"{name}.csv").write_text(as_csv(table), encoding="utf-8")

    def draw(name: str, ax: Axes) -> None:
        ax.set_title("Simulated data")
        ax.figure.savefig(folder / f"{name}.png", dpi=150)  # type: ignore[union-attr]

    print(f"1. Simulating {_SUBJECTS} subjects from MINERVA 2, each with 4 lists of 32 items")
    people = jm.Population()
    data = jm.simulate(model, task, subjects=_SUBJECTS, seed=seed, counts=True, population=people)
    keep("simulated_data", data)

    print("\n2. Fitting four models to each subject")
    fits = {
        name: jm.fit(jm.models.ALL[name](), data, task)
        for name in ("minerva2", "uvsd", "dpsd", "evsd")
    }
    for name, fit in fits.items():
        keep(f"fit_{name}", fit.table)
    comparison = jm.compare(fits).reset_index()
    keep("comparison", comparison)
    emit(comparison[["model", "likelihood", "parameters", "g2", "delta_aic", "delta_bic"]])
    draw("roc", jm.plot.roc({name: fit.predict() for name, fit in fits.items()}))

    print("\n3. Sampling MINERVA 2's hierarchical posterior")
    tree = jm.sample(model, data, task, chains=2, warmup=300, draws=1500, seed=seed)
    posterior = pd.DataFrame(
        [
            (name, *np.quantile(tree["posterior"][name], [0.5, 0.05, 0.95]))
            for name in ("learning_rate_median", "learning_rate_scale")
        ],
        columns=["parameter", "median", "5%", "95%"],
    )
    keep("posterior", posterior)
    emit(posterior)
    print(f"Worst R-hat {tree.worst_r_hat:.3f}, smallest ESS {tree.worst_ess:.0f}")
    draw("posterior", jm.plot.intervals(tree, "learning_rate"))

    print(f"\n4. Recovering known values from {_REPLICATES} more simulated subjects")
    study = jm.recover(model, task, replicates=_REPLICATES, seed=seed)
    summary = study.summary().reset_index()
    keep("recovery", summary)
    emit(summary[["parameter", "bias", "rmse", "correlation", "coverage"]])
    draw("recovery", jm.plot.recovery(study.table, "learning_rate"))
    print(f"\nThe tables and figures are in {folder}")
