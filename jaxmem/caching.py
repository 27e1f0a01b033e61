"""Where work that can be redone is kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path | None:
    folder = os.environ.get("JAXMEM_CACHE_DIR", user_cache_path("jaxmem"))
    return Path(folder) if folder else None
