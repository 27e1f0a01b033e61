"""Whether the recall models' default free parameters are calibrated, and the others identified.

Run ``python -m benchmarks.recall_calibration`` with ``fit``, ``sample`` or ``fixed``, and perhaps
name the designs. ``fixed`` gives the standard error of each fixed parameter, as a share of its
value, if it alone were freed as well and a subject had the design's trials.
"""

import sys

import numpy as np

import jaxmem as jm
from benchmarks.calibration import scored
from jaxmem import models
from jaxmem.tasks import (
    CuedPairs,
    CuedRecall,
    Fan,
    FreeRecall,
    Interference,
    PairedAssociates,
    Retention,
    Spacing,
)

PAIRS, TIMED = CuedRecall(20, lists=8), PairedAssociates(lists=2, latency=True)
CUES = {
    "plain": CuedPairs(8),
    "semantic": CuedPairs(8, cue="semantic"),
    "moved": CuedPairs(8, context="changed"),
}
WORDS = FreeRecall(16, 2, lists=96)
DESIGNS = {
    "one-element": (models.OneElement(), None),
    "atkinson-shiffrin": (models.AtkinsonShiffrin(), None),
    "spacing": (models.ContextFluctuation(), Spacing()),
    "interference": (models.ContextFluctuation(), Interference(20, 4, delay=(0, 200, 2000))),
    "acte-fan": (models.ACTE(), Fan()),
    "act-star": (models.ACTStar(), TIMED),
    "act-r": (models.ACTR(), TIMED),
    "rational": (models.RationalMemory(), None),
    "power": (models.PowerLaw(), Retention(trials=10, measure="savings")),
    "exponential": (models.ExponentialLaw(), Retention(trials=10, measure="savings")),
    "sam-cued": (models.SAM(), CuedRecall(20, lists=8, seconds=2, latency=True)),
    "minerva2": (models.Minerva2(), PAIRS),
    "todam": (models.TODAM(), PAIRS),
    "charm": (models.CHARM(), PAIRS),
    "matrix": (models.MatrixModel(), PAIRS),
    "sam-free": (models.SAM(), WORDS),
    "metcalfe-murdock": (models.MetcalfeMurdock(), WORDS),
    "cmr": (models.CMR(), WORDS),
}
ONLY_FITTED = {
    "sam-cues": (models.SAM(), CuedRecall(lists=16, classes=CUES)),
    "sam-interference": (models.SAM(), Interference(10, 4)),
    "acte-pairs": (models.ACTE(), TIMED),
    "act-star-fan": (models.ACTStar(), Fan()),
    "act-r-fan": (models.ACTR(), Fan()),
    "rational-fan": (models.RationalMemory(), Fan()),
    "rational-pairs": (models.RationalMemory(threshold=-6.5), TIMED),
    "power-counts": (models.PowerLaw(), Retention()),
    "power-shifted": (
        models.PowerLaw(form="shifted"),
        Retention(10.0 ** np.arange(-2, 4), measure="savings"),
    ),
    "exponential-counts": (models.ExponentialLaw(), Retention()),
    "sam-categories": (models.SAM(), FreeRecall(16, 1, lists=28, categories=4)),
    "sam-part-list": (models.SAM(), FreeRecall(16, 2, lists=96, cues=6, delay=20)),
    "cmr-delayed": (models.CMR(), FreeRecall(12, lists=96, delay=8)),
}


def by_fitting(model: jm.Model, task: jm.tasks.Task) -> None:
    study = jm.recover(model, task, replicates=1000, seed=0)
    print(*study.notes, scored(study, 1000).to_string(), sep="\n")


def by_sampling(model: jm.Model, task: jm.tasks.Task) -> None:
    """Groups of 10. Where a gradient is dear they are smaller, and so is the design."""
    size = {"subjects": 10}
    if task == TIMED:
        task, size = PairedAssociates(latency=True), {"subjects": 4}
    elif isinstance(task, FreeRecall):
        task = FreeRecall(10, lists=24) if isinstance(model, models.CMR) else FreeRecall(16, 2, 28)
        size = {"subjects": 1, "by": None, "warmup": 150, "draws": 350}
    study = jm.recover(model, task, method="sample", replicates=200, seed=0, **size)
    print(f"run as {task}, {size}", scored(study, 200).to_string(), sep="\n")


def fixed(model: jm.Model, task: jm.tasks.Task) -> None:
    """From a fit to 100 times the trials, pooled."""
    data, table = jm.simulate(model, task, subjects=100), jm.parameters(model, task)
    bound = task.bind(model)
    for name in table.query("not free")["parameter"]:
        if getattr(bound, name):
            found = jm.fit(model, data, task, by=None, free=name).table.iloc[0]
            print(f"{name}: {10 * found[f'{name}_se'] / abs(found[name]):.2f}")


if __name__ == "__main__":
    job, every = sys.argv[1], DESIGNS | ONLY_FITTED
    for name in sys.argv[2:] or (every if job == "fit" else DESIGNS):
        model, task = every[name]
        task = task or model.example_task()
        print(f"\n{name}: {task}", flush=True)
        {"fit": by_fitting, "sample": by_sampling, "fixed": fixed}[job](model, task)
