"""A study on disk: ``manifest.json``, and a Parquet file for each chunk of replicates."""

import json
import os
import platform
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import jaxmem
from jaxmem.io.writing import DRAFTS, write_whole
from jaxmem.recovery.identity import difference, digest

FORMAT = 1
MANIFEST = "manifest.json"
_KEYS = {"format", "version", "study", "chunks", "keys", "likelihood", "notes", "versions"}
# These decide the random numbers and the estimates.
_DECISIVE = "jaxmem", "jax", "numpy"
_STALE_SECONDS = 600


def versions() -> dict[str, str]:
    others = {
        name: version(name) for name in ("jax", "numpy", "scipy", "numpyro", "pandas", "pyarrow")
    }
    return {"jaxmem": jaxmem.__version__, **others, "python": platform.python_version()}


def check_versions(wanted: dict[str, str], whose: str, remedy: str) -> None:
    own = versions()
    for name in _DECISIVE:
        if wanted[name] != own[name]:
            raise ValueError(f"{whose} {name} {wanted[name]}, but this is {own[name]}; {remedy}")


@dataclass(frozen=True)
class Folder:
    """``manifest["chunks"]`` has each chunk's case, first replicate, seed, start and stop."""

    path: Path
    manifest: dict[str, Any]

    @classmethod
    def found(cls, path: Path, study: Any = None) -> Folder | None:
        """None if the folder is new or empty. It must hold this ``study``, if one is given."""
        # One listing, since another shard may be making the folder.
        held = (
            [own.name for own in path.iterdir() if not own.match(DRAFTS)] if path.exists() else []
        )
        if MANIFEST not in held:
            if held:
                raise FileExistsError(
                    f"{path} holds other files, such as {min(held)!r}; use a new or empty folder"
                )
            return None
        try:
            manifest = json.loads((path / MANIFEST).read_bytes())
        except ValueError:
            manifest = None
        if not isinstance(manifest, dict) or manifest.get("format") != "jaxmem study":
            raise FileExistsError(f"{path / MANIFEST} is not that of a jaxmem study")
        if manifest.get("version") != FORMAT:
            raise ValueError(f"{path} was written by a newer jaxmem; upgrade to read it")
        if missing := _KEYS - set(manifest):
            raise ValueError(f"{path / MANIFEST} is damaged: it has no {min(missing)!r}")
        if study is not None and (differs := difference(manifest["study"], study)):
            raise FileExistsError(
                f"{path} holds a different study, which has{differs}; use a new or empty folder"
            )
        return cls(path, manifest)

    @classmethod
    def made(cls, path: Path, **contents: Any) -> Folder:
        """Another shard may have made it meanwhile."""
        manifest = {"format": "jaxmem study", "version": FORMAT, "versions": versions(), **contents}
        path.mkdir(parents=True, exist_ok=True)
        if cls.found(path, contents["study"]) is None:
            write_whole(
                path / MANIFEST, json.dumps(manifest, indent=1, ensure_ascii=False).encode()
            )
        folder = cls.found(path, contents["study"])
        assert folder is not None
        return folder

    @cached_property
    def _study(self) -> str:
        return digest(self.manifest["study"])

    def _mark(self, number: int) -> bytes:
        """It ties a file to one chunk of one study."""
        return digest([self._study, self.manifest["chunks"][number]]).encode()

    def file(self, number: int) -> Path:
        return self.path / "chunks" / f"{number + 1:06}.parquet"

    def write(self, number: int, table: pd.DataFrame) -> None:
        arrow, sink = pa.Table.from_pandas(table, preserve_index=False), pa.BufferOutputStream()
        arrow = arrow.replace_schema_metadata(
            arrow.schema.metadata | {b"jaxmem": self._mark(number)}
        )
        # Estimates neither repeat nor compress.
        repeated = [name for name, kind in table.dtypes.items() if kind.kind != "f"]
        pq.write_table(
            arrow, sink, use_dictionary=repeated, compression="none", write_statistics=False,
            write_page_checksum=True,
        )  # fmt: skip
        self.file(number).parent.mkdir(exist_ok=True)
        write_whole(self.file(number), sink.getvalue())

    def _read(self, number: int) -> pa.Table | None:
        try:
            with pq.ParquetFile(self.file(number), page_checksum_verification=True) as file:
                is_ours = (file.metadata.metadata or {}).get(b"jaxmem") == self._mark(number)
                return file.read(use_threads=False) if is_ours else None
        except PermissionError:
            raise
        except OSError, pa.ArrowInvalid, UnicodeError:
            return None

    def has(self, number: int) -> bool:
        """Whether a chunk is there and whole."""
        return self._read(number) is not None

    def tables(self, numbers: list[int]) -> Iterator[pd.DataFrame]:
        for number in numbers:
            if (table := self._read(number)) is None:
                raise OSError(
                    f"{self.file(number)} is damaged or gone; run the study again to redo it"
                )
            yield table.to_pandas(use_threads=False)

    def sweep_up(self) -> None:
        """Delete the drafts of killed runs. A fresh one may belong to a shard that is at work."""
        for draft in (*self.path.glob(DRAFTS), *self.path.glob(f"chunks/{DRAFTS}")):
            with suppress(FileNotFoundError):
                if time.time() - os.path.getmtime(draft) > _STALE_SECONDS:
                    draft.unlink()
