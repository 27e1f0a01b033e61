"""Keeping results in files that hold only data: netCDF for a posterior, and otherwise a zip."""

import json
import os
from dataclasses import dataclass, field, fields
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
lazy import xarray as xr

import jaxmem.models as models
from jaxmem.core import Levels, Model
from jaxmem.inference.fitting import Fitted
from jaxmem.recovery.results import Recovery, opened
lazy from jaxmem.inference import draws

FORMAT = 1


@dataclass(frozen=True, repr=False)
class SavedFit(Fitted):
    """A `Fit` that has been loaded. To compare, profile or bootstrap it, fit again.

    ``model`` is None if it was one of your own, and has no emulators.
    """

    lines: list[str] = field(repr=False)
    predictions: pd.DataFrame = field(repr=False)

    def overview(self) -> list[str]:
        return self.lines

    def predict(self) -> pd.DataFrame:
        return self.predictions.copy()


def save(result: Any, path: str | os.PathLike, *, overwrite: bool = False) -> None:
    """Write the result of `fit`, `sample` or `recover`. The file appears whole or not at all."""
    path = Path(path).expanduser()
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists; pass overwrite=True to replace it")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {path.parent}")
    with TemporaryDirectory(dir=path.parent, prefix=".jaxmem-") as folder:
        draft = Path(folder) / "result"
        if isinstance(result, Fitted | Recovery):
            with ZipFile(draft, "w") as packed:
                own = (_pack_fit if isinstance(result, Fitted) else _pack_study)(result, packed)
                packed.writestr(
                    "manifest.json",
                    json.dumps({"format": "jaxmem result", "version": FORMAT, **own}, default=str),
                )
        elif isinstance(result, xr.DataTree):
            result.to_netcdf(draft, engine="netcdf4")
        else:
            raise TypeError(
                f"save takes the result of fit, sample or recover, got {type(result).__name__}"
            )
        draft.replace(path)


def load(path: str | os.PathLike) -> Any:
    """What `save` wrote, or the `Recovery` in a study's folder. It repeats any warning."""
    # An absolute path cannot be taken for a URL.
    path = Path(path).expanduser().resolve(strict=True)
    if path.is_dir():
        return opened(path)
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return _posterior(path)
    try:
        with ZipFile(path) as packed:
            own = json.loads(packed.read("manifest.json"))
            _check_version(path, own["version"], FORMAT)
            return (_fit if own["kind"] == "fit" else _study)(own, packed)
    except BadZipFile, KeyError:
        raise ValueError(f"{path} is damaged, or is not a result that jaxmem saved") from None


def _check_version(path: Path, found: int, known: int) -> None:
    if found > known:
        raise ValueError(f"{path} was written by a newer jaxmem; upgrade to read it")


def _posterior(path: Path) -> Any:
    try:
        with xr.open_datatree(path, engine="netcdf4") as file:
            tree = draws.Posterior.from_dict(file.load().to_dict())
    except OSError as error:
        raise ValueError(f"{path} cannot be read as netCDF: {error.strerror}") from None
    _check_version(path, tree.attrs.get("format_version", draws.FORMAT), draws.FORMAT)
    draws.warn_of_doubts(tree, stacklevel=4)
    return tree


def _put(packed: ZipFile, name: str, table: pd.DataFrame) -> None:
    # Parquet has no column that mixes numbers with words.
    mixed = [
        x for x in table if table[x].dtype == object and table[x].dropna().map(type).nunique() > 1
    ]
    packed.writestr(f"{name}.parquet", table.astype(dict.fromkeys(mixed, str)).to_parquet())


def _get(packed: ZipFile, name: str) -> pd.DataFrame:
    return pd.read_parquet(BytesIO(packed.read(f"{name}.parquet")))


def _pack_fit(fit: Any, packed: ZipFile) -> dict[str, Any]:
    for name, table in {
        "table": fit.table,
        "effects": fit.effects,
        "predictions": fit.predict(),
    }.items():
        _put(packed, name, table)
    return {
        "kind": "fit", "model": _pack_model(fit.model), "total": fit.total.to_dict(),
        "name": fit.name, "likelihood": fit.likelihood, "pooled": list(map(str, fit.pooled)),
        "notes": fit.notes, "lines": fit.overview(),
    }  # fmt: skip


def _fit(own: dict, packed: ZipFile) -> SavedFit:
    return SavedFit(
        _get(packed, "table"), pd.Series(own["total"], dtype=float), _get(packed, "effects"),
        _model(own["model"]), own["likelihood"], tuple(own["pooled"]), tuple(own["notes"]),
        own["name"], own["lines"], _get(packed, "predictions"),
    )  # fmt: skip


def _pack_model(model: Model | None) -> dict[str, Any] | None:
    def plain(value: Any) -> Any:
        if isinstance(value, Levels):
            return {
                "column": value.column,
                "labels": value.labels,
                "values": list(map(plain, value.values)),
            }
        return (
            sorted(value)
            if isinstance(value, frozenset)
            else value.tolist()
            if hasattr(value, "tolist")
            else value
        )

    if model is None or getattr(models, type(model).__name__, None) is not type(model):
        return None
    names = (own.name for own in fields(model) if own.name not in ("emulators", "precision"))
    return {
        "class": type(model).__name__,
        "fields": {name: plain(getattr(model, name)) for name in names},
    }


def _model(own: dict[str, Any] | None) -> Any:
    def tupled(value: Any) -> Any:
        return tuple(map(tupled, value)) if isinstance(value, list) else value

    def rebuilt(name: str, value: Any) -> Any:
        if name not in usual.specs():
            return (
                frozenset(value) if isinstance(getattr(usual, name), frozenset) else tupled(value)
            )
        if isinstance(value, dict):
            levels = (np.array(x, float) for x in value["values"])
            return Levels(
                tupled(value["column"]), dict(zip(tupled(value["labels"]), levels, strict=True))
            )
        return None if value is None else np.array(value, float)

    if own is None:
        return None
    usual = models.ALL[own["class"].lower()]()
    return usual.with_values(
        {n: rebuilt(n, x) for n, x in own["fields"].items() if hasattr(usual, n)}
    )


def _pack_study(study: Any, packed: ZipFile) -> dict[str, Any]:
    count = 0
    for count, table in enumerate(study.chunks(), 1):
        _put(packed, str(count), table)
    own = {x.name: getattr(study, x.name) for x in fields(study) if x.name != "chunks"}
    return {"kind": "recovery", "chunks": count, **own}


def _study(own: dict, packed: ZipFile) -> Any:
    tables = [_get(packed, str(number + 1)) for number in range(own["chunks"])]
    known = own["interval"], own["likelihood"], tuple(own["notes"]), tuple(own["keys"])
    return Recovery(tables.copy, *known, own["missing"])
