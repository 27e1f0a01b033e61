"""Fit models to each person in a file of ratings, and compare them.

Usage: python examples/compare_models.py FILE LIST_LENGTH [PROCESS_MODEL ...]

The detection models are always fitted. The process models, by default MINERVA 2 alone, depend on
the length of the study list, which a table of ratings does not record.
"""

import sys

import pandas as pd

import jaxmem as jm

data, process = jm.read(sys.argv[1]), sys.argv[3:] or ["minerva2"]
task = jm.tasks.Recognition(list_length=int(sys.argv[2]), ratings=int(data["rating"].max()))
detection = [name for name, model in jm.models.RECOGNITION.items() if model.likelihood == "exact"]
fits = {name: jm.fit(jm.models.ALL[name](), data, task) for name in detection + process}

outcomes = pd.DataFrame({name: fit.table["outcome"].value_counts() for name, fit in fits.items()})
table = jm.compare(fits)[["parameters", "g2", "delta_aic", "delta_bic"]]
print(table.join(outcomes.T.fillna(0).astype(int)).round(3).to_string())
for name in process:
    free = fits[name].model.sensitivity
    print(f"\n{name}'s {free}, assuming lists of {task.list_length}:")
    print(fits[name].table[free].quantile([0.05, 0.5, 0.95]).round(3).to_string())
