"""From a TOML file or the command line's words to a recovery study."""

import inspect
import tomllib
from contextlib import nullcontext
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

lazy from distributed import Client

import jaxmem as jm
from jaxmem.cli import arguments
from jaxmem.cli.output import Format, emit, say
from jaxmem.core.checks import listed

_TASKS = {kind.__name__.lower(): kind for kind in jm.tasks.ALL} | {
    name: getattr(jm.tasks, name)
    for name in (
        "list_length",
        "list_strength",
        "word_frequency",
        "category_length",
        "five_four",
        "six_types",
    )
}
_CLASSES = {
    "cuedrecall": jm.tasks.CuedPairs, "pairrecognition": jm.tasks.Pairs,
    "cuedrecognition": jm.tasks.Pairs,
}  # fmt: skip
_ON_THE_LINE = {"out", "shard", "executor", "progress"}
_USUAL = {"kind": "recognition", "list_length": 32, "lists": 4}


def settings(words: list[str], fixed: dict[str, str], sizes: dict, given: dict) -> dict[str, Any]:
    """The arguments of `recover`. Options that were left out are None."""
    sizes, given = ({n: x for n, x in own.items() if x is not None} for own in (sizes, given))
    if len(words) == 1 and words[0].lower().endswith(".toml"):
        if fixed:
            raise ValueError("--fixed goes with a model's name; in a file, write fixed = {mu = 1}")
        return _from_file(Path(words[0]), sizes) | given
    made = [arguments.model(word, fixed) for word in words]
    task = _task(_USUAL | sizes) if sizes else None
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
    try:
        own = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is not TOML in UTF-8: {error}") from None
    known = set(inspect.signature(jm.recover).parameters) - _ON_THE_LINE
    if unknown := sorted(set(own) - known):
        raise ValueError(f"{path} has {listed(unknown)}; a study takes {listed(sorted(known), 50)}")
    if "model" not in own:
        raise ValueError(f'{path} needs a model, as in model = "uvsd"')
    for name in ("model", "fit_model"):
        own |= {name: _models(own[name])} if name in own else {}
    swept = set(_table("sweep", own.get("sweep", {}))) - {"subjects"}
    if both := sorted(swept & {*sizes, *_table("task", own.get("task", {}))}):
        raise ValueError(f"{listed(both)} is swept, so it cannot also be set for the task")
    if sizes or swept or "task" in own:
        given = own.get("task", {}) | sizes
        if "kind" not in given:
            if not all(
                isinstance(x.example_task(), jm.tasks.Recognition) for x in own["model"].values()
            ):
                raise ValueError(f'{path} must name its task, as in task = {{kind = "retention"}}')
            unset = swept | ({"list_length"} if "classes" in given else set())
            given = {name: x for name, x in _USUAL.items() if name not in unset} | given
        own["task"] = _task(given, is_swept=bool(swept))
    if isinstance(own.get("fixed"), dict):
        own["fixed"] = _values(own["fixed"])
    if "priors" in own:
        priors = _table("priors", own["priors"]).items()
        own["priors"] = {name: jm.Prior(**_table(f"priors.{name}", x)) for name, x in priors}
    own |= {"by": None} if own.get("by") == "none" else {}
    return own | ({"truth": _truth(own, path.parent)} if isinstance(own.get("truth"), dict) else {})


def _table(name: str, given: Any) -> dict:
    if not isinstance(given, dict):
        raise ValueError(f"{name} must be a table, as in [{name}], got {given!r}")
    return dict(given)


def _values(given: dict) -> dict:
    """A table within one, ``{column = {label = value}}``, is `Levels`."""

    def levels(name: str, own: dict) -> jm.Levels:
        if len(own) != 1 or not isinstance(*own.values(), dict):  # type: ignore[call-arg]
            raise ValueError(f"write the levels of {name} as {{column = {{a = 1.0, b = 1.5}}}}")
        return jm.Levels(*next(iter(own.items())))

    return {name: levels(name, x) if isinstance(x, dict) else x for name, x in given.items()}


def _models(given: Any) -> Any:
    """A name, a table with a ``kind`` and perhaps a ``name``, or a list of those."""
    models: dict[str, jm.Model] = {}
    for own in given if isinstance(given, list) else [given]:
        values = dict(own) if isinstance(own, dict) else {"kind": own}
        kind = arguments.named("model", values.pop("kind", None), jm.models.ALL)
        if (name := str(values.pop("name", kind.__name__))) in models:
            raise ValueError(f"two models are called {name}; give one a name of its own")
        models[name] = kind(**_values(values))
    return models


def _task(given: dict, is_swept: bool = False) -> Any:
    values = dict(given)
    name = str(values.pop("kind", "recognition")).lower()
    if "classes" in values:
        classes, kind = (
            _table("task.classes", values["classes"]),
            _CLASSES.get(name, jm.tasks.Items),
        )
        values["classes"] = {n: kind(**_table(f"task.classes.{n}", x)) for n, x in classes.items()}
    task = partial(arguments.named("task", name, _TASKS), **values)
    return task if is_swept else task()


def _truth(study: dict, folder: Path) -> Any:
    given = study["truth"]
    if set(given) == {"grid"}:
        return _table("truth.grid", given["grid"])
    if set(given) == {"populations"}:
        each = _table("truth.populations", given["populations"]).items()
        return {name: _population(_table(f"truth.populations.{name}", x)) for name, x in each}
    if "data" not in given:
        return _population(given)
    if len(study["model"]) > 1 or set(given) - {"data", "columns", "task"}:
        raise ValueError("truth.data takes one model, and beside it only columns and task")
    task = _task(_table("truth.task", given["task"])) if "task" in given else None
    data = jm.read(folder / str(given["data"]), columns=given.get("columns"))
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
    return jm.Population(**given | {"median": _values(_table("median", given.get("median", {})))})
