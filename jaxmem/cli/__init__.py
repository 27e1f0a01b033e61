"""The ``jaxmem`` command. Its imports are lazy, so that ``--help`` is instant."""

import sys
from pathlib import Path
from typing import Annotated

import typer
lazy import pandas as pd

import jaxmem as jm
from jaxmem.cli.output import Format, emit, say
lazy from jaxmem import tasks
lazy from jaxmem.cli import arguments, studies, timing
lazy from jaxmem.cli.demo import run
lazy from jaxmem.models import ALL

app = typer.Typer(
    help=f"jaxmem {jm.__version__}: classic models of human memory, simulated and fitted.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

FormatOption = Annotated[Format, typer.Option("--format", help="A table to read, or CSV.")]


def _many(metavar: str, text: str, *flags: str) -> typer.models.OptionInfo:
    return typer.Option(*flags, metavar=metavar, help=f"{text} Repeatable.", show_default=False)


@app.command()
def models(form: FormatOption = Format.TABLE) -> None:
    """List each model with each task it can do, and its likelihood at that task's defaults."""
    every = [kind() for kind in tasks.ALL]
    rows = [
        (name, type(task).__name__.lower(), task.likelihood(model()))
        for name, model in ALL.items()
        for task in every
        if task.accepts(model())
    ]
    emit(pd.DataFrame(rows, columns=["name", "task", "likelihood"]), form)


@app.command()
def fit(
    model: Annotated[str, typer.Argument(help="A name from `jaxmem models`.")],
    file: Annotated[Path, typer.Argument(help="A CSV file of trials or counts.")],
    column: Annotated[list[str] | None, _many("STANDARD=OWN", "Rename, as in subject=ID.")] = None,
    by: Annotated[list[str] | None, _many("COLUMN", "Groups: subject, or none to pool.")] = None,
    fixed: Annotated[list[str] | None, _many("NAME=VALUE", "Hold a parameter or option.")] = None,
    free: Annotated[
        list[str] | None, _many("NAME", "Estimate one that is fixed by default.")
    ] = None,
    shared: Annotated[list[str] | None, _many("NAME", "One value for all groups.")] = None,
    vary: Annotated[list[str] | None, _many("NAME=COLUMN", "A value for each level.")] = None,
    pool: Annotated[list[str] | None, _many("COLUMN", "Add this column's levels up.")] = None,
    ratings: Annotated[int | None, typer.Option(help="Points on the rating scale.")] = None,
    list_length: Annotated[int | None, typer.Option(help="Items per study list.")] = None,
    lists: Annotated[int, typer.Option(help="Study lists per subject.")] = 1,
    form: FormatOption = Format.TABLE,
) -> None:
    """Fit a model to each subject by maximum likelihood."""
    chosen, held = arguments.model(model, arguments.pairs("--fixed", fixed))
    data = jm.read(file, columns=arguments.pairs("--column", column))
    groups = arguments.names(by) or ["subject"]
    result = jm.fit(
        chosen,
        data,
        arguments.task(chosen, data, ratings, list_length, lists),
        by=None if [name.lower() for name in groups] == ["none"] else groups,
        fixed=held,
        free=arguments.names(free),
        shared=arguments.names(shared),
        vary=arguments.pairs("--vary", arguments.names(vary)),
        pool=arguments.names(pool),
    )
    emit(result.table, form)
    say(*result.overview())


@app.command()
def recover(
    study: Annotated[
        list[str], typer.Argument(help="A TOML file, or one or more names from `jaxmem models`.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="A folder for the results. The same command resumes it.")
    ] = None,
    replicates: Annotated[int | None, typer.Option(help="Data sets for each design.")] = None,
    subjects: Annotated[int | None, typer.Option(help="Subjects in each data set.")] = None,
    seed: Annotated[int | None, typer.Option(help="[default: 0]")] = None,
    method: Annotated[str | None, typer.Option(help="fit, sample or svi.")] = None,
    fixed: Annotated[list[str] | None, _many("NAME=VALUE", "Hold a parameter or option.")] = None,
    free: Annotated[
        list[str] | None, _many("NAME", "Estimate one that is fixed by default.")
    ] = None,
    ratings: Annotated[int | None, typer.Option(help="Points on the rating scale.")] = None,
    list_length: Annotated[int | None, typer.Option(help="Items per study list.")] = None,
    lists: Annotated[int | None, typer.Option(help="Study lists per subject.")] = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Do only share I, from 1, of N.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    chunk: Annotated[int | None, typer.Option(help="The most replicates in one file.")] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Simulate from known values and estimate them again. Options override the file's."""
    sizes = {"ratings": ratings, "list_length": list_length, "lists": lists}
    given = {
        "out": out, "replicates": replicates, "subjects": subjects, "seed": seed, "method": method,
        "free": arguments.names(free) or None, "shard": shard, "chunk": chunk,
    }  # fmt: skip
    settings = studies.settings(study, arguments.pairs("--fixed", fixed), sizes, given)
    studies.run(settings, scheduler, form)


@app.command()
def benchmark(
    out: Annotated[
        Path | None, typer.Option(help="A new or empty folder.  [default: jaxmem-benchmark]")
    ] = None,
    family: Annotated[list[str] | None, _many("NAME", "Only this family of models.")] = None,
    job: Annotated[
        list[str] | None, _many("NAME", "Only simulate, gradient, fit, sample or recover.")
    ] = None,
    minutes: Annotated[float, typer.Option(help="Stop then, and keep what was timed.")] = 7.5,
) -> None:
    """Time each family on this machine's CPU and any GPU, and check that the two agree."""
    timing.run(out, arguments.names(family), arguments.names(job), minutes)


@app.command()
def demo(
    out: Annotated[
        Path | None, typer.Option(help="A new or empty folder.  [default: jaxmem-demo]")
    ] = None,
    seed: int = 0,
) -> None:
    """Simulate an experiment, fit and compare models, sample a posterior and test recovery."""
    run(out, seed)


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app()
    except (ValueError, TypeError, OSError, ImportError) as error:
        say(f"Error: {error}")
        sys.exit(1)
