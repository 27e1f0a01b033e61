"""Each numerical likelihood against a million trials of a separately written NumPy simulation.

Run ``python -m benchmarks.accuracy``, or name the models to check. Each figure is the worst error
beyond four standard errors, as a share of its allowance (0.002, and 10% where p ≥ 0.001), so that
1 or less passes.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context

import jax
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import jaxmem as jm
from benchmarks.measure import CORES
from jaxmem.tasks import Items
from tests.oracles import numerical_excess, process_evidence, process_rating_rates

TRIALS = 1_000_000
QUANTILES = (0.001, 0.01, 0.05, 0.15, 0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 0.95, 0.99, 0.999)
LISTS = {str(count): [Items(count)] for count in (4, 8, 16, 32, 100, 500)} | {
    "4×3": [Items(4, repetitions=3)],
    "16 + 16×3": [Items(16), Items(16, repetitions=3)],
    "50×2 + 50×5": [Items(50, repetitions=2), Items(50, repetitions=5)],
    "high + low×3": [Items(16, frequency="high"), Items(16, repetitions=3, frequency="low")],
}
# Besides the defaults on four lists, these settings are checked on the list named.
VARIANTS = {
    "minerva2": [
        (name, {"features": features, "zero_rate": zeros})
        for name, features, zeros in product(list(LISTS)[:-1], (10, 20, 50, 200), (1 / 3, 0))
    ],
    "sam": [
        ("32", {"buffer": 4}),
        ("16 + 16×3", {"buffer": 4, "pair_strength": 0.2, "differentiation": 1}),
        ("16 + 16×3", {"repeats": "separate"}),
    ],
    "todam": [
        ("4", {"features": 21}),
        ("100", {"decay": 0.97, "features": 50}),
        ("16 + 16×3", {"encoding": "replacement", "features": 50}),
        ("8", {"encoding": "all-or-none", "features": 50}),
        ("16 + 16×3", {"encoding": "all-or-none", "features": 50}),
        ("32", {"continuous": True, "decay": 0.97, "features": 50}),
    ],
    "charm": [("4", {"features": 21}), ("500", {"features": 20})],
    "matchedfilter": [("4", {"features": 21})],
    "matrixmodel": [("16", {"background": 100})],
    "rem": [("16", {"copy_accuracy": 0.85, "base_rate": 0.3}), ("32", {"features": 40})],
    "mcclellandchappell": [("8", {"features": 20})],
    "bcdmem": [("32", {"context_loss": 0.1, "context_noise": 0.05})],
    "attentionlikelihood": [("32", {"marked": 0.05})],
}


def check(design: tuple[str, str, dict]) -> list[dict]:
    name, list_name, settings = design
    task = jm.tasks.Recognition(
        classes=dict(enumerate(LISTS[list_name])), ratings=len(QUANTILES) + 1
    )
    model = jm.models.ALL[name](**settings)
    if model.is_lattice(task.study):
        model = model.replace(**model.smoothing(task))
    free, rng, results = model.sensitivity, np.random.default_rng(0), []
    with jax.enable_x64(True), threadpool_limits(1):
        fitted = task.accelerated(task.bind(model), {free})
        for value in sorted({*model.spec(free).plausible, model.spec(free).default}):
            point = model.replace(**{free: value})
            lists = max(20, 5000 // task.list_length)
            pilot = np.hstack(process_evidence(rng, lists, point, task.study))
            point = point.replace(criteria=np.quantile(pilot[pilot < np.inf], QUANTILES))
            simulated = process_rating_rates(rng, TRIALS, point, task.study)
            direct, table = (np.asarray(x.given(point)) for x in (task, fitted))
            results.append(
                {
                    "model": name,
                    "list": list_name,
                    "settings": " ".join(
                        f"{key}={x:.4}" if isinstance(x, float) else f"{key}={x}"
                        for key, x in settings.items()
                    ),
                    "noise": model.noise is not None,
                    "tabulated": fitted is not task,
                    "direct": numerical_excess(direct, *simulated),
                    "in_fits": numerical_excess(table, *simulated),
                    "raw_error": np.abs(np.stack([direct, table]) - simulated[0]).max(),
                    "positive": bool(direct.min() > 0 and table.min() > 0),
                }
            )
    jax.clear_caches()
    return results


def main() -> None:
    errors, passed = ["direct", "in_fits", "raw_error"], True
    with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
        for name in sys.argv[1:] or VARIANTS:
            usual = [] if name == "minerva2" else ["4", "32", "100", "high + low×3"]
            designs = [(name, *design) for design in [*product(usual, [{}]), *VARIANTS[name]]]
            cells = pd.DataFrame([cell for found in pool.map(check, designs) for cell in found])
            keys = ["model", "list", "settings", "noise", "tabulated"]
            print(cells.groupby(keys, sort=False)[errors].max().round(4).to_string())
            worst = cells[errors].max()
            print(f"Worst of {len(cells)} cells: {worst.round(4).to_dict()}\n", flush=True)
            passed &= worst.max() <= 1 and cells["positive"].all()
    if not passed:
        raise SystemExit("a likelihood misses the numerical standard")


if __name__ == "__main__":
    main()
