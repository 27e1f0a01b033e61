"""Hierarchical posteriors: their speed against NumPyro by hand, and whether they converge.

Run ``python -m benchmarks.hierarchical`` with ``uvsd``, ``process``, ``items``, ``svi`` or
``black-box``. The first and third need ``JAXMEM_REFERENCE_DIR``; the others simulate their data.
"""

import os
import resource
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.baselines.hierarchical import sampler
from benchmarks.measure import Timing, race

STEPS = "chain", "draw"
_GAPS = "means within {:.2f} SD; SDs {:.2f} to {:.2f} times"


def data_file(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(os.environ["JAXMEM_REFERENCE_DIR"]) / "data" / name)


def human_counts(subjects: int, trials: int | None) -> np.ndarray:
    """Some of the 459 people at random, and if ``trials`` is given that many of each status."""
    table = data_file("roc_klauer_kellen2015_6point.csv")
    counts = table.pivot_table("count", "subject", ["status", "rating"], "sum")[["old", "new"]]
    rng = np.random.default_rng(0)
    counts = counts.to_numpy(int).reshape(-1, 2, 6)[np.sort(rng.permutation(459)[:subjects])]
    if trials:
        return np.array([[rng.multivariate_hypergeometric(x, trials) for x in s] for s in counts])
    return counts


def uvsd(kind: str, counts: np.ndarray) -> Callable:
    """Each call has a new seed, and gives the group level's draws and the divergences.

    A baseline's first call only compiles, since a run can take minutes.
    """
    seeds, compiled = count(), cache(partial(sampler, counts, centred=kind == "centred"))
    if kind != "jaxmem":
        return lambda: compiled()(seed) if (seed := next(seeds)) else bool(compiled())
    import jaxmem as jm

    subject, status, rating = np.indices(counts.shape).reshape(3, -1)
    columns = {"subject": subject, "status": np.array(["old", "new"])[status], "rating": rating + 1}
    data = pd.DataFrame(columns | {"count": counts.ravel()})

    def call() -> tuple[np.ndarray, int]:
        tree = jm.sample(jm.models.UVSD(), data, seed=next(seeds), progress=False)
        names = [f"{name}_{x}" for x in ("loc", "scale") for name in ("mu", "sigma", "criteria")]
        draws = np.dstack([tree["posterior"][name] for name in names])
        return draws, int(tree["sample_stats"]["diverging"].sum())

    return call


def against_numpyro(sizes: list[str]) -> None:
    from arviz_stats.base import array_stats

    print("| Subjects | Trials | Sampler | ESS/s | jaxmem's lead | ESS | Compiling, s", end=" ")
    print("| Later, s | Peak MB | Divergences | Largest gap, in MC errors |")
    for subjects in map(int, sizes or (40, 459)):
        for trials in (None, 6):
            counts, kinds = human_counts(subjects, trials), ("jaxmem", "centred", "non-centred")
            timings = race({kind: partial(uvsd, kind, counts) for kind in kinds}, rounds=1)
            draws = {kind: timing.result[0].astype(float) for kind, timing in timings.items()}
            sizes = {k: array_stats.ess(x, chain_axis=0, draw_axis=1) for k, x in draws.items()}
            errors = {k: array_stats.mcse(x, chain_axis=0, draw_axis=1) for k, x in draws.items()}
            rates = {kind: sizes[kind].min() / timings[kind].steady for kind in kinds}
            for kind, (first, steady, peak, (_, diverging)) in timings.items():
                compiling = first - steady * (kind == "jaxmem")
                gaps = (draws[kind] - draws["jaxmem"]).mean((0, 1))
                gap = np.abs(gaps / np.hypot(errors[kind], errors["jaxmem"])).max()
                print(
                    f"| {subjects} | {counts.sum() / subjects:.0f} | {kind} | {rates[kind]:,.1f} "
                    f"| {rates['jaxmem'] / rates[kind]:.1f}× | {sizes[kind].min():,.0f} "
                    f"| {compiling:.1f} | {steady:.1f} | {peak:,.0f} | {diverging} | {gap:.1f} |",
                    flush=True,
                )


def simulated(name: str, subjects: int = 40) -> tuple:
    import jaxmem as jm

    model, task = jm.models.ALL[name](), jm.tasks.Recognition(list_length=32, ratings=6, lists=4)
    data = jm.simulate(model, task, subjects=subjects, counts=True, population=jm.Population())
    return model, data, task


