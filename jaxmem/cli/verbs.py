"""A command for each verb."""

from pathlib import Path
from typing import Annotated, Any

import typer
lazy import pandas as pd

import jaxmem as jm
from jaxmem.cli.options import (
    Choices,
    Files,
    Format,
    ModelName,
    Output,
    Plot,
    Reading,
    Save,
    Seed,
    Setup,
    Words,
    many,
    one,
)
from jaxmem.cli.output import Results, say
lazy from jaxmem.cli import arguments, studies, timing
lazy from jaxmem.cli.demo import run

Folder = Annotated[Path | None, one("A new or empty folder; by default one that is made here.")]


def models(output: Output) -> None:
    """List each model with each task it can do, and its likelihood at that task's defaults."""
    results, every = Results(output), [kind() for kind in jm.tasks.ALL]
    rows = [
        (name, type(task).__name__.lower(), task.likelihood(model()))
        for name, model in jm.models.ALL.items()
        for task in every
        if task.accepts(model())
    ]
    results.give(pd.DataFrame(rows, columns=["name", "task", "likelihood"]))


def parameters(model: ModelName, setup: Setup, choices: Choices, output: Output) -> None:
    """Show what a fit would do with each of a model's parameters."""
    results, (chosen, held) = Results(output), arguments.model(model, setup)
    task = arguments.task(setup, chosen)
    results.give(jm.parameters(chosen, task, fixed=held, **arguments.estimated(choices)))


def simulate(
    model: ModelName, setup: Setup, output: Output,
    subjects: Annotated[int, one("How many.")] = 1,
    counts: Annotated[bool, one("A row for each cell, not each trial.", None, "--counts")] = False,
    population: Annotated[bool, one("Let subjects differ.", None, "--population")] = False,
    seed: Seed = 0,
) -> None:  # fmt: skip
    """Simulate subjects, as a table with the columns of real data."""
    results, chosen = Results(output), arguments.model(model, setup)[0]
    people, task = jm.Population() if population else None, arguments.task(setup, chosen)
    results.give(
        jm.simulate(chosen, task, subjects=subjects, seed=seed, counts=counts, population=people)
    )


def predict(model: ModelName, setup: Setup, output: Output) -> None:
    """Give the probability of each response."""
    results, chosen = Results(output), arguments.model(model, setup)[0]
    results.give(table := jm.predict(chosen, arguments.task(setup, chosen)))
    say(f"{table.attrs['likelihood']} likelihood")


def fit(
    model: ModelName, files: Files, reading: Reading, setup: Setup, choices: Choices,
    output: Output, loss: Annotated[str, one("likelihood, squares or log_squares.")] = "likelihood",
    effects: Annotated[bool, one("Give a formula's effects instead.", None, "--effects")] = False,
    plot: Plot = None, save: Save = None,
) -> None:  # fmt: skip
    """Fit a model to each subject by maximum likelihood."""
    results = Results(output, plot, save)
    if effects and not any("~" in own for own in choices.vary or ()):
        raise ValueError("--effects needs a formula, as in --vary 'mu ~ condition'")
    found = _fitted(jm.fit, [model], files, reading, setup, choices, loss=loss)[0]
    results.give(found.effects if effects else found.table, found)
    say(*found.overview())


def sample(
    model: ModelName, files: Files, reading: Reading, setup: Setup, choices: Choices,
    output: Output, method: Annotated[str, one("nuts or svi.")] = "nuts",
    chains: int = 4, warmup: int = 500, draws: int = 1000,
    correlated: Annotated[Words, many("NAME", "Let subjects' values of these correlate.")] = None,
    seed: Seed = 0, plot: Plot = None, save: Save = None,
) -> None:  # fmt: skip
    """Sample the hierarchical posterior, and summarise its group level."""
    results, kept = (
        Results(output, plot, save),
        {} if save else {"pointwise": False, "predictive": 0},
    )
    found = _fitted(
        jm.sample, [model], files, reading, setup, choices, method=method, chains=chains, seed=seed,
        warmup=warmup, draws=draws, correlated=arguments.names(correlated) or False, **kept,
    )[0]  # fmt: skip
    results.give(found.summary().reset_index(), found)
    say(*found.overview())


