"""One set of SAM's parameters for the six serial-position curves of Murdock (1962).

Run ``python examples/murdock.py FILE [LOSS ...]``, for a table with the columns list_length,
seconds_per_item, list, output_position and serial_position. It saves murdock.png.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import jaxmem as jm

CONDITION = ["list_length", "seconds_per_item"]

data = jm.read(sys.argv[1])
conditions = list(data[CONDITION].drop_duplicates().itertuples(index=False, name=None))
tasks = {tuple(CONDITION): {own: jm.tasks.FreeRecall(*own, lists=200) for own in conditions}}
curves = {"Data": jm.analysis.serial_position(data, by=CONDITION)}

for loss in sys.argv[2:] or ["squares", "likelihood"]:
    fit = jm.fit(jm.models.SAM(), data, tasks, by=None, loss=loss)
    fresh = jm.simulate(fit.model, tasks, subjects=100, seed=1)
    curves[loss] = jm.analysis.serial_position(fresh, by=CONDITION)
    both = curves["Data"].merge(curves[loss], on=[*CONDITION, "input"])
    rmse = np.sqrt(((both["recall_x"] - both["recall_y"]) ** 2).mean())
    print(*fit.overview(), fit.table.iloc[0].to_string(), sep="\n")
    print(f"{loss}: RMSE {rmse:.4f} on 20,000 fresh lists of each kind", flush=True)

figure, axes = plt.subplots(
    1,
    len(conditions),
    figsize=(3 * len(conditions), 3.2),
    sharey=True,
    squeeze=False,
    layout="constrained",
)
for ax, own in zip(axes[0], conditions, strict=True):
    parts = {
        name: table[(table[CONDITION] == list(own)).all(axis=1)] for name, table in curves.items()
    }
    jm.plot.serial_position(parts, ax).set_title("{} words, {} s each".format(*own))
figure.savefig("murdock.png", dpi=120)
