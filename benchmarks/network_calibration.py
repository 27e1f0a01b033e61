"""Whether the networks' default free parameters are calibrated.

Run ``python -m benchmarks.network_calibration`` with ``fit`` or ``sample``, and perhaps name the
designs. A model's own name stands for its example task.
"""

import sys

from benchmarks.recall_calibration import by_fitting, by_sampling
from jaxmem import models
from jaxmem.tasks import CuedRecall, Interference, Recognition

DESIGNS = {name: (model(), None) for name, model in models.NETWORKS.items()}
ONLY_FITTED = {
    "linear-cued": (models.LinearAssociator(), CuedRecall(12, lists=16)),
    "sdm-cued": (models.SDM(), CuedRecall(24, lists=8)),
    "autoassociator-recognition": (models.Autoassociator(), Recognition(24, 4, lists=8)),
    "backprop-interference": (models.Backprop(rehearsals=8), Interference(8, 4)),
}

if __name__ == "__main__":
    job, every = sys.argv[1], DESIGNS | ONLY_FITTED
    for name in sys.argv[2:] or (every if job == "fit" else DESIGNS):
        model, task = every[name]
        task = task or model.example_task()
        print(f"\n{name}: {task}", flush=True)
        {"fit": by_fitting, "sample": by_sampling}[job](model, task)
