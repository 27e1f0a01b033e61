"""From the command line's words, and from TOML, to models, tasks and data."""

import runpy
import tomllib
from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import jaxmem as jm
from jaxmem.cli.options import Choices, Reading, Setup, Words
from jaxmem.core import EvidenceModel, Model, Simulator
from jaxmem.core.checks import listed
lazy from jaxmem.io.columns import has_judgements
lazy from jaxmem.io.designs import scale_of

MODELS = {
    name.lower(): name
    for name in jm.models.__all__
    if name not in ("ALL", "NETWORKS", "RECOGNITION", "DetectionModel")
}
_READY = (
    "list_length",
    "list_strength",
    "word_frequency",
    "category_length",
    "five_four",
    "six_types",
)
_TASKS = {kind.__name__.lower(): kind for kind in (*jm.tasks.ALL, jm.tasks.ResponseSequence)} | {
    name: getattr(jm.tasks, name) for name in _READY
}
_CLASSES = {
    "cuedrecall": jm.tasks.CuedPairs, "pairrecognition": jm.tasks.Pairs,
    "cuedrecognition": jm.tasks.Pairs,
}  # fmt: skip
USUAL = {"kind": "recognition", "list_length": 32, "lists": 4}


def names(given: Words) -> list[str]:
    """Names from a repeated option, each of which may hold several with commas between."""
    return [name.strip() for item in given or () for name in item.split(",")]


def pairs(option: str, given: Words) -> dict[str, str]:
    result: dict[str, str] = {}
    for item in given or ():
        name, _, value = (part.strip() for part in item.partition("="))
        if not (name and value):
            raise ValueError(f"{option} takes NAME=VALUE, got {item!r}")
        if result.setdefault(name, value) != value:
            raise ValueError(f"{option} gives {name} twice")
    return result


def named[T](what: str, name: object, known: Mapping[str, T]) -> T:
    if str(name).lower() not in known:
        raise ValueError(f"there is no {what} {name!r}; choose from {listed(known, 100)}")
    return known[str(name).lower()]


def toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is not TOML in UTF-8: {error}") from None


def table(name: str, given: Any) -> dict:
    if not isinstance(given, dict):
        raise ValueError(f"{name} must be a table of names and values, got {given!r}")
    return dict(given)


def value(text: str) -> Any:
    """As TOML reads it; or numbers with commas between, none, or else the text."""
    try:
        return tomllib.loads(f"x = {text}")["x"]
    except tomllib.TOMLDecodeError:
        try:
            numbers = [float(part) for part in text.split(",")]
        except ValueError:
            return None if text.lower() == "none" else text
    is_whole = all(own.is_integer() for own in numbers)
    return numbers[0] if len(numbers) == 1 else list(map(int, numbers)) if is_whole else numbers


def with_levels(given: dict) -> dict:
    """A table within one, ``{column = {label = value}}``, is `Levels`."""

    def levels(name: str, own: dict) -> jm.Levels:
        if len(own) != 1 or not isinstance(next(iter(own.values())), dict):
            raise ValueError(f"write the levels of {name} as {{column = {{a = 1.0, b = 1.5}}}}")
        return jm.Levels(*next(iter(own.items())))

    return {name: levels(name, x) if isinstance(x, dict) else x for name, x in given.items()}


def is_model(word: str) -> bool:
    return word.lower() in MODELS or ".py:" in word


def model_class(word: str) -> type[Model]:
    """``FILE.py:Class`` runs that file, but not what it keeps under ``__main__``."""
    if ".py:" not in word:
        return getattr(jm.models, named("model", word, MODELS))  # type: ignore[no-any-return]
    path, _, name = word.rpartition(":")
    kind = runpy.run_path(path, run_name=Path(path).stem).get(name)
    if not (isinstance(kind, type) and issubclass(kind, Model)):
        raise ValueError(f"{path} defines no model {name!r}")
    return kind


def made(kind: type[Model], values: dict[str, Any]) -> Model:
    known = [own.name for own in fields(kind) if own.repr]
    for name, own in values.items():
        if name not in known:
            raise ValueError(
                f"{kind.__name__} has no parameter {name!r}; it has {listed(known, 30)}"
            )
        default = kind.__dataclass_fields__[name].default
        if isinstance(own, str) and (name in kind.specs() or isinstance(default, int | float)):
            raise ValueError(f"{name} takes numbers, got {own!r}")
        is_vector = name in kind.specs() and kind.spec(name).support.vector
        values[name] = [own] if is_vector and isinstance(own, int | float) else own
    return kind(**with_levels(values))


