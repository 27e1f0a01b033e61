"""Fit the choice models to confusion matrices, and scale Ekman's colours.

Usage: python examples/scaling.py FOLDER [confusions] [colours]

The folder holds ident_confusions.csv (collected by Sims, 2018) and sim_ekman1954_colours.csv
(Ekman, 1954).
"""

import sys
from pathlib import Path

import pandas as pd

import jaxmem as jm


def confusions(folder: Path) -> pd.DataFrame:
    models = {
        "choice": jm.models.SimilarityChoice(),
        "exponential": jm.models.MDSChoice(),
        "gaussian": jm.models.MDSChoice(gradient=2),
    }
    tables = {
        (name, label): jm.fit(model, data, by=None).table[["parameters", "g2", "aic", "outcome"]]
        for name, data in jm.read(folder / "ident_confusions.csv").groupby("dataset", sort=False)
        for label, model in models.items()
    }
    return pd.concat(tables).droplevel(-1)


def colours(folder: Path) -> pd.DataFrame:
    names = {"first": "wavelength1_nm", "second": "wavelength2_nm"}
    return jm.read(folder / "sim_ekman1954_colours.csv", columns=names)


if __name__ == "__main__":
    folder, wanted = Path(sys.argv[1]), sys.argv[2:] or ["confusions", "colours"]
    if "confusions" in wanted:
        print(confusions(folder).round(1).to_string())
    if "colours" in wanted:
        data = colours(folder)
        fit = jm.fit(jm.models.MDS(transform="exponential"), data, by=None, loss="squares")
        ordinal = jm.analysis.nonmetric_scaling(data)
        print(*fit.overview(), f"nonmetric stress {ordinal.stress:.4f}", sep="\n")
        ax = jm.plot.configuration(fit.model.coordinates, ordinal.coordinates.index)
        ax.figure.savefig("colours.png", dpi=150)
