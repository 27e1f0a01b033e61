"""The verb that runs a recovery study."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby
from numbers import Real
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from jaxmem.core import Model, Prior
from jaxmem.core.checks import one_of, whole_number
from jaxmem.inference.fitting import Fit
from jaxmem.inference.roles import Fixed, Names, Vary
from jaxmem.inference.schedule import Schedule
from jaxmem.io.tables import check_rows
from jaxmem.io.tally import names
from jaxmem.recovery.cell import Cell
from jaxmem.recovery.folder import Folder, check_versions
from jaxmem.recovery.identity import described
from jaxmem.recovery.plan import Chunk, Plan, cases_of, check_levels, named
from jaxmem.recovery.results import UNDECIDED, Recovery
from jaxmem.recovery.running import on_executor, shard_of, work
from jaxmem.recovery.skeleton import subject_table
from jaxmem.runtime import checked_seed, in_parallel, progress_bar, verb
from jaxmem.simulation import Population
from jaxmem.tasks.design import Tasks

# This brings in Matplotlib.
lazy from jaxmem.recovery.report import publish

type Models = Model | Sequence[Model] | Mapping[str, Model]

MAX_REPLICATES, MAX_CHUNKS = 10**9, 200_000
_USUAL = {"fit": (1000, 1), "sample": (100, 20), "svi": (100, 20)}
# A study that is shared out has about this many chunks, unless they would have too few subjects.
_SHARES, _FEWEST = 64, 4096


@verb
def recover(
    model: Models,
    task: Tasks | Callable[..., Tasks] | None = None,
    *,
    replicates: int | None = None,
    subjects: int | None = None,
    method: Literal["fit", "sample", "svi"] = "fit",
    truth: Literal["ranges", "prior"] | Population | Fit | Mapping[str, Any] | None = None,
    fit_model: Models | None = None,
    sweep: Mapping[str, Sequence] | None = None,
    by: Names = "subject",
    fixed: Fixed = None,
    free: Names = None,
    shared: Names = None,
    vary: Vary = None,
    correlated: bool | Names = False,
    covariates: Mapping[str, Sequence] | pd.DataFrame | None = None,
    conditions: Mapping[str, Sequence] | None = None,
    priors: Mapping[str, Prior] | None = None,
    interval: float = 0.9,
    chains: int = 2,
    warmup: int = 300,
    draws: int = 500,
    seed: int = 0,
    out: str | os.PathLike | None = None,
    shard: str | tuple[int, int] | None = None,
    executor: Any = None,
    chunk: int | None = None,
    batch_size: int | None = None,
    progress: bool = True,
) -> Recovery:
    """Simulate data sets from the faithful model, and see how well its values are recovered.

    Parameters
    ----------
    model
        One model; or a list or ``{name: model}``, each of which is fitted to the data of each.
    replicates, subjects
        Data sets for each design, truth and model, and subjects in each: 1,000 of one for ``fit``,
        and 100 of 20 for ``sample``.
    method
        ``fit`` gives maximum-likelihood estimates with Wald intervals. ``sample`` gives posterior
        medians with central intervals, and ``svi`` does the same for that approximation.
    truth
        ``ranges`` is uniform over the plausible ranges, and is the default for ``fit`` without a
        formula. Otherwise it is ``prior``, which makes sampling simulation-based calibration. It
        can also be a `Population`, ``{label: Population}``, a grid ``{parameter: values}``, or a
        `Fit`, whose subjects are drawn with replacement. What the truth varies by condition is also
        varied in the fit, unless ``vary`` or ``fit_model`` is given.
    fit_model
        Another model to fit, or several. ``fixed``, ``free``, ``shared``, ``vary`` and ``priors``
        then describe those alone; without it, ``fixed`` values hold in the simulation too. True
        values are matched by name, and are NaN where there is none on the same scale.
    sweep
        ``{name: values}``, run in every combination. ``subjects`` is the number in a replicate. Any
        other name is an argument of ``task``, which must then be a class or a function.
    by
        ``"subject"``, or None to pool each replicate's subjects.
    covariates, conditions
        Further columns for ``vary``: between subjects, with a value for each subject; and within
        them, with levels at each of which the task is run. Items need none: each trial has one.
    fixed, free, shared, vary, correlated, priors, chains, warmup, draws, batch_size
        As in `fit` and `sample`.
    interval
        The probability that each interval should cover the truth.
    out
        A folder for the results, which then need not fit in memory. The same call resumes it.
    shard
        ``"i/n"``, from 1: do only that share of the chunks of the study in ``out``.
    executor
        A Dask ``Client``, or any ``concurrent.futures.Executor``, to run the chunks.
    chunk
        The most replicates in one file or job. It changes results only by rounding.
    """
    one_of("method", method, tuple(_USUAL))
    if names(by) not in ([], ["subject"]):
        raise ValueError(f"by must be 'subject' or None in a recovery study, got {by!r}")
    check_levels("conditions", {} if conditions is None else conditions)
    if not (isinstance(interval, Real) and 0 < float(interval) < 1):
        raise ValueError(f"interval must lie between 0 and 1, got {interval!r}")
    if shard is not None and out is None:
        raise ValueError("a shard needs out=, the folder that all the shards share")
    people, sweep, models = (
        subject_table(covariates, subjects),
        {} if sweep is None else sweep,
        named(model),
    )
    if "subjects" in sweep and (people is not None or subjects is not None):
        raise ValueError(
            "subjects cannot be swept when subjects= or covariates= fixes their number"
        )
    if people is not None and len(people.columns) and not names(by):
        raise ValueError("covariates describe subjects, which by=None pools")
    subjects = (
        len(people) if people is not None else _USUAL[method][1] if subjects is None else subjects
    )
    candidates = named(fit_model) if fit_model is not None else models if len(models) > 1 else None
    if len(candidates or ()) > 1 and method != "fit":
        raise ValueError("several models are compared by AIC and BIC, which need method='fit'")
    if UNDECIDED in (candidates or ()):
        raise ValueError(f"a model cannot be called {UNDECIDED!r}, which marks failed comparisons")
    replicates = _USUAL[method][0] if replicates is None else replicates
    replicates = whole_number("replicates", replicates, 1, MAX_REPLICATES)
    plan = Plan(
        cases_of(models, task, subjects, truth, sweep), candidates, fit_model is None,
        replicates, method, not names(by), bool(sweep),
        fixed if isinstance(fixed, Mapping) else sorted(names(fixed)), sorted(names(free)),
        sorted(names(shared)), vary, correlated, people, conditions, priors, interval,
        Schedule(chains, warmup, draws, "svi" if method == "svi" else "nuts"), checked_seed(seed),
        batch_size,
    )  # fmt: skip
    study = _Study(plan, executor, chunk, progress)
    if out is None:
        return study.in_memory()
    return study.in_folder(Path(out).expanduser().absolute(), *shard_of(shard or "1/1"))


class _Study:
    def __init__(self, plan: Plan, executor: Any, chunk: int | None, progress: bool) -> None:
        self.plan, self.executor, self.progress = plan, executor, progress
        self.chunk = chunk if chunk is None else whole_number("chunk", chunk, 1, MAX_REPLICATES)
        self.cell = cache(lambda number: Cell(plan, plan.cases[number], progress))

    def in_memory(self) -> Recovery:
        chunks, about = self._outline(is_shared=self.executor is not None)
        rows = sum(self.cell(number).rows for number in range(len(self.plan.cases)))
        check_rows(rows * self.plan.replicates, "Keep the study in a folder, with out=")
        found = dict(self._run(dict(enumerate(chunks))))
        tables = [found[number] for number in range(len(chunks))]
        return Recovery(tables.copy, self.plan.interval, **about)

    def in_folder(self, path: Path, shard: int, shards: int) -> Recovery:
        study = described({n: x for n, x in vars(self.plan).items() if n != "batch_size"})
        if (folder := Folder.found(path, study)) is None:
            outline, about = self._outline(is_shared=True)
            folder = Folder.made(path, study=study, **about, chunks=outline)
        chunks = [Chunk(*own) for own in folder.manifest["chunks"]]
        mine = range(shard - 1, len(chunks), shards)
        if wanted := {number: chunks[number] for number in mine if not folder.has(number)}:
            remedy = "install that to finish it, or use a new folder"
            check_versions(folder.manifest["versions"], f"{path} was begun with", remedy)
            folder.sweep_up()
            for number, table in self._run(wanted):
                folder.write(number, table)
        done = [number for number in range(len(chunks)) if number in mine or folder.has(number)]
        result = Recovery.of(folder, done)
        if not result.missing:
            publish(folder, result)
        return result

    def _outline(self, is_shared: bool) -> tuple[list[Chunk], dict[str, Any]]:
        """The chunks, and what a `Recovery` needs to know. It checks every case."""
        plan = self.plan
        cells = [self.cell(number) for number in range(len(plan.cases))]
        sizes = [self.chunk or cell.chunk() for cell in cells]
        if is_shared and not self.chunk:
            even = plan.replicates * len(cells) // _SHARES
            sizes = [
                min(n, max(even, _FEWEST // x.subjects, 1))
                for n, x in zip(sizes, plan.cases, strict=True)
            ]
        count = sum(-(-plan.replicates // size) for size in sizes)
        whole_number("the number of chunks, which chunk= can lower,", count, 1, MAX_CHUNKS)
        models = len({case.name for case in plan.cases}), len(plan.candidates or ())
        labels = (own.problem.label for cell in cells for own in cell.candidates.values())
        return list(plan.chunks(sizes)), {
            "keys": (
                *cells[0].labels,
                *["model", "fit_model"][: 2 if models[1] > 1 else models[0] > 1],
            ),
            "likelihood": max(labels, key=("exact", "numerical", "learned").index),
            "notes": tuple(dict.fromkeys(note for cell in cells for note in cell.notes)),
        }

    def _run(self, chunks: Mapping[int, Chunk]) -> Iterator[tuple[int, pd.DataFrame]]:
        total = sum(work(self.plan, chunk) for chunk in chunks.values())
        cells = (
            {}
            if self.executor is not None
            else {x.case: self.cell(x.case) for x in chunks.values()}
        )
        with progress_bar("Recovering", total, self.progress) as advance:
            if self.executor is not None:
                yield from on_executor(self.executor, self.plan, chunks, advance)
                return

            def table(number: int) -> tuple[int, pd.DataFrame]:
                return number, cells[chunks[number].case].table(chunks[number], advance)

            # A case's first chunk compiles, which a second thread would do too.
            for _, (first, *rest) in groupby(chunks, lambda number: chunks[number].case):
                yield table(first)
                yield from in_parallel(table, rest, outer=True)
