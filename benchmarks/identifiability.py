"""What a table of ratings says about each memory parameter, beside those that are usually free.

Run ``python -m benchmarks.identifiability``. Each figure is a standard error as a share of the
parameter's default value, from the expected information of 1,000 independent trials of each kind.
"""

import jax
import numpy as np
import pandas as pd

import jaxmem as jm
from jaxmem.tasks import Items, Recognition

TRIALS, STEP = 1000, 1e-4
DESIGNS = {
    "one class": Recognition(32),
    "two strengths": Recognition(classes={1: Items(16), 3: Items(16, repetitions=3)}),
}


def relative_errors(model: jm.Model, task: Recognition) -> dict[str, float]:
    model = task.bind(model.replace(**model.smoothing(task)))
    weights = (TRIALS / np.asarray(task.probabilities(model))) ** 0.5

    def slope(name: str, step: np.ndarray) -> np.ndarray:
        ends = (model.replace(**{name: getattr(model, name) + s}) for s in (step, -step))
        return (weights * np.subtract(*map(task.probabilities, ends))).ravel() / (2 * STEP)

    unit = model.unit("criteria", task)
    criteria = [slope("criteria", step) for step in STEP * unit * np.eye(task.ratings - 1)]
    slopes = {
        name: slope(name, STEP * getattr(model, name))
        for name in model.specs()
        if np.ndim(value := getattr(model, name)) == 0 and value and name != "noise"
    }
    errors = {}
    for name, own in slopes.items():
        others = np.transpose(criteria + [slopes[model.sensitivity]] * (name != model.sensitivity))
        left = np.linalg.norm(own - others @ np.linalg.lstsq(others, own)[0])
        errors[name] = 1 / left if left > 0.01 else np.inf
    return errors


def main() -> None:
    for name, kind in jm.models.RECOGNITION.items():
        if kind.likelihood == "numerical":
            with jax.enable_x64(True):
                table = {label: relative_errors(kind(), task) for label, task in DESIGNS.items()}
            print(f"\n{name}\n{pd.DataFrame(table).round(2).to_string()}", flush=True)


if __name__ == "__main__":
    main()
