"""Fits to the classic results of forgetting, fan, learning, cued recall and interference.

Run ``python examples/cued_recall.py FOLDER``, for a folder with the four files named below.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import jaxmem as jm
from jaxmem import models, tasks

folder, activation = (
    Path(sys.argv[1]),
    [models.ACTE, models.ACTStar, models.ACTR, models.RationalMemory],
)


def report(title: str, kinds: list, data: pd.DataFrame, task: object, **options: object) -> dict:
    fits = {kind.__name__: jm.fit(kind(), data, task, **options) for kind in kinds}
    print(f"\n{title}\n{jm.compare(fits).round(4).to_string()}", flush=True)
    return fits


savings = pd.DataFrame(
    {
        "delay": [0.33, 1, 8.8, 24, 48, 144, 744],
        "savings": [58.2, 44.2, 35.8, 33.7, 27.8, 25.4, 21.1],
    }
)
task = tasks.Retention(savings["delay"], measure="savings")
laws = [models.PowerLaw, models.ExponentialLaw]
power = report("Ebbinghaus (1885)", laws, savings, task, by=None, loss="log_squares")["PowerLaw"]
print(f"ln a = {np.log(power.model.scale):.3f}, b = {power.model.rate:.4f}")

data = jm.read(folder / "actr_fan_anderson1974.csv", columns={"latency": "rt_s"})
report("Fan, Anderson (1974)", activation, data, tasks.Fan(), by=None, loss="squares")

data = jm.read(
    folder / "actr_paired_anderson1981.csv", columns={"correct": "p_correct", "latency": "rt_s"}
)
task = tasks.PairedAssociates(20, 8, seconds=10, latency=True)
report("Paired associates, Anderson (1981)", activation, data, task, by=None, loss="squares")

data = jm.read(folder / "cued_recall_abac_dapolito.csv")
# The file gives neither the list's length nor its pace.
task = tasks.Interference(9, paradigm="A-C", ab_presentations=[1, 2, 3], ac_presentations=1)
kinds = [models.SAM, models.ContextFluctuation, models.ACTE, models.ACTStar, models.ACTR]
report("A-B, A-C: DaPolito", kinds, data, task, by=None, pool="test")

data, task = jm.read(folder / "cued_recall_criss2011_e1.csv"), tasks.CuedRecall(20, seconds=2)
formula = "~ cue_frequency + target_frequency"
varied = {
    models.SAM: "association", models.Minerva2: "learning_rate", models.TODAM: "encoding_rate",
    models.CHARM: "fidelity", models.MatrixModel: "learning_rate",
}  # fmt: skip
fits = {
    kind.__name__: jm.fit(kind(), data, task, vary={name: formula}) for kind, name in varied.items()
}
print(f"\nCued recall, Criss, Aue and Smith (2011)\n{jm.compare(fits).round(1).to_string()}")
print(fits["SAM"].effects.round(4).to_string())
