"""Catastrophic interference (McCloskey and Cohen, 1989) and Ratcliff's (1990) flat d′, simulated.

It saves interference.png.
"""

import matplotlib.pyplot as plt
import pandas as pd

import jaxmem as jm
from jaxmem.models import ART1, Backprop
from jaxmem.tasks import Recognition, SequentialLearning

NETWORKS = 200
TYPICAL = Backprop(momentum=0.9)
CONDITIONS = {
    "Back-propagation, in turn": (TYPICAL, SequentialLearning(epochs=(50, 50), every=2)),
    "Back-propagation, interleaved": (
        TYPICAL, SequentialLearning(epochs=(50, 50), every=2, interleaved=True),
    ),
    "ART 1, in turn": (ART1(), SequentialLearning(epochs=(4, 4), every=1)),
}  # fmt: skip


def sensitivity(model: jm.Model, rehearsals: list[int]) -> pd.DataFrame:
    """Ratcliff's d′ for the first half of a list of 16, and for its last item."""
    rows = {}
    for count in rehearsals:
        table = jm.train(model.replace(rehearsals=count), Recognition(16), networks=NETWORKS).table
        new = table.query("status == 'new'")["familiarity"]
        table["d"] = (table["familiarity"] - new.mean()) / new.std()
        kinds = {"early": "position <= 8", "last": "position == 16"}
        rows[count] = {name: table.query(which)["d"].mean() for name, which in kinds.items()}
    return pd.DataFrame(rows).T.rename_axis("rehearsals")


if __name__ == "__main__":
    figure, axes = plt.subplots(2, 2, figsize=(9, 7), layout="constrained")
    for ax, (title, (model, task)) in zip(axes.flat, CONDITIONS.items(), strict=False):
        table = jm.train(model, task, networks=NETWORKS).table
        jm.plot.training_curves(table, ax=ax).set(title=title, ylim=(0, 1.02))
        means = table.pivot_table("correct", "epoch", "tested")
        print(title, means.loc[[task.epochs[0], sum(task.epochs)]].round(2), sep="\n")
    found = sensitivity(Backprop(), [1, 4, 16, 64])
    print(found.round(2))
    found.plot(
        ax=axes[1, 1], logx=True, style=["o-", "s--"], color=jm.plot.figures.COLOURS[:2],
        xlabel="Learning trials for each item", ylabel="d′", title="Back-propagation, recognition",
    )  # fmt: skip
    figure.savefig("interference.png", dpi=150)
