"""Whether the networks' default free parameters are calibrated.

Run ``python -m benchmarks.network_calibration`` with ``fit`` or ``sample``, and perhaps name the
designs. A model's own name stands for its example task.
"""

import sys

import jaxmem as jm
from benchmarks.recall_calibration import by_fitting, by_sampling
from jaxmem import models
from jaxmem.tasks import CuedRecall, Interference, Recognition

RATED, _DECAYING = Recognition(16, 4, lists=8), ("linearassociator", "bsb", "sdm", "autoassociator")


def placed(model: jm.Model) -> jm.Model:
    """The default criteria suit no decay, which is outside its plausible range."""
    new = jm.train(model.replace(decay=0.12), Recognition(16)).table.query("status == 'new'")
    return model.replace(criteria=new["familiarity"].quantile([0.4, 0.7, 0.9]).to_numpy())


DESIGNS = {name: (model(), None) for name, model in models.NETWORKS.items()}
ONLY_FITTED = {
    "linear-cued": (models.LinearAssociator(), CuedRecall(12, lists=16)),
    "sdm-cued": (models.SDM(), CuedRecall(24, lists=8)),
    "art1-recognition": (models.ART1(), RATED),
    "backprop-recognition": (models.Backprop(), RATED),
    **{f"{name}-recognition": (models.ALL[name](), RATED) for name in _DECAYING},
    "backprop-interference": (models.Backprop(rehearsals=8), Interference(8, 4)),
}

if __name__ == "__main__":
    job, every = sys.argv[1], DESIGNS | ONLY_FITTED
    for name in sys.argv[2:] or (every if job == "fit" else DESIGNS):
        model, task = every[name]
        model = placed(model) if task is RATED and model.sensitivity == "decay" else model
        task = task or model.example_task()
        print(f"\n{name}: {task}", flush=True)
        {"fit": by_fitting, "sample": by_sampling}[job](model, task)
