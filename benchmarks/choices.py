"""Each numerical forced-choice likelihood against a million trials of a NumPy simulation.

Run ``python -m benchmarks.choices``. These likelihoods leave out what the probes of a list share,
so each model is tried where that matters most: with four alternatives, at the smallest list that
it takes and at a long one. Figures are as in `benchmarks.accuracy`.
"""

import jax
import numpy as np

import jaxmem as jm
from tests.oracles import choice_rates, numerical_excess

TRIALS = 1_000_000


def check(model: jm.Model, task: jm.tasks.ForcedChoice) -> float:
    free, rng, excesses = model.sensitivity, np.random.default_rng(0), []
    likelihoods = task, task.accelerated(model, {free})
    for value in model.spec(free).plausible:
        point = model.replace(**{free: value})
        simulated = choice_rates(rng, TRIALS, point, task)
        rates = [np.asarray(own.probabilities(point))[:, 1] for own in likelihoods]
        excesses.append(numerical_excess(np.array(rates), *simulated))
    return max(0, *excesses)


def main() -> None:
    worst = 0.0
    for name, kind in jm.models.ALL.items():
        tasks = [jm.tasks.ForcedChoice(length, 4) for length in (16, 32, 64, 200)]
        tasks = [task for task in tasks if task.likelihood(kind()) == "numerical"]
        for task in tasks[:1] + tasks[-1:]:
            with jax.enable_x64(True):
                excess = check(kind(), task)
            print(f"{name}, {task.list_length} items: {excess:.2f}", flush=True)
            worst = max(worst, excess)
    if worst > 1:
        raise SystemExit("a likelihood misses the numerical standard")


if __name__ == "__main__":
    main()