def model(word: str, setup: Setup) -> tuple[Model, list[str]]:
    """The model with these values, and the parameters to hold."""
    kind, fixed = model_class(word), pairs("--fixed", setup.fixed)
    given = pairs("--set", [*(setup.values or ()), *(setup.fixed or ())])
    found = made(kind, {name: value(text) for name, text in given.items()})
    return found, [name for name in fixed if name in kind.specs()]


def task_settings(setup: Setup) -> dict[str, Any]:
    sizes = {name: getattr(setup, name) for name in ("ratings", "list_length", "lists")}
    given = {name: value(text) for name, text in pairs("--task-set", setup.task_set).items()}
    given |= {name: size for name, size in sizes.items() if size is not None}
    if setup.task is None or not setup.task.lower().endswith(".toml"):
        return given | ({} if setup.task is None else {"kind": setup.task})
    whole = toml(Path(setup.task))
    return table("task", whole.get("task", whole)) | given


def task_of(given: dict, is_swept: bool = False) -> Any:
    values = dict(given)
    name = str(values.pop("kind", "recognition")).lower()
    if "classes" in values:
        classes, kind = table("task.classes", values["classes"]), _CLASSES.get(name, jm.tasks.Items)
        values["classes"] = {n: kind(**table(f"task.classes.{n}", x)) for n, x in classes.items()}
    task = partial(named("task", name, _TASKS), **values)
    return task if is_swept else task()


def completed(given: dict, models: list[Model], unset: set[str]) -> dict:
    """With no kind, a task starts from the usual list of recognition, if that suits the models."""
    if "kind" in given:
        return given
    if not all(jm.tasks.Recognition().accepts(own) for own in models):
        kind = type(models[0].example_task()).__name__.lower()
        raise ValueError(f"it must name its task, as in --task {kind}, or kind = {kind!r}")
    unset = unset | ({"list_length"} if "classes" in given else set())
    return {name: x for name, x in USUAL.items() if name not in unset} | given


def task(setup: Setup, model: Model, data: Any = None) -> Any:
    """None stands for the model's example, or for the task that the data determine."""
    given = task_settings(setup)
    if given.get("kind") == "example":
        if len(given) > 1:
            raise ValueError("the example task cannot be changed; name a task with --task")
        return model.example_task()
    if data is None:
        return task_of(completed(given, [model], set())) if given else None
    is_rated = "status" in data and has_judgements(data)
    if str(given.get("kind", "recognition")).lower() != "recognition" or not is_rated:
        return (
            task_of(given if "kind" in given else completed(given, [model], set()))
            if given
            else None
        )
    if not {"list_length", "classes"} & set(given) and isinstance(model, EvidenceModel | Simulator):
        raise ValueError(f"{type(model).__name__} depends on the study list: give --list-length")
    return (
        task_of(given if "ratings" in given else given | {"ratings": scale_of(data)})
        if given
        else None
    )


def estimated(choices: Choices) -> dict[str, Any]:
    """The verbs' ``free``, ``shared``, ``vary`` and ``priors``."""
    formulas = [
        own.replace("~", "=~", 1) if "=" not in own.partition("~")[0] else own
        for own in choices.vary or ()
        if "~" in own
    ]
    plain = names([own for own in choices.vary or () if "~" not in own])
    priors = {
        name: table(f"--prior {name}", value(x))
        for name, x in pairs("--prior", choices.prior).items()
    }
    return {
        "free": names(choices.free), "shared": names(choices.shared),
        "vary": pairs("--vary", plain + formulas) or None,
        "priors": {name: jm.Prior(**own) for name, own in priors.items()} or None,
    }  # fmt: skip


def data(files: list[str], reading: Reading) -> tuple[Any, dict[str, Any]]:
    """The table, and the verbs' ``by`` and ``pool``."""

    def meant(given: dict[str, str]) -> dict[str, Any]:
        return {name: None if own.lower() == "none" else own for name, own in given.items()}

    recodes = [own.partition(":") for own in reading.recode or ()]
    if not all(colon for _, colon, _ in recodes) or len({own[0] for own in recodes}) < len(recodes):
        raise ValueError("--recode takes each column once, as in status:1=old,2=new")
    found = jm.read(
        files[0] if len(files) == 1 else files, columns=meant(pairs("--column", reading.column)),
        where={name: names([own]) for name, own in pairs("--where", reading.where).items()},
        recode={name: meant(pairs("--recode", names([codes]))) for name, _, codes in recodes},
        scale=value(reading.scale or "none"), wide=reading.wide, sheet=reading.sheet,
    )  # fmt: skip
    groups = names(reading.by) or ["subject"]
    is_pooled = [name.lower() for name in groups] == ["none"]
    return found, {"by": None if is_pooled else groups, "pool": names(reading.pool)}
