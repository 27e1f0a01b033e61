"""Keeping a posterior in a netCDF file."""

import os
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import xarray as xr

FORMAT = 1


def save(posterior: xr.DataTree, path: str | os.PathLike, *, overwrite: bool = False) -> None:
    """Write the result of `sample` as netCDF. The file appears whole or not at all."""
    if not isinstance(posterior, xr.DataTree):
        raise TypeError(f"save takes the result of jm.sample, got {type(posterior).__name__}")
    path = Path(path).expanduser()
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists; pass overwrite=True to replace it")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {path.parent}")
    with TemporaryDirectory(dir=path.parent, prefix=".jaxmem-") as folder:
        draft = Path(folder) / "posterior.nc"
        posterior.to_netcdf(draft, engine="netcdf4")
        draft.replace(path)


def load_posterior(path: Path) -> xr.DataTree:
    """Read a posterior into memory, and repeat any warning about it."""
    try:
        with xr.open_datatree(path, engine="netcdf4") as opened:
            tree = opened.load()
    except OSError as error:
        raise ValueError(f"{path} cannot be read as netCDF: {error.strerror}") from None
    if tree.attrs.get("format_version", FORMAT) > FORMAT:
        raise ValueError(f"{path} was written by a newer jaxmem; upgrade to read it")
    warn_of_doubts(tree, stacklevel=4)
    return tree


def warn_of_doubts(tree: xr.DataTree, stacklevel: int) -> None:
    if doubts := tree.attrs.get("doubts"):
        warnings.warn(
            f"treat this posterior with caution: {doubts}. It cannot be trusted as it is; try more "
            "warmup and draws, fewer free parameters, or narrower priors",
            stacklevel=stacklevel,
        )
