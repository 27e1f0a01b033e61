"""``jaxmem benchmark``: the same jobs on each kind of device, within a time limit."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack, suppress
from itertools import batched, product
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from jaxmem.cli import arguments, workloads
from jaxmem.cli.output import emit, empty_folder, say
from jaxmem.cli.workloads import FAMILIES, JOBS
from jaxmem.io.writing import write_whole
from jaxmem.plot.figures import COLOURS, labelled
from jaxmem.recovery.folder import versions
from jaxmem.runtime import cores

FORMAT = 1
_ROW = ["family", "job", "size"]
_COLUMNS = [*_ROW, "device", "compile_s", "steady_s", "host_mb", "device_mb"]
# A size is left out on a device where one call would take longer than this.
_LONGEST_SECONDS = 4.0


def run(out: Path | None, families: list[str], jobs: list[str], minutes: float) -> None:
    families, jobs = (
        [name.lower() for name in own] or list(known)
        for own, known in ((families, FAMILIES), (jobs, JOBS))
    )
    for what, names, known in (("family", families, FAMILIES), ("job", jobs, JOBS)):
        for name in names:
            arguments.named(what, name, known)  # type: ignore[misc]
    if not minutes > 0:
        raise ValueError(f"--minutes must be above 0, got {minutes}")
    folder, began = empty_folder(out, "jaxmem-benchmark"), time.monotonic()
    with _process() as process:
        devices = process.submit(workloads.kinds).result()
    say("Timing on " + " and ".join(devices.values()))
    contest = Contest({name: name for name in devices}, began + 60 * minutes)
    contest.run(families, jobs)
    table = compared(contest.rows)
    results = {
        "format": "jaxmem benchmark", "version": FORMAT, "devices": devices, "versions": versions(),
        "seconds": time.monotonic() - began, "out_of_time": contest.is_late,
        "errors": contest.errors, "pays_from": pays_from(table),
        "timings": json.loads(table.to_json(orient="records")),
    }  # fmt: skip
    write_whole(folder / "benchmark.json", json.dumps(results, indent=1).encode())
    drawn(table, devices).savefig(folder / "benchmark.png", dpi=110)
    emit(table.dropna(axis=1, how="all"))
    if results["pays_from"]:
        emit(pd.DataFrame(results["pays_from"]))
    say(
        *["The time ran out before the largest sizes."] * contest.is_late,
        f"The results are in {folder}",
    )
    wrong = [
        f"the devices differ by {row.difference:.2g} in {JOBS[row.job].checked}, for {row.family}"
        for row in table[table["agrees"].eq(False)].itertuples()
    ]
    if faults := contest.errors + wrong:
        raise ValueError("; ".join(faults))


def _process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, get_context("spawn"), workloads.start)


class Contest:
    """Processes make their first calls at once, a core each. They then take turns to be timed."""

    def __init__(self, devices: Mapping[str, str], deadline: float) -> None:
        self.devices, self.deadline = devices, deadline
        self.rows, self.errors, self.is_late = list[dict[str, Any]](), list[str](), False

    def run(self, families: list[str], jobs: list[str]) -> None:
        groups = list(batched(families, max(1, cores() // len(self.devices)), strict=False))
        for number, group in enumerate(groups):
            # Each group has an equal share of the time that is left.
            self.until = time.monotonic() + (self.deadline - time.monotonic()) / (
                len(groups) - number
            )
            with ExitStack() as stack, suppress(TimeoutError):
                self.processes = {own: _process() for own in product(group, self.devices)}
                for process in self.processes.values():
                    stack.callback(process.kill_workers)
                self._group(jobs)

    def _group(self, jobs: list[str]) -> None:
        # The sampler compiles for each size, and that is most of its time.
        early = [
            (job, size) for job in jobs for size in JOBS[job].sizes[: 2 if job == "sample" else 1]
        ]
        early.sort(key=lambda own: own[1] > JOBS[own[0]].sizes[0])
        firsts = {
            (*own, *work): self._submit(*own, *work, True)
            for work in early
            for own in self.processes
        }
        first = {key: self._result(key, future) for key, future in firsts.items()}
        earlier = defaultdict[tuple, list](list)
        for step, job, own in product(range(4), jobs, self.processes):
            if step >= len(JOBS[job].sizes):
                continue
            key = (*own, job, size := JOBS[job].sizes[step])
            if key not in first and _foreseen(earlier[key[:3]], size) > _LONGEST_SECONDS:
                continue
            cold = first[key] if key in first else self._result(key, self._submit(*key, True))
            if cold and (warm := self._result(key, self._submit(*key, False))):
                say(f"{own[0]}, {job}, {size:,} subjects, {own[1]}: {warm['seconds']:.3g} s")
                earlier[key[:3]].append((size, warm["seconds"]))
                compiling = max(cold["seconds"] - warm["seconds"], 0)
                named = dict(zip(("family", "device", "job", "size"), key, strict=True))
                self.rows.append(
                    named | {"compile_s": compiling, "steady_s": warm.pop("seconds")} | warm
                )

    def _submit(self, family: str, device: str, *work: Any) -> Future:
        return self.processes[family, device].submit(
            workloads.timed, self.devices[device], family, *work
        )

    def _result(self, key: tuple, future: Future) -> dict[str, Any] | None:
        try:
            return dict(future.result(max(self.until - time.monotonic(), 0)))
        except TimeoutError:
            self.is_late = True
            raise
        except Exception as error:  # One job that runs out of memory must not cost the others.
            self.errors.append(f"{', '.join(map(str, key))} failed: {error}")
            return None


def _foreseen(earlier: list[tuple[int, float]], size: int) -> float:
    """Seconds, on the line through the last two sizes. The smallest alone is mostly overhead."""
    if len(earlier) < 2:
        return 0 if earlier else np.inf
    (small, short), (large, long) = earlier[-2:]
    return long + max(long - short, 0) / (large - small) * (size - large)


def compared(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Each timing with its lead over the CPU, and how far what it found is from the CPU's."""
    on_cpu = {tuple(row[name] for name in _ROW): row for row in rows if row["device"] == "cpu"}

    def against(row: dict) -> tuple:
        cpu = on_cpu.get(tuple(row[name] for name in _ROW))
        if cpu is None or cpu is row:
            return np.nan, np.nan, None
        gaps = np.abs(np.subtract(row["found"], cpu["found"]))
        gap = gaps[0] / cpu["found"][1] if row["job"] == "sample" else gaps.max()
        return cpu["steady_s"] / row["steady_s"], gap, bool(gap <= JOBS[row["job"]].tolerance)

    table = pd.DataFrame(
        [(*(row[name] for name in _COLUMNS), *against(row)) for row in rows],
        columns=[*_COLUMNS, "lead", "difference", "agrees"],
    )
    order = {name: place for place, name in enumerate((*FAMILIES, *JOBS))}
    return table.sort_values(
        [*_ROW, "device"], key=lambda x: x.map(lambda own: order.get(own, own))
    )


