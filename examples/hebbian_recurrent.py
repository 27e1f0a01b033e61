"""Dennis's Hebbian recurrent network against the simple one, simulated.

It saves hebbian_recurrent.png.
"""

from itertools import permutations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import ndtri

import jaxmem as jm
from jaxmem.models import HRN, SRN
from jaxmem.tasks import StudyProbePause

NETWORKS, WORDS = 128, 5
LISTS = np.array(list(permutations(range(1, WORDS + 1), 3)))
LABELS = np.where(LISTS[:, 2] == 1, "a last", np.where((LISTS == 1).any(1), "a earlier", "no a"))
COMMON, RECURRING = {"high": 3, "low": 1}, {"high": 1, "low": 3}


def learned(name: str) -> jm.Training:
    """Both have the size and rate at which the SRN did best."""
    kind, spread, lists = {"HRN": (HRN, 0.1, 4000), "SRN": (SRN, 0.5, 40_000)}[name]
    model = kind(hidden=32, learning_rate=0.035, spread=spread)
    return jm.train(model, StudyProbePause(WORDS, training=lists, checks=20), networks=NETWORKS)


def trees(training: jm.Training) -> list[jm.analysis.Clusters]:
    """Each network's hidden states after the third word, of every possible list."""
    states = training.probe(np.c_[LISTS, LISTS[:, 0]]).hidden[:, :, 2]
    return [jm.analysis.clusters(own, LABELS) for own in states]


def separations(found: list[jm.analysis.Clusters]) -> pd.DataFrame:
    kinds = "a last", "a earlier"
    return pd.DataFrame({kind: [own.separation(kind, "no a") for own in found] for kind in kinds})


def generalization() -> pd.DataFrame:
    """Trained on 60 lists, where three words in 12 make 220 sets."""
    task = StudyProbePause(12, training=5000, examples=60, checks=10, tests=100)
    return jm.train(HRN(), task, networks=NETWORKS).table


def frequency_effect(frequencies: dict, recurrences: dict) -> pd.DataFrame:
    """Each network's hits, false alarms and d′ for each class, on an unbiased test."""
    task = StudyProbePause(
        12, training=8000, checks=1, tests=200, frequencies=frequencies, recurrences=recurrences
    )
    table = jm.train(HRN(), task, networks=NETWORKS).table
    said = table.groupby(["network", "frequency", "status"])["old"].sum().unstack()
    rates = (said + 0.5) / 201
    d_prime = ndtri(rates["old"]) - ndtri(rates["new"])
    return pd.DataFrame({"hits": rates["old"], "false alarms": rates["new"], "d′": d_prime})


if __name__ == "__main__":
    figure, axes = plt.subplots(2, 3, figsize=(14, 10), layout="constrained")
    runs = {name: learned(name) for name in ("HRN", "SRN")}
    both = pd.concat({name: run.table for name, run in runs.items()}, names=["model"]).reset_index()
    jm.plot.training_curves(both, by="model", ax=axes[0, 0]).set(xscale="log", title="Learning")
    means = both.groupby(["model", "trained"])["correct"].mean()
    print("Lists to 90% correct", means[means > 0.9].groupby("model").head(1).round(2), sep="\n")

    table = generalization()
    jm.plot.training_curves(table, by="novel", ax=axes[1, 0]).set_title("HRN, on 60 lists")
    print(table.query("trained == 5000").groupby("novel")["correct"].mean().round(3))

    for ax, (name, run) in zip(axes[:, 1], runs.items(), strict=True):
        found = trees(run)
        jm.plot.dendrogram(found[0], ax).set_title(name)
        print(
            f"{name}: separation from lists with no a", separations(found).mean().round(2), sep="\n"
        )

    equal = dict.fromkeys(COMMON, 1)
    settings = {"Statistics of text": (COMMON, RECURRING), "Equal statistics": (equal, equal)}
    for ax, (name, statistics) in zip(axes[:, 2], settings.items(), strict=True):
        each = frequency_effect(*statistics).groupby("frequency")
        print(name, each.mean().round(3), sep="\n")
        each["d′"].mean().plot.bar(
            ax=ax, yerr=1.96 * each["d′"].sem(), rot=0, title=name, xlabel="Word frequency",
            ylabel="d′ (95% interval)",
        )  # fmt: skip
    figure.savefig("hebbian_recurrent.png", dpi=150)
