"""What a study is to do, as data that can be sent to a worker."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import product
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from jaxmem.core import Model
from jaxmem.core.checks import listed, one_of, whole_number
from jaxmem.core.model import check_is_model
from jaxmem.core.parameter import as_value, show
from jaxmem.inference.fitting import Fit
from jaxmem.inference.schedule import Schedule
from jaxmem.simulation import Population

MAX_CASES, MAX_SUBJECTS = 10_000, 1_000_000
# Subjects who share a seed. Changing it would change the results of every large study.
_BLOCK = 2**16


class Case(NamedTuple):
    """One generating model at one design. ``truth`` may be a model that holds a fitted group."""

    labels: dict[str, Any]
    name: str
    model: Model
    task: Any
    subjects: int
    truth: Any


class Chunk(NamedTuple):
    """Replicates ``start`` to ``stop`` of a block with this seed, after ``first`` of its case."""

    case: int
    first: int
    seed: int
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True, eq=False)
class Plan:
    """The arguments of `recover`. With no ``candidates``, the generating model alone is fitted."""

    cases: tuple[Case, ...]
    candidates: Mapping[str, Model] | None
    fits_itself: bool
    replicates: int
    method: str
    is_pooled: bool
    is_swept: bool
    fixed: Any
    free: Any
    shared: Any
    vary: Any
    correlated: Any
    covariates: pd.DataFrame | None
    conditions: Any
    priors: Any
    interval: float
    schedule: Schedule
    seed: int
    batch_size: int | None

    def chunks(self, sizes: Sequence[int]) -> Iterator[Chunk]:
        """Of at most these many replicates for each case. No result depends on them."""
        for number, (case, size) in enumerate(zip(self.cases, sizes, strict=True)):
            block = max(1, _BLOCK // case.subjects)
            for first in range(0, self.replicates, block):
                streams = np.random.SeedSequence(self.seed, spawn_key=[4, number, first // block])
                seed = int(streams.generate_state(1, np.uint64)[0] >> 1)
                length = min(block, self.replicates - first)
                even = -(-length // -(-length // size))
                for start in range(0, length, even):
                    own = seed if number or first else self.seed
                    yield Chunk(number, first + start, own, start, min(start + even, length))


def named(models: Any) -> dict[str, Model]:
    """One model, a list of them or ``{name: model}``, by name."""
    is_many = isinstance(models, Mapping | list | tuple) and len(models)
    each = list(models.values() if isinstance(models, Mapping) else models) if is_many else [models]
    for model in each:
        check_is_model(model)
    labels = map(str, models) if isinstance(models, Mapping) else (type(x).__name__ for x in each)
    if len(found := dict(zip(labels, each, strict=True))) < len(each):
        raise ValueError("two of the models are of one class; give them as {name: model}")
    return found


def cases_of(
    models: Mapping[str, Model], task: Any, subjects: int, truth: Any, sweep: Mapping[str, Sequence]
) -> tuple[Case, ...]:
    """Every combination of a design, a truth and a generating model."""
    designs, truths, cases = _crossed("sweep", sweep), _truths(truth, models), []
    whole_number(
        "the number of designs × truths × models",
        len(designs) * len(truths) * len(models),
        1,
        MAX_CASES,
    )
    if "trials_per_subject" in sweep:
        raise ValueError("'trials_per_subject' is the name of a result, so it cannot be swept")
    for design in designs:
        sizes = {name: value for name, value in design.items() if name != "subjects"}
        if sizes and not callable(task):
            raise TypeError(
                f"to sweep {listed(sizes)}, task must be a function of them, such as "
                "jm.tasks.Recognition or functools.partial(jm.tasks.Recognition, ratings=4)"
            )
        own = task(**sizes) if callable(task) else task
        count = whole_number("subjects", design.get("subjects", subjects), 1, MAX_SUBJECTS)
        shown = {name: _label(value, sweep[name]) for name, value in design.items()}
        for (labels, source), (name, model) in product(truths, models.items()):
            cases.append(Case(shown | labels, name, model, own, count, source))
    return tuple(cases)


def check_levels(argument: str, levels: Any) -> None:
    is_sound = isinstance(levels, Mapping) and all(
        hasattr(own, "__len__") and not isinstance(own, str | Mapping) and len(own)
        for own in levels.values()
    )
    if not is_sound:
        raise TypeError(f"{argument} must map each name to a list of values, got {levels!r}")


def _crossed(argument: str, levels: Any) -> list[dict[str, Any]]:
    check_levels(argument, levels)
    levels = {n: x.tolist() if hasattr(x, "tolist") else x for n, x in levels.items()}
    size = np.prod([len(own) for own in levels.values()], dtype=float)
    whole_number(f"the number of combinations in {argument}", int(size), 1, MAX_CASES)
    for name, own in levels.items():
        if len({_label(value, own) for value in own}) < len(own):
            raise ValueError(f"{argument} has the same value of {name} twice")
    return [dict(zip(levels, values, strict=True)) for values in product(*levels.values())]


def _label(value: Any, levels: Sequence) -> Any:
    """A number of the same type as the other levels, or else text."""
    if all(isinstance(own, int | float | np.number) for own in levels):
        return np.result_type(*levels).type(value).item()
    return show(value) if isinstance(value, np.ndarray) else str(value)


def _truths(truth: Any, models: Mapping[str, Model]) -> list[tuple[dict, Any]]:
    if isinstance(truth, str):
        one_of("truth", truth, ("ranges", "prior"))
    if isinstance(truth, str | Population | None):
        return [({}, truth)]
    if isinstance(truth, Fit):
        return [({}, _group(truth, models))]
    if (
        isinstance(truth, Mapping)
        and truth
        and all(isinstance(x, Population) for x in truth.values())
    ):
        return [({"truth": str(name)}, own) for name, own in truth.items()]
    if not isinstance(truth, Mapping) or not truth:
        raise TypeError(
            "truth must be 'ranges', 'prior', a jm.Population, {label: Population}, a grid "
            f"{{parameter: values}} or the result of jm.fit; got {truth!r}"
        )
    return [
        (
            {f"grid_{name}": _label(value, list(truth[name])) for name, value in point.items()},
            Population(median={name: as_value(value) for name, value in point.items()}, sd={}),
        )
        for point in _crossed("a grid", truth)
    ]


def _group(fit: Fit, models: Mapping[str, Model]) -> Model:
    """The subjects whose values are all known."""
    if {type(model) for model in models.values()} != {type(fit.model)}:
        raise ValueError(f"truth is a fit of {type(fit.model).__name__}, not of {listed(models)}")
    for model, own in product(models.values(), fields(fit.model)):
        given, fitted = getattr(model, own.name), getattr(fit.model, own.name)
        if own.repr and own.name not in model.specs() and given != fitted:
            raise ValueError(
                f"truth was fitted with {own.name}={fitted!r}, but the model has {given!r}"
            )
    people = fit.model.with_values({"emulators": ()}).broadcast(len(fit.table))
    kept = fit.table["outcome"].isin(["converged", "boundary"]).to_numpy(copy=True)
    for values in jax.tree.leaves(people):
        kept &= ~np.isnan(values).reshape(len(kept), -1).any(1)
    if not kept.any():
        raise ValueError(
            "no group in the fit has an estimate of every value, to serve as the truth"
        )
    return jax.tree.map(lambda x: x[kept], people)
