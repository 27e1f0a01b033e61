"""Fit the process models to each person in three published experiments, beside UVSD and DPSD.

Usage: python examples/strength_and_frequency.py FOLDER STUDY [LENGTH [MODEL ...]]

STUDY is chen, decarlo or starns, whose tables FOLDER holds. They record each test but not its
study list, so the list is assumed to hold LENGTH (by default 1) times as many words as it must.
"""

import sys
import time
from pathlib import Path

import pandas as pd

import jaxmem as jm
from jaxmem.tasks import Items, Recognition

DETECTION = {"uvsd": "sigma", "dpsd": "recollection"}
KNOW_FREQUENCY = ("rem", "bcdmem", "attentionlikelihood")


def chen(folder, length, name, model):
    """Chen, Starns and Rotello (2015): 1, 2 or 4 presentations, some deep, in one list."""
    data = jm.read(folder / "recog_repetition_chen2015.csv")
    data["encoding"] = data["condition"].eq("rep4_deep").map({True: "deep", False: "usual"})
    classes = {
        (f"rep{n}", "usual"): Items(12 * length, targets=12, lures=0, repetitions=n)
        for n in (1, 2, 4)
    }
    classes["rep4_deep", "deep"] = Items(6 * length, targets=6, lures=0, repetitions=4)
    classes["new", "usual"] = Items(0, lures=42)
    task = Recognition(classes=classes, column=("condition", "encoding"))
    if name in DETECTION:
        return [jm.fit(model, data, task, vary=dict.fromkeys(["mu", DETECTION[name]], "condition"))]
    return [jm.fit(model, data, task, vary={model.sensitivity: "encoding"})]


def decarlo(folder, length, name, model):
    """DeCarlo (2007): high- and low-frequency words in one list."""
    data = jm.read(folder / "recog_frequency_decarlo2007.csv")
    classes = {kind: Items(70 * length, targets=70, frequency=kind) for kind in ("high", "low")}
    if name in DETECTION:
        varied = ["mu", DETECTION[name], "criteria"]
    else:
        varied = [] if name in KNOW_FREQUENCY else [model.sensitivity]
    task, vary = (
        Recognition(classes=classes, column="frequency"),
        dict.fromkeys(varied, "frequency"),
    )
    return [jm.fit(model, data, task, by=["experiment", "subject"], vary=vary)]


def starns(folder, length, name, model):
    """Starns, White and Ratcliff (2012): weak or strong tests of pure or mixed lists."""
    data = jm.read(folder / "recog_list_strength_starns2012.csv").assign(words="tested")
    varied = ["criteria", "mu", DETECTION[name]] if name in DETECTION else ["criteria"]

    def task(tested, others):
        classes = {
            "tested": Items(12 * length, targets=12, repetitions=tested),
            "others": Items(12 * length, targets=0, repetitions=others),
        }
        return Recognition(classes=classes, column="words", ratings=20, lists=5)

    tasks = {
        "pure": {"weak": task(1, 1), "strong": task(5, 5)},
        "mixed": {"weak": task(1, 5), "strong": task(5, 1)},
    }
    roles = {"by": ["experiment", "subject"], "vary": dict.fromkeys(varied, "strength")}
    return [
        jm.fit(model, people, {"strength": tasks[kind]}, **roles)
        for kind, people in data.groupby("list_type")
    ]


def summary(fits):
    people = pd.concat(fit.table for fit in fits)
    outcomes = ["converged", "boundary", "unidentified", "failed"]
    totals = people[["parameters", "g2", "aic", "bic"]].sum().round().astype(int)
    return {**totals, **people["outcome"].value_counts().reindex(outcomes, fill_value=0)}


if __name__ == "__main__":
    folder, study, length, *names = sys.argv[1:] + ["1"] * (len(sys.argv) == 3)
    process = [
        name for name, model in jm.models.RECOGNITION.items() if model.likelihood == "numerical"
    ]
    fitted = {"chen": chen, "decarlo": decarlo, "starns": starns}[study]
    rows = {}
    for name in names or [*DETECTION, *process]:
        started = time.monotonic()
        found = fitted(Path(folder), int(length), name, jm.models.ALL[name]())
        rows[name] = summary(found)
        print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    print(pd.DataFrame(rows).T.sort_values("aic").to_string())
