"""The numerical likelihoods of the other tasks against a million trials of a NumPy simulation.

Run ``python -m benchmarks.tasks``. Those of forced choice leave out what the probes of a list
share, so each is tried where that matters most: with four alternatives, at the shortest list that
it takes and at a long one. Figures are as in `benchmarks.accuracy`.
"""

from collections.abc import Iterator

import jax
import numpy as np

import jaxmem as jm
from benchmarks.accuracy import QUANTILES, TRIALS
from jaxmem import tasks
from jaxmem.models.matching.rem.simulator import CEILING
from tests.oracles import choice_rates, numerical_excess, process_rating_rates, stepwise_evidence

RATINGS = len(QUANTILES) + 1
PAIRS = {
    "24 pairs": tasks.PairRecognition(24, RATINGS, intact=8, rearranged=8, mixed=8, new=8),
    "6 pairs": tasks.PairRecognition(6, RATINGS, intact=2, rearranged=2, mixed=2, new=2),
    "one word of 16 pairs": tasks.CuedRecognition(16, RATINGS, cued=False),
}
FOR_SAM = {
    "continuous": tasks.ContinuousRecognition([0, 8], 6, RATINGS),
    "categories": tasks.category_length(ratings=RATINGS),
}


def check(model: jm.Model, task: tasks.Task) -> float:
    model = task.bind(model.replace(**model.smoothing(task)))
    free, rng, excesses = model.sensitivity, np.random.default_rng(0), []
    likelihoods = task, task.accelerated(model, {free})
    for value in model.spec(free).plausible:
        point = model.replace(**{free: value})
        if isinstance(task, tasks.ForcedChoice):
            simulated, cells = choice_rates(rng, TRIALS, point, task), np.s_[..., 1]
        else:
            pilot = np.hstack(stepwise_evidence(rng, 1000, point, task.study))
            point = point.replace(criteria=np.quantile(pilot[pilot < CEILING], QUANTILES))
            simulated, cells = process_rating_rates(rng, TRIALS, point, task.study), np.s_[...]
        found = np.array([own.given(point) for own in likelihoods])
        excesses.append(numerical_excess(found[cells], *simulated) if found.min() > 0 else np.inf)
    return max(0, *excesses)


def designs(name: str, model: jm.Model) -> Iterator[tuple[str, tasks.Task]]:
    choices = [tasks.ForcedChoice(length, 4) for length in (16, 32, 64, 200)]
    choices = [task for task in choices if task.likelihood(model) == "numerical"]
    for task in choices[:1] + choices[-1:]:
        yield f"forced choice of {task.list_length}", task
    for label, task in (PAIRS | FOR_SAM if name == "sam" else PAIRS).items():
        if task.accepts(model) and task.likelihood(model) == "numerical":
            yield label, task


def main() -> None:
    worst = 0.0
    for name, kind in jm.models.RECOGNITION.items():
        for label, task in designs(name, kind()):
            with jax.enable_x64(True):
                excess = check(kind(), task)
            print(f"{name}, {label}: {excess:.2f}", flush=True)
            worst = max(worst, excess)
    if worst > 1:
        raise SystemExit("a likelihood misses the numerical standard")


if __name__ == "__main__":
    main()