def compare(
    words: Annotated[list[str], typer.Argument(metavar="MODELS... FILES...", help="As for fit.")],
    reading: Reading, setup: Setup, choices: Choices, output: Output,
    method: Annotated[str, one("fit, for AIC and BIC; or sample, for PSIS-LOO.")] = "fit",
    null: Annotated[str | None, one("A model that is nested in the others, to test.")] = None,
    per_subject: Annotated[bool, one("A row for each.", None, "--per-subject")] = False,
    seed: Seed = 0,
) -> None:  # fmt: skip
    """Fit several models to the same data, and compare them."""
    results, chosen = Results(output), [*dict.fromkeys(filter(arguments.is_model, words))]
    files = [word for word in words if word not in chosen]
    if len(chosen) < 2 or not files:
        raise ValueError("compare takes two or more names from `jaxmem models`, and then the data")
    verb = arguments.named("method", method, {"fit": jm.fit, "sample": jm.sample})
    found = _fitted(
        verb,
        chosen,
        files,
        reading,
        setup,
        choices,
        **({"seed": seed} if verb is jm.sample else {}),
    )
    table = jm.compare(
        dict(zip(chosen, found, strict=True)), per_subject=per_subject, null=null, seed=seed
    )
    results.give(table.reset_index(drop=table.index.names == [None]))
    say(*(line for own in found for line in own.overview()))


def _fitted(
    verb: Any, words: list[str], files: list[str], reading: Reading, setup: Setup, choices: Choices,
    **options: Any,
) -> list[Any]:  # fmt: skip
    made, options = (
        [arguments.model(word, setup) for word in words],
        options | arguments.estimated(choices),
    )
    data, groups = arguments.data(files, reading)
    tasks = [arguments.task(setup, own, data) for own, _ in made]
    return [
        verb(own, data, task, fixed=held, **groups, **options)
        for (own, held), task in zip(made, tasks, strict=True)
    ]


def recover(
    study: Annotated[list[str], typer.Argument(help="A TOML file, or one or more models.")],
    setup: Setup, choices: Choices,
    out: Annotated[Path | None, one("A folder, in which the same command resumes.")] = None,
    replicates: Annotated[int | None, one("Data sets for each design.")] = None,
    subjects: Annotated[int | None, one("Subjects in each data set.")] = None,
    seed: Annotated[int | None, one("[default: 0]")] = None,
    method: Annotated[str | None, one("fit, sample or svi.")] = None,
    shard: Annotated[str | None, one("Do only share I, from 1, of N.", "I/N")] = None,
    scheduler: Annotated[str | None, one("Run on this Dask cluster.", "ADDRESS")] = None,
    chunk: Annotated[int | None, one("The most replicates in one file.")] = None,
    form: Annotated[Format, one("That of the summary.", None, "--format")] = Format.TABLE,
) -> None:  # fmt: skip
    """Simulate from known values and estimate them again. Options override the file's."""
    given = {
        "out": out, "replicates": replicates, "subjects": subjects, "seed": seed, "method": method,
        "shard": shard, "chunk": chunk,
        **{name: own or None for name, own in arguments.estimated(choices).items()},
    }  # fmt: skip
    studies.run(studies.settings(study, setup, given), scheduler, form)


def emulate(model: ModelName, setup: Setup, choices: Choices) -> None:
    """Learn a likelihood from the simulator ahead of a fit, cache it, and give its error."""
    (chosen, held), own = arguments.model(model, setup), arguments.estimated(choices)
    found = jm.emulate(
        chosen, arguments.task(setup, chosen), fixed=held, free=own["free"], vary=own["vary"]
    )
    print(*found.emulators, sep="\n")


def train(
    model: ModelName, setup: Setup, output: Output,
    networks: Annotated[int, one("How many.")] = 100, seed: Seed = 0, plot: Plot = None,
) -> None:  # fmt: skip
    """Train a population of networks, and give each one's tests."""
    results, chosen = Results(output, plot), arguments.model(model, setup)[0]
    found = jm.train(chosen, arguments.task(setup, chosen), networks=networks, seed=seed)
    results.give(found.table, found)
    say(*found.overview())


def benchmark(
    out: Folder = None,
    family: Annotated[Words, many("NAME", "Only this family of models.")] = None,
    job: Annotated[Words, many("NAME", "Only simulate, gradient, fit, sample or recover.")] = None,
    minutes: Annotated[float, one("Stop then, and keep what was timed.")] = 7.5,
) -> None:
    """Time each family on this machine's CPU and any GPU, and check that the two agree."""
    timing.run(out, arguments.names(family), arguments.names(job), minutes)


def demo(out: Folder = None, seed: Seed = 0) -> None:
    """Simulate an experiment, fit and compare models, sample a posterior and test recovery."""
    run(out, seed)


COMMANDS = (
    demo,
    models,
    parameters,
    simulate,
    predict,
    fit,
    sample,
    compare,
    recover,
    emulate,
    train,
    benchmark,
)
