"""Working through a study's chunks, here or on an executor."""

import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import as_completed
from dataclasses import replace
from threading import Lock
from typing import Any
from uuid import uuid4

import pandas as pd

from jaxmem.recovery.cell import Cell
from jaxmem.recovery.folder import check_versions, versions
from jaxmem.recovery.plan import Case, Chunk, Plan
from jaxmem.runtime import unreported, verb

_prepared: dict[tuple[str, int], Cell] = {}
_preparing = Lock()


def shard_of(shard: Any) -> tuple[int, int]:
    """From ``"2/8"`` or ``(2, 8)``."""
    text = "/".join(map(str, shard)) if isinstance(shard, tuple | list) else str(shard)
    parts = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise ValueError(f"shard must be i/n, with i from 1 to n, got {shard!r}")
    return int(parts[1]), int(parts[2])


def work(plan: Plan, chunk: Chunk) -> int:
    """In fits of a subject, for the progress bar."""
    return chunk.size * plan.cases[chunk.case].subjects * len(plan.candidates or "1")


def on_executor(
    executor: Any, plan: Plan, chunks: Mapping[int, Chunk], advance: Callable[[int], None]
) -> Iterator[tuple[int, pd.DataFrame]]:
    """Each chunk's table as it arrives. Workers need not share a disk."""
    # A Dask client has futures of its own, and offers the standard ones.
    pool = executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor
    if not hasattr(pool, "submit"):
        raise TypeError(f"executor must be a Dask Client or an Executor, got {executor!r}")
    study, libraries, pending = uuid4().hex, versions(), {}
    bare = replace(plan, cases=())
    try:
        for number, chunk in chunks.items():
            job = _Job(study, libraries, bare, plan.cases[chunk.case], chunk)
            pending[pool.submit(job.run)] = number
        for future in as_completed(pending):
            number = pending.pop(future)
            yield number, future.result()
            advance(work(plan, chunks[number]))
    finally:
        for future in pending:
            future.cancel()


class _Job:
    """Dask would look inside tuples and dataclasses that were given as arguments."""

    def __init__(self, study: str, libraries: dict, plan: Plan, case: Case, chunk: Chunk) -> None:
        self.key, self.libraries = (study, chunk.case), libraries
        self.plan, self.case, self.chunk = plan, case, chunk

    @verb
    def run(self) -> pd.DataFrame:
        check_versions(self.libraries, "the study has", "give every worker the same versions")
        with _preparing:
            if (cell := _prepared.get(self.key)) is None:
                _prepared.clear()
                cell = _prepared[self.key] = Cell(self.plan, self.case, False)
        return cell.table(self.chunk, unreported)