def posterior(name: str, subjects: int = 40, **options: object) -> Callable:
    import jaxmem as jm

    arguments = simulated(name, subjects)

    def call() -> dict:
        tree = jm.sample(*arguments, progress=False, **options)
        group = tree["posterior"].dataset.drop_dims("subject")
        diverging = int(np.sum(tree["sample_stats"].get("diverging", 0)))
        return tree.attrs | {"diverging": diverging, "group": group}

    return call


def plain_uvsd() -> Callable:
    """The non-centred model on simulated data of the same design."""
    import numpyro

    numpyro.set_host_device_count(4)
    return uvsd("non-centred", simulated("uvsd")[1]["count"].to_numpy().reshape(-1, 2, 6))


def row(label: str, timing: Timing, usual: float) -> str:
    found = timing.result
    return (
        f"| {label} | {timing.steady:.1f} | {timing.steady / usual:.2f} | {timing.first:.0f} "
        f"| {timing.peak:,.0f} | {found['worst_r_hat']:.3f} | {found['worst_ess']:,.0f} "
        f"| {found['diverging']} |"
    )


def process_models(names: list[str]) -> None:
    names = names or ["minerva2", "rem", "sam", "todam"]
    timings = race({"": plain_uvsd} | {name: partial(posterior, name) for name in names}, rounds=1)
    plain = timings.pop("")
    print(f"Non-centred UVSD: {plain.steady:.1f} s, after compiling for {plain.first:.1f} s")
    print("| Model | Later, s | Ratio | First call, s | Peak MB | R-hat | ESS | Divergences |")
    print(*(row(name, timing, plain.steady) for name, timing in timings.items()), sep="\n")


def gaps(reference: object, other: object) -> tuple[float, float, float]:
    """The largest gap between means in the reference's SDs, and the range of the SDs' ratio."""
    shifts, ratios = (
        np.concatenate([x.to_numpy().ravel() for x in (own / reference.std(STEPS)).values()])
        for own in (other.mean(STEPS) - reference.mean(STEPS), other.std(STEPS))
    )
    return np.abs(shifts).max(), ratios.min(), ratios.max()


def variational(sizes: list[str]) -> None:
    print("| Method | Later, s | Ratio | First call, s | Peak MB | R-hat | ESS | Divergences |")
    for subjects in map(int, sizes or [1000]):
        run = partial(posterior, "uvsd", subjects, pointwise=False)
        timings = race({x: partial(run, method=x) for x in ("nuts", "svi")}, rounds=1)
        print(*(row(x, own, timings["nuts"].steady) for x, own in timings.items()), sep="\n")
        found = gaps(*(timing.result["group"] for timing in timings.values()))
        print("Group level:", _GAPS.format(*found))


def items(_: list[str]) -> None:
    import arviz_stats

    import jaxmem as jm

    data, start = data_file("roc_pratte2010_trials.csv"), time.perf_counter()
    vary = {"mu": "~ lag_centered + (1 | subject) + (1 | item)", "criteria": "~ (1 | item)"}
    tree = jm.sample(jm.models.UVSD(), data, vary=vary)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(f"{len(data):,} trials: {time.perf_counter() - start:.0f} s, {peak:,.0f} MB", tree.attrs)
    print(int(tree["sample_stats"]["diverging"].sum()), "divergences")
    names = ["mu_loc", "mu_scale", "sigma_median", "mu_item_scale", "criteria_item_scale"]
    print(arviz_stats.summary(tree, var_names=names).to_string())


def black_box(_: list[str]) -> None:
    import jaxmem as jm

    model, _, task = simulated("minerva2")
    start = time.perf_counter()
    learned = jm.emulate(model, task, black_box=True)
    print(f"{time.perf_counter() - start:.0f} s for {learned.emulators[0]}")
    for seed, rate in enumerate((0.5, 0.35, 0.7)):
        people = jm.Population(median={"learning_rate": rate})
        data = jm.simulate(model, task, subjects=40, counts=True, population=people, seed=seed)
        trees = [
            jm.sample(own, data, task, draws=2500, pointwise=False) for own in (model, learned)
        ]
        both = [tree["posterior"].dataset for tree in trees]
        for label, names in (("rate", "learning_rate"), ("criteria", "criteria")):
            found = gaps(*(own[[x for x in own if x.startswith(names)]] for own in both))
            print(f"L = {rate}, {label}:", _GAPS.format(*found))


if __name__ == "__main__":
    jobs = {"uvsd": against_numpyro, "process": process_models, "items": items}
    (jobs | {"svi": variational, "black-box": black_box})[sys.argv[1]](sys.argv[2:])
