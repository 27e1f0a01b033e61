"""A study's settings as JSON, by which one study is told from another."""

import inspect
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from hashlib import sha256
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxmem.core import Model
from jaxmem.core.pytree import Frozen

_LISTED = 64


def described(value: Any) -> Any:
    """Large arrays, and the code of a user's own model, are given by their digests."""
    if isinstance(value, np.ndarray | np.generic | jax.Array):
        array = np.asarray(value)
        if array.size <= _LISTED or array.dtype == object:
            return described(array.tolist())
        return {"shape": list(array.shape), "sha256": sha256(array.tobytes()).hexdigest()}
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, pd.DataFrame):
        return described(dict(value.items()))
    if isinstance(getattr(value, "dtype", None), pd.CategoricalDtype):
        return described({"values": list(value), "categories": list(value.dtype.categories)})
    if isinstance(value, Frozen):
        return described(value.thawed())
    if hasattr(value, "_asdict"):
        return described(value._asdict())
    if isinstance(value, Mapping):
        return {str(name): described(own) for name, own in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(described, value), key=json.dumps)
    if isinstance(value, list | tuple | range | pd.Series | pd.Index):
        return [described(own) for own in value]
    if isinstance(value, type) or inspect.isroutine(value):
        return value.__qualname__
    if is_dataclass(value):
        own = {field.name: getattr(value, field.name) for field in fields(value)}
    else:
        own = getattr(value, "__dict__", None) or {"text": str(value).split(" at 0x")[0]}
    return {"class": type(value).__name__, **_code(value), **described(own)}


def digest(description: Any) -> str:
    return sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()


def difference(stored: Any, wanted: Any, path: str = "") -> str:
    """The first place at which two descriptions differ, or nothing."""
    if isinstance(stored, list) and isinstance(wanted, list) and len(stored) == len(wanted):
        stored, wanted = dict(enumerate(stored, 1)), dict(enumerate(wanted, 1))
    if isinstance(stored, dict) and isinstance(wanted, dict):
        inner = (difference(stored.get(n), wanted.get(n), f"{path} {n}") for n in stored | wanted)
        return next(filter(None, inner), "")
    return "" if stored == wanted else f"{path} {str(stored)[:60]}, not {str(wanted)[:60]}"


def _code(value: Any) -> dict[str, str]:
    sources = []
    for kind in type(value).__mro__ if isinstance(value, Model) else ():
        if not kind.__module__.startswith(("jaxmem.", "equinox.")):
            with suppress(OSError, TypeError):
                sources.append(inspect.getsource(kind))
    return {"code": digest(sources)} if sources else {}
