"""Building tables and emulators for the verbs: on every core, with progress, and kept on disk."""

import inspect
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from zipfile import BadZipFile

import jax
import numpy as np

from jaxmem.caching import cache_folder
from jaxmem.core.naming import by_level
from jaxmem.runtime import in_parallel, progress_bar, seeded_key
from jaxmem.tasks.building import Arrays, Builder, Probe

MAX_BYTES = 10**9


@dataclass(frozen=True, eq=False)
class Workshop(Builder):
    progress: bool = True

    def map[T](self, description: str, function: Callable[[Any], T], jobs: Sequence) -> list[T]:
        with progress_bar(description, len(jobs), self.progress) as advance:

            def counted(job: Any) -> T:
                result = function(job)
                advance(1)
                return result

            # The first job compiles, which the other threads would otherwise do too.
            return [counted(job) for job in jobs[:1]] + list(in_parallel(counted, jobs[1:]))

    def stored(
        self, model: Any, key: tuple, build: Callable[[], Arrays], probe: Probe | None = None
    ) -> Arrays:
        if (folder := cache_folder()) is None:
            return build()
        own = behaviour(model, probe) if probe else ""
        described = repr((_code(), own, type(model), _settings(model), key))
        path = folder / f"{sha256(described.encode()).hexdigest()}.jaxmem.npz"
        with suppress(OSError, ValueError, EOFError, BadZipFile), path.open("rb") as file:
            return dict(np.load(file))
        arrays = build()
        # A full or read-only disk costs time, not the result.
        with suppress(OSError):
            _write(path, arrays)
        return arrays


def behaviour(model: Any, probe: Probe) -> str:
    """A user's code, in three ways, since each alone can miss a change.

    The source lacks what it calls, the trace lacks Python callbacks, and the output is a sample.
    """
    if type(model).__module__.startswith("jaxmem."):
        return ""
    key, digest = seeded_key(0), sha256()
    for kind in type(model).__mro__:
        with suppress(OSError, TypeError):
            digest.update(inspect.getsource(kind).encode())
    traced = jax.jit(probe).trace(key)
    digest.update(re.sub(r"0x[0-9a-f]+", "", str(traced.jaxpr)).encode())
    for array in (*traced.jaxpr.consts, traced.lower().compile()(key)):
        digest.update(np.asarray(array).tobytes())
    return digest.hexdigest()


def _settings(model: Any) -> list:
    """Every value in full, which the model's ``repr`` would round."""
    values = {field.name: getattr(model, field.name) for field in fields(model)}
    return [
        (name, getattr(value, "column", None), {k: x.tolist() for k, x in by_level(value).items()})
        if name in model.specs()
        else (name, value)
        for name, value in values.items()
    ]


@cache
def _code() -> tuple[str, ...]:
    sources = b"".join(map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py"))))
    return sha256(sources).hexdigest(), jax.__version__, np.__version__


def _write(path: Path, arrays: Arrays) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, suffix=".jaxmem.npz", delete_on_close=False) as file:
        np.savez(file, allow_pickle=False, **arrays)
        file.close()
        os.replace(file.name, path)
    room = MAX_BYTES
    for kept in sorted(path.parent.glob("*.jaxmem.npz"), key=os.path.getmtime, reverse=True):
        room -= kept.stat().st_size
        if room < 0:
            kept.unlink()
