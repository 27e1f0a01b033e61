"""Fit the GCM and ALCOVE to three classic studies of categorization.

Usage: python examples/categorization.py FOLDER [nosofsky] [kruschke] [six-types]

The folder holds cat_nosofsky1989.csv (Nosofsky, 1989), cat_kruschke1993.csv (Kruschke, 1993) and
cat_nosofsky1994_shj.csv (Nosofsky, Gluck, Palmeri, McKinley and Glauthier, 1994).
"""

import sys
from pathlib import Path

import pandas as pd

import jaxmem as jm


def counted(table: pd.DataFrame, kept: list[str]) -> pd.DataFrame:
    long = table.melt(kept, ["count_cat1", "count_cat2"], "response", "count")
    return long.assign(response=long["response"].str[-1].astype(int))


def task_of(table: pd.DataFrame) -> jm.tasks.Categorization:
    stimuli = table.groupby("stimulus").first()
    return jm.tasks.Categorization(stimuli[["x1", "x2"]], stimuli["trained_category"])


def nosofsky(folder: Path) -> pd.DataFrame:
    rows = {}
    for name, table in pd.read_csv(folder / "cat_nosofsky1989.csv").groupby("condition"):
        model = jm.models.GCM(metric=2, gradient=2)
        rows[name] = jm.fit(
            model, counted(table, ["stimulus"]), task_of(table), by=None
        ).table.iloc[0]
    return pd.DataFrame(rows).T[["attention_1", "sensitivity", "bias_1", "g2", "outcome"]]


def kruschke(folder: Path) -> object:
    table = pd.read_csv(folder / "cat_kruschke1993.csv").eval("count_cat2 = n - count_cat1")
    return jm.sample(
        jm.models.GCM(metric=1), counted(table, ["subject", "stimulus"]), task_of(table)
    )


def six_types(folder: Path) -> jm.Fit:
    table = pd.read_csv(folder / "cat_nosofsky1994_shj.csv")
    means = table.assign(correct=1 - table.pop("p_error"))
    return jm.fit(jm.models.ALCOVE(), means, jm.tasks.six_types(), by=None, loss="squares")


if __name__ == "__main__":
    folder, wanted = Path(sys.argv[1]), sys.argv[2:] or ["nosofsky", "kruschke", "six-types"]
    if "nosofsky" in wanted:
        print(nosofsky(folder))
    if "kruschke" in wanted:
        posterior = kruschke(folder)
        print(posterior.attrs, "divergences:", int(posterior["sample_stats"]["diverging"].sum()))
        medians = posterior["posterior"].to_dataset()[["sensitivity_median", "attention_median"]]
        print(medians.mean(["chain", "draw"]))
    if "six-types" in wanted:
        fit = six_types(folder)
        print(
            fit.table.T, 1 - fit.predict().groupby("type")[["correct", "predicted_correct"]].mean()
        )
        jm.plot.learning_curves(fit.predict()).figure.savefig("six_types.png", dpi=150)
