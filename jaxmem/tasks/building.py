"""How a likelihood's slow preparation is run. The verbs add threads, progress and a disk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

type Arrays = dict[str, np.ndarray]

type Probe = Callable[[Any], Any]
"""From a key to an array, through the code of the model that a result depends on."""


@dataclass(frozen=True, eq=False)
class Builder:
    """Work in this thread, silently. All builders are equal, since they give the same results."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Builder)

    def __hash__(self) -> int:
        return 0

    def map[T](self, description: str, function: Callable[[Any], T], jobs: Sequence) -> list[T]:
        return [function(job) for job in jobs]

    def stored(
        self, model: Any, key: tuple, build: Callable[[], Arrays], probe: Probe | None = None
    ) -> Arrays:
        """What ``build`` gives for this model. The ``repr`` of ``key`` says all else it needs."""
        return build()


PLAIN = Builder()
