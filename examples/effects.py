"""Which benchmark effects each process model predicts, at its default values.

Accuracy is d′ = √2 z(area under the ROC). Weak items are shown once and strong ones three times.
"""

import jax
import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import mannwhitneyu

import jaxmem as jm
from jaxmem.tasks import Items, PairRecognition, Recognition

PAIR_LISTS = 4000
MODELS = {
    name: model()
    for name, model in jm.models.RECOGNITION.items()
    if model.likelihood == "numerical"
} | {
    "sam, differentiated": jm.models.SAM(differentiation=1),
    "todam, continuous": jm.models.TODAM(continuous=True, decay=0.999, features=4000),
}


def rates_above(model, classes, criteria=None):
    """Hit and false-alarm rates ``[classes, criteria]``, by default along the whole ROC."""
    task = Recognition(classes=dict(enumerate(classes)), ratings=2)
    if criteria is None:
        middle, sd = task.bind(model).criteria[0], model.unit("criteria", task)
        criteria = middle + sd * np.linspace(-8, 6, 100)
    task = Recognition(classes=dict(enumerate(classes)), ratings=len(criteria) + 1)
    above = 1 - np.cumsum(task.probabilities(model.replace(criteria=criteria)), 1)[:, :-1]
    return np.asarray(above[::2]), np.asarray(above[1::2])


def accuracy(hits, false_alarms):
    curves = (np.pad(x, ((0, 0), (1, 1)), constant_values=(1, 0)) for x in (hits, false_alarms))
    return 2**0.5 * ndtri(-np.trapezoid(*curves))


def slope(hits, false_alarms):
    middle = (false_alarms > 0.02) & (false_alarms < 0.7) & (hits < 0.9999)
    return np.polyfit(ndtri(false_alarms[middle]), ndtri(hits[middle]), 1)[0]


def mirrors(model):
    """Whether rare words get both more hits and fewer false alarms, at one criterion."""
    classes = [Items(16, frequency="high"), Items(16, frequency="low")]
    middle = Recognition(classes=dict(enumerate(classes)), ratings=2).bind(model).criteria
    hits, false_alarms = (x[:, 0] for x in rates_above(model, classes, middle))
    return bool(hits[1] > hits[0] + 0.005 and false_alarms[1] < false_alarms[0] - 0.005)


def association(model):
    """d′ of intact against rearranged pairs, by simulation; NaN if the model stores no pairs."""
    task = PairRecognition(32)
    if not task.accepts(model):
        return np.nan
    bound, keys = task.bind(model), jax.random.split(jax.random.key(0), PAIR_LISTS)
    evidence = jax.lax.map(lambda key: bound.evidence(key, task.study), keys, batch_size=10)
    intact, rearranged = map(np.ravel, task.study.split(evidence))
    return 2**0.5 * ndtri(mannwhitneyu(intact, rearranged).statistic / intact.size**2)


def effects(model):
    weak, long = (rates_above(model, [Items(count)]) for count in (32, 96))
    strong = rates_above(model, [Items(32, repetitions=3)])
    mixed = accuracy(*rates_above(model, [Items(16), Items(16, repetitions=3)]))
    pure = np.r_[accuracy(*weak), accuracy(*strong)]
    return {
        "d_prime": pure[0],
        "length": accuracy(*long)[0] / pure[0],
        "list_strength": (mixed[1] / mixed[0]) / (pure[1] / pure[0]),
        "mirror": mirrors(model),
        "slope_weak": slope(weak[0][0], weak[1][0]),
        "slope_strong": slope(strong[0][0], strong[1][0]),
        "intact_rearranged": association(model),
    }


def table():
    with jax.enable_x64(True):
        return pd.DataFrame([effects(model) for model in MODELS.values()], list(MODELS))


if __name__ == "__main__":
    print(table().round(2).to_string())
