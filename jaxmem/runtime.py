"""How the verbs run: precision, seeds, devices, batches, threads and progress."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, wraps
from threading import Event, Lock
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh
lazy from rich.console import Console
lazy from rich.progress import Progress

from jaxmem.core.checks import whole_number

_QUIET_SECONDS = 1.0


def verb[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Run in float64, leaving the user's own setting as it was."""

    @wraps(function)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> T:
        with jax.enable_x64(True):
            return function(*args, **kwargs)

    return wrapped


def checked_seed(seed: int) -> int:
    return whole_number("seed", seed, 0, 2**63 - 1)


def seeded_key(seed: int) -> jax.Array:
    """The same key whichever generator the user has made JAX's default."""
    return jax.random.key(checked_seed(seed), impl="threefry2x32")


def on_cpu() -> bool:
    """Whether work goes to the CPU, where batches should fit its cache."""
    device = jax.config.jax_default_device  # type: ignore[attr-defined]
    return (getattr(device, "platform", device) or jax.default_backend()) == "cpu"


def devices() -> tuple[Any, ...]:
    """Every local one of the kind in use, unless the user has chosen one."""
    chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
    return tuple(jax.local_devices(backend=chosen)) if isinstance(chosen, str | None) else (chosen,)


def across(function: Callable, own: tuple[Any, ...]) -> Callable:
    """``function(common, parts, device's number)``, with the first axis of each of the ``parts``
    and of the results split between these devices.
    """
    if len(own) == 1:
        return lambda common, parts: function(common, parts, 0)
    return jax.shard_map(
        lambda common, parts: function(common, parts, jax.lax.axis_index("devices")),
        mesh=Mesh(np.array(own), "devices"), in_specs=(jax.P(), jax.P("devices")),
        out_specs=jax.P("devices"), check_vma=False,
    )  # fmt: skip


def gpu_room(most: int, bytes_each: int) -> int:
    """At ``most`` this many things, or what the device's memory holds with every thread at work."""
    limit = (devices()[0].memory_stats() or {}).get("bytes_limit")
    fits = most if limit is None else max(1, limit // (bytes_each * (cores() + 1)))
    return min(most, 1 << fits.bit_length() - 1)


def cpu_if(small: bool) -> AbstractContextManager:
    """Keep a job that cannot repay a GPU's launches on the CPU, unless the user chose a device."""
    device = jax.config.jax_default_device  # type: ignore[attr-defined]
    # JAX_PLATFORMS may leave the CPU out.
    allowed = "cpu" in (jax.config.jax_platforms or "cpu")  # type: ignore[attr-defined]
    return jax.default_device("cpu" if small and allowed and device is None else device)


def cores() -> int:
    """The CPU cores that this process may use."""
    return os.process_cpu_count() or 1


def in_parallel[T](
    function: Callable[[Any], T], jobs: Sequence[Any], outer: bool = False
) -> Iterator[T]:
    """Map in order over a thread for each core; XLA gives one small kernel only one core.

    ``outer`` jobs call this themselves. Two run at once, so one fills the other's serial parts.
    """
    workers = 2 if outer else cores()
    device = jax.config.jax_default_device  # type: ignore[attr-defined]

    @verb
    def run(job: Any) -> T:
        # JAX keeps both of these settings per thread.
        with jax.default_device(device):
            return function(job)

    if len(jobs) == 1:
        yield run(jobs[0])
        return
    # A short queue bounds memory, and lets an interrupt take effect soon.
    queue: deque[Future[T]] = deque()
    for job in jobs:
        queue.append(_pool(workers, outer).submit(run, job))
        if len(queue) > workers:
            yield queue.popleft().result()
    while queue:
        yield queue.popleft().result()


@cache
def _pool(workers: int, outer: bool) -> ThreadPoolExecutor:
    """Kept, since new threads take a quarter of a small job's time. No job uses its own pool."""
    return ThreadPoolExecutor(workers, "jaxmem")


def slices(total: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def filled(array: np.ndarray, size: int) -> np.ndarray:
    """Repeat the last entry up to ``size``, so that one compiled shape serves every batch."""
    return array if len(array) == size else array[np.minimum(np.arange(size), len(array) - 1)]


def unreported(amount: int) -> None:
    """In place of what `progress_bar` yields."""


@contextmanager
def progress_bar(description: str, total: int, show: bool) -> Iterator[Callable[[int], None]]:
    """Yield a function that counts work done. A bar appears in a terminal once work runs long.

    After an error or an interrupt, it stops any thread that still reports to it.
    """
    started, lock, ended, done, bar = time.monotonic(), Lock(), Event(), 0, None

    def advance(amount: int) -> None:
        nonlocal done, bar
        if ended.is_set():
            raise CancelledError
        with lock:
            done += amount
            if show and bar is None and time.monotonic() - started > _QUIET_SECONDS:
                console = Console(stderr=True)
                visible = console.is_terminal or console.is_jupyter
                bar = Progress(console=console, transient=True, disable=not visible)
                if visible:
                    stack.enter_context(bar)
                bar.add_task(description, total=total)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        try:
            yield advance
        finally:
            ended.set()