def pays_from(table: pd.DataFrame) -> list[dict[str, Any]]:
    """The size, interpolated in logs, from which the other device stays ahead, or None."""

    def size(own: pd.DataFrame) -> int | None:
        sizes, leads = np.log(own["size"].to_numpy(float)), np.log(own["lead"].to_numpy(float))
        last = max(np.flatnonzero(leads <= 0), default=-1)
        if last == len(leads) - 1:
            return None
        return round(
            np.exp(
                sizes[0]
                if last < 0
                else np.interp(0, leads[last : last + 2], sizes[last : last + 2])
            )
        )

    each = table.dropna(subset="lead").groupby(["family", "job"], sort=False)
    return [{"family": family, "job": job, "subjects": size(own)} for (family, job), own in each]


def drawn(table: pd.DataFrame, devices: Mapping[str, str]) -> Figure:
    figure = Figure((13, 8), layout="constrained")
    figure.suptitle("Solid: " + "; dashed: ".join(devices.values()))
    for number, (job, rows) in enumerate(table.groupby("job", sort=False), 1):
        ax = labelled(figure.add_subplot(2, 3, number), "Subjects", "Subjects a second")
        for family, device, own in _curves(rows):
            place, is_first = list(FAMILIES).index(family), device == next(iter(devices))
            ax.loglog(
                own["size"], own["size"] / own["steady_s"], "-" if is_first else "--",
                color=COLOURS[place], marker="osD^v<"[place], label=family if is_first else None,
            )  # fmt: skip
        ax.set_title(job)
        ax.tick_params(which="minor", labelbottom=False)
    if figure.axes:
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="lower right", frameon=False)
    return figure


def _curves(rows: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    return ((*labels, own) for labels, own in rows.groupby(["family", "device"], sort=False))
