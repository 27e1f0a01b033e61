"""From a TOML file or the command line's words to a recovery study."""

import inspect
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any

lazy from distributed import Client

import jaxmem as jm
from jaxmem.cli import arguments
from jaxmem.cli.arguments import table, task_of, with_levels
from jaxmem.cli.options import Format, Setup
from jaxmem.cli.output import emit, say
from jaxmem.core.checks import listed

_OF_READING = "columns", "where", "recode", "scale", "wide", "sheet"
_ON_THE_LINE = {"out", "shard", "executor", "progress"}


def settings(words: list[str], setup: Setup, given: dict) -> dict[str, Any]:
    """The arguments of `recover`. Options that were left out are None."""
    given = {name: own for name, own in given.items() if own is not None}
    if len(words) == 1 and words[0].lower().endswith(".toml"):
        if setup.fixed or setup.values:
            raise ValueError("--set and --fixed go with a model's name; a file has its own values")
        return _from_file(Path(words[0]), arguments.task_settings(setup)) | given
    made = [arguments.model(word, setup) for word in words]
    task = arguments.task(setup, made[0][0])
    return {"model": [own for own, _ in made], "task": task, "fixed": made[0][1]} | given


def run(settings: dict[str, Any], scheduler: str | None, form: Format) -> None:
    if scheduler and not find_spec("distributed"):
        raise ImportError('--scheduler needs Dask: python -m pip install "jaxmem[cluster]"')
    with Client(scheduler, set_as_default=False) if scheduler else nullcontext() as client:
        study = jm.recover(**settings, executor=client)
    if study.missing:
        say(f"This shard is done. The study lacks {study.missing:,} replicates from the others.")
        return
    emit(study.summary().reset_index(), form)
    if "fit_model" in study.keys and form is Format.TABLE:
        say("", "The share of each model's data that each fit wins, by AIC:")
        emit(study.confusion().reset_index())
    report = [f"The report is {settings['out'] / 'report.html'}"] if "out" in settings else []
    say(f"{study.likelihood} likelihood, {study.interval:.0%} intervals", *study.notes, *report)


def _from_file(path: Path, sizes: dict) -> dict[str, Any]:
    own = arguments.toml(path)
    known = set(inspect.signature(jm.recover).parameters) - _ON_THE_LINE
    if unknown := sorted(set(own) - known):
        raise ValueError(f"{path} has {listed(unknown)}; a study takes {listed(sorted(known), 50)}")
    if "model" not in own:
        raise ValueError(f'{path} needs a model, as in model = "uvsd"')
    for name in ("model", "fit_model"):
        own |= {name: _models(own[name])} if name in own else {}
    swept = set(table("sweep", own.get("sweep", {}))) - {"subjects"}
    if both := sorted(swept & {*sizes, *table("task", own.get("task", {}))}):
        raise ValueError(f"{listed(both)} is swept, so it cannot also be set for the task")
    if sizes or swept or "task" in own:
        given = arguments.completed(own.get("task", {}) | sizes, [*own["model"].values()], swept)
        own["task"] = task_of(given, is_swept=bool(swept))
    if isinstance(own.get("fixed"), dict):
        own["fixed"] = with_levels(own["fixed"])
    if "priors" in own:
        priors = table("priors", own["priors"]).items()
        own["priors"] = {name: jm.Prior(**table(f"priors.{name}", x)) for name, x in priors}
    own |= {"by": None} if own.get("by") == "none" else {}
    return own | ({"truth": _truth(own, path.parent)} if isinstance(own.get("truth"), dict) else {})


def _models(given: Any) -> Any:
    """A name, a table with a ``kind`` and perhaps a ``name``, or a list of those."""
    models: dict[str, jm.Model] = {}
    for own in given if isinstance(given, list) else [given]:
        values = dict(own) if isinstance(own, dict) else {"kind": own}
        kind = arguments.model_class(str(values.pop("kind", None)))
        if (name := str(values.pop("name", kind.__name__))) in models:
            raise ValueError(f"two models are called {name}; give one a name of its own")
        models[name] = arguments.made(kind, values)
    return models


def _truth(study: dict, folder: Path) -> Any:
    given = study["truth"]
    if set(given) == {"grid"}:
        return table("truth.grid", given["grid"])
    if set(given) == {"populations"}:
        each = table("truth.populations", given["populations"]).items()
        return {name: _population(table(f"truth.populations.{name}", x)) for name, x in each}
    if "data" not in given:
        return _population(given)
    if len(study["model"]) > 1 or set(given) - {"data", "task", *_OF_READING}:
        raise ValueError(
            "truth.data takes one model, and beside it only task and the arguments of jm.read"
        )
    task = task_of(table("truth.task", given["task"])) if "task" in given else None
    data = jm.read(folder / str(given["data"]), **{n: given[n] for n in _OF_READING if n in given})
    # With a fit_model, these describe that alone.
    known = () if "fit_model" in study else ("fixed", "free", "shared", "vary", "priors")
    roles = {name: study[name] for name in known if name in study}
    return jm.fit(*study["model"].values(), data, task, **roles)  # type: ignore[call-arg]


def _population(given: dict) -> jm.Population:
    if unknown := sorted(set(given) - {"median", "sd", "effect_sd"}):
        raise ValueError(
            f"truth has {listed(unknown)}; it takes median, sd and effect_sd, or else one of grid, "
            "populations and data"
        )
    return jm.Population(
        **given | {"median": with_levels(table("median", given.get("median", {})))}
    )
