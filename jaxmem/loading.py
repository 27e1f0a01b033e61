"""Opening whatever jaxmem has stored."""

import os
from pathlib import Path
from typing import Any

lazy from jaxmem.inference.storage import load_posterior
lazy from jaxmem.recovery.results import opened


def load(path: str | os.PathLike) -> Any:
    """A posterior from the file that `save` wrote, or a `Recovery` from a study's folder."""
    # An absolute path cannot be taken for a URL.
    path = Path(path).expanduser().resolve(strict=True)
    return opened(path) if path.is_dir() else load_posterior(path)
