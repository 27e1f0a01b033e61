"""Timing contenders in one run, each in a process of its own."""

import os
import resource
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from multiprocessing import get_context
from typing import Any, NamedTuple

CORES = os.process_cpu_count() or 1
# A first call must include building its tables.
os.environ["JAXMEM_CACHE_DIR"] = ""


class Timing(NamedTuple):
    """Seconds for the first call, which compiles, and for the fastest later one; peak MB."""

    first: float
    steady: float
    peak: float
    result: Any


def race(prepares: Mapping[str, Callable], rounds: int = 5) -> dict[str, Timing]:
    """Time the function that each ``prepare()`` returns.

    Contenders take turns, so that a slow spell of the machine falls on all of them.
    """
    # JAX would otherwise give most of a GPU's memory to the first process.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    with ExitStack() as stack:
        context = get_context("forkserver")
        pools = {
            name: stack.enter_context(ProcessPoolExecutor(1, context, _prepare, (prepare,)))
            for name, prepare in prepares.items()
        }
        turns = [
            {name: pool.submit(_turn, 0.3 * bool(number)).result() for name, pool in pools.items()}
            for number in range(1 + rounds)
        ]
    return {
        name: last._replace(
            first=turns[0][name].first, steady=min(t[name].steady for t in turns[1:])
        )
        for name, last in turns[-1].items()
    }


def measure(prepare: Callable, *args: Any) -> Timing:
    """Time one contender, twice."""
    return race({"": partial(prepare, *args)}, rounds=1)[""]


def show(title: str, unit: str, rows: Mapping[str, tuple[int, Timing]]) -> None:
    """Print a table of ``{contender: (work done, timing)}``, with the first as the reference."""
    print(f"\n{title}\n\n| | {unit}/s | jaxmem's lead | First call, s | Later call, s | Peak MB |")
    print("|---|--:|--:|--:|--:|--:|")
    rates = [work / timing.steady for work, timing in rows.values()]
    for (name, (_, timing)), rate in zip(rows.items(), rates, strict=True):
        print(
            f"| {name} | {rate:,.0f} | {rates[0] / rate:.1f}× | {timing.first:.2f} "
            f"| {timing.steady:.3f} | {timing.peak:,.0f} |",
            flush=True,
        )


def _prepare(prepare: Callable) -> None:
    global _contender
    _contender = prepare()


def _turn(seconds: float) -> Timing:
    times: list[float] = []
    while not times or sum(times) < seconds:
        start = time.perf_counter()
        result = _contender()
        times.append(time.perf_counter() - start)
    return Timing(times[0], min(times), peak(), result)


def peak() -> float:
    """This process's, in MB. macOS counts in bytes and Linux in kilobytes."""
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
