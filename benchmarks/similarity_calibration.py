"""Whether the similarity and categorization models' default free parameters are calibrated.

Run ``python -m benchmarks.similarity_calibration`` with ``fit`` or ``sample``, and perhaps name the
designs. Coordinates are scored after alignment.
"""

import sys

import numpy as np

import jaxmem as jm
from benchmarks.calibration import scored
from jaxmem import models
from jaxmem.tasks import (
    Categorization,
    CategoryLearning,
    FactorialIdentification,
    Generalization,
    Identification,
    Judgement,
    OldNew,
    SameDifferent,
    randomization,
    six_types,
)

GRID = np.array(list(np.ndindex(4, 4)), float)
DIAGONAL = np.array([1, 1, 0, 0, 1, 0, 0, 2, 1, 0, 2, 0, 0, 0, 2, 2])
SIZES = Categorization(GRID / 2, DIAGONAL, 60)
CLOUDS = models.DecisionBound().example_task()
WEDGE = randomization([[-0.6, 0], [1, 0]], [[[1.5, 0], [0, 2]], [[0.6, 0], [0, 0.5]]], 300)
DISTANCES, SIMILARITIES = (Judgement(8, 16, measure=own) for own in ("distance", "similarity"))
PROBLEMS = six_types(16, 1, lists=8)["type"]
LEVELS = FactorialIdentification((3, 3), 200)
DESIGNS = {
    "choice": (models.SimilarityChoice(), Identification(6, 400)),
    "mds-choice": (models.MDSChoice(), Identification(8, 300)),
    "physical": (models.MDSChoice(physical=True), Identification(coordinates=GRID)),
    "gcm": (models.GCM(), SIZES),
    "gcm-old-new": (
        models.GCM(),
        OldNew(GRID / 2, [1, 1, 1, 1, 0, 0, 0, 0, 1, 0, 1, 1, 0, 0, 0, 0], 200),
    ),
    "prototype": (models.Prototype(), SIZES),
    "flmp": (models.FLMP(), None),
    "alcove": (
        models.ALCOVE(),
        {"type": {n: six_types(8, 1, lists=16)["type"][n] for n in (1, 2, 4)}},
    ),
    "configural-cue": (models.ConfiguralCue(), PROBLEMS[4]),
    "shepard-kannappan": (
        models.ShepardKannappan(),
        CategoryLearning(np.arange(8), [1, 1, 2, 2, 2, 1, 1, 2], 16, lists=8),
    ),
    "rational": (models.RationalCategorization(), six_types(4, 1, lists=16)["type"][4]),
    "regions": (models.ConsequentialRegion(), Generalization(trials=100)),
    "diffusion": (models.TraceDiffusion(), Generalization(trials=100)),
    "search": (models.VisualSearch(), None),
    "takane-sergent": (models.TakaneSergent(), None),
    "mds": (models.MDS(), DISTANCES),
    "bias": (models.SimilarityBias(), Judgement(8, 16, measure="similarity", pairs="all")),
    "contrast": (models.Contrast(), None),
    "density": (models.DistanceDensity(), Judgement(10, 16, pairs="all")),
    "probabilistic": (models.ProbabilisticMDS(), DISTANCES),
    "ashby-perrin": (models.AshbyPerrin(), None),
    "grt": (models.GRT(), None),
    "linear": (models.DecisionBound(), CLOUDS),
    "triangle": (models.Ennis(), None),
    "same-different": (models.Ennis(), SameDifferent(trials=400, coordinates=np.arange(5) / 2)),
}
ONLY_FITTED = {
    "gcm-5-4": (models.GCM(metric=1), Categorization(trials=200)),
    "gcm-normal": (models.GCM(recognition="normal"), OldNew(GRID / 2, DIAGONAL, 400)),
    "known-space": (models.MDSChoice(), Identification(coordinates=GRID / 2)),
    "nonmetric": (models.MDS(transform="monotone"), Judgement(10, 12, measure="similarity")),
    "exponential": (models.MDS(transform="exponential"), Judgement(10, 12, measure="similarity")),
    "holman-free": (models.SimilarityBias(symmetric="free"), Judgement(6, 40)),
    "hybrid": (models.SimilarityBias.hybrid([(1, 4, 7)]), Judgement(10, 16, pairs="all")),
    "anisotropic": (models.ProbabilisticMDS(covariance="diagonal"), Judgement(6, 30)),
    "grt-3x3": (models.GRT(), LEVELS),
    "minimum-distance": (models.DecisionBound(bound="minimum_distance"), CLOUDS),
    "independent": (models.DecisionBound(bound="independent"), CLOUDS),
    "bilinear": (models.DecisionBound(bound="bilinear"), WEDGE),
    "quadratic": (models.DecisionBound(bound="quadratic"), CLOUDS),
    "optimal": (models.DecisionBound(bound="optimal"), CLOUDS),
    "exemplar": (models.DecisionBound(bound="exemplar"), Categorization(GRID / 2, DIAGONAL, 200)),
    "differencing": (
        models.Ennis(rule="differencing"),
        SameDifferent(trials=100, coordinates=[0, 1]),
    ),
}


def report(study: jm.Recovery, replicates: int) -> None:
    """A row for each parameter, with the least and greatest coverage of its entries."""
    table = study.table.assign(width=lambda own: own["upper"] - own["lower"])
    found = scored(study, replicates).join(table.groupby("parameter")["width"].median())
    # An entry that only sets the units is not estimated.
    found = found[~(found["width"] < 1e-9)]
    found = found.groupby(found.index.str.replace(r"_\d+", "", regex=True), sort=False).agg(
        entries=("coverage", "size"), least=("coverage", "min"), most=("coverage", "max"),
        width=("width", "median"), unusable=("unusable", "max"), passes=("passes", "all"),
    )  # fmt: skip
    print(found.round(3).to_string(), flush=True)


def by_fitting(model: jm.Model, task: object, replicates: int = 1000) -> None:
    report(jm.recover(model, task, replicates=replicates, seed=0), replicates)


def by_sampling(model: jm.Model, task: object, replicates: int = 200) -> None:
    """One subject in each data set. Where a gradient is dear, the design is smaller."""
    if isinstance(model, models.ALCOVE | models.RationalCategorization):
        lead = task if isinstance(task, CategoryLearning) else task["type"][4]
        blocks = 2 if isinstance(model, models.RationalCategorization) else 6
        task = CategoryLearning(lead.coordinates, lead.categories, blocks, lists=8)
    size = {"subjects": 1, "by": None, "warmup": 150, "draws": 350}
    report(jm.recover(model, task, method="sample", replicates=replicates, **size), replicates)


if __name__ == "__main__":
    job, every = sys.argv[1], DESIGNS | ONLY_FITTED
    for name in sys.argv[2:] or (every if job == "fit" else DESIGNS):
        model, task = every[name]
        print(f"\n{name}", flush=True)
        {"fit": by_fitting, "sample": by_sampling}[job](model, task or model.example_task())
