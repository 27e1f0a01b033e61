"""Fit the models that store pairs to each person in Buchler, Light and Reder's (2008) Experiment 1.

Usage: python examples/pairs.py FILE [MODEL ...]

FILE has a row for each study and test trial. People named each probe's status, and those answers
are taken to be four ratings of one familiarity: new, one word old, rearranged, intact. Subjects
1 to 13 lack many responses and are left out. Everyone's lists have the structure of the first's.
"""

import sys

import pandas as pd

import jaxmem as jm

RATINGS = {"new_new": 1, "old_new": 2, "new_old": 2, "rearranged": 3, "intact": 4}
STATUSES = {"new_new": "new", "old_new": "mixed", "new_old": "mixed"}


def experiment(file):
    """The answered test trials, and the task."""
    trials = pd.read_csv(file).query("subject >= 14")
    trials["pair"] = list(zip(trials["word1"], trials["word2"], strict=True))
    first = trials[trials["subject"] == trials["subject"].min()]
    study, test = (first[first["phase"] == phase] for phase in ("study", "test"))
    tested = {condition: own["pair"] for condition, own in test.groupby("condition")}
    task = jm.tasks.PairRecognition(
        studied=study["pair"], tested=tested, column="condition", ratings=4
    )
    answered = trials.dropna(subset="response")
    data = answered[["subject", "condition"]].assign(
        status=answered["status"].replace(STATUSES), rating=answered["response"].map(RATINGS)
    )
    return data, task


def fits(data, task, names):
    for name in names:
        vary = {"mu": "condition"} if name in ("uvsd", "dpsd") else None
        yield name, jm.fit(jm.models.ALL[name](), data, task, vary=vary)


if __name__ == "__main__":
    data, task = experiment(sys.argv[1])
    pair_models = [
        name
        for name, model in jm.models.RECOGNITION.items()
        if model.likelihood == "numerical" and task.accepts(model())
    ]
    found = dict(fits(data, task, sys.argv[2:] or ["uvsd", "dpsd", *pair_models]))
    for fit in found.values():
        print(*fit.overview(), sep="\n", end="\n\n")
    print(jm.compare(found).round().to_string())
