"""Any paradigm in which a response may depend on the earlier ones."""

from collections.abc import Hashable, Mapping, Sequence
from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import Model, Simulator
from jaxmem.core.checks import whole_number
from jaxmem.tasks.base import Task

MAX_STEPS, MAX_OPTIONS = 5_000, 101
_TAKEN = "subject", "list", "trial", "response", "count"


class ResponseSequence(Task):
    """Runs of trials in a fixed order, for a `Simulator`, with one of a few responses on each.

    Tables have the columns ``list``, ``trial`` and ``response``, each numbered from 1.

    Parameters
    ----------
    length, options
        Trials in a list, and the responses to choose from.
    lists
        Independent runs, each from a fresh start.
    stimuli
        Further columns, each with a value for each trial, which are the same in every list.

    Examples
    --------
    >>> ResponseSequence(3, stimuli={"cue": ["a", "b", "a"]}).rows()[1]
    {'list': 1, 'trial': 2, 'cue': 'b'}
    """

    response_column: ClassVar[str] = "response"
    is_sequence: ClassVar[bool] = True

    length: int = eqx.field(static=True)
    options: int = eqx.field(static=True)
    lists: int = eqx.field(static=True)
    stimuli: tuple[tuple[str, tuple], ...] = eqx.field(static=True)

    def __init__(
        self,
        length: int = 20,
        options: int = 2,
        lists: int = 1,
        *,
        stimuli: Mapping[str, Sequence] | None = None,
    ) -> None:
        self.length = whole_number("length", length, 1, MAX_STEPS)
        self.options = whole_number("options", options, 2, MAX_OPTIONS)
        self.lists = whole_number("lists", lists, 1, MAX_STEPS // self.length)
        for name, values in (stimuli or {}).items():
            if name in _TAKEN:
                raise ValueError(f"the column {name!r} is taken; give the stimuli another name")
            if np.shape(values) != (length,):
                raise ValueError(f"{name} needs a value for each of the {length} trials")
        self.stimuli = tuple((n, tuple(np.asarray(x).tolist())) for n, x in (stimuli or {}).items())

    def __repr__(self) -> str:
        return f"ResponseSequence(length={self.length}, options={self.options}, lists={self.lists})"

    @property
    def responses(self) -> int:
        return self.options

    def rows(self) -> list[dict[str, Hashable]]:
        return [
            {"list": number + 1, "trial": trial + 1} | {n: x[trial] for n, x in self.stimuli}
            for number, trial in np.ndindex(self.lists, self.length)
        ]

    def trials(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        return np.arange(self.lists * self.length).reshape(self.lists, -1), {}

    def accepts(self, model: Model) -> bool:
        return isinstance(model, Simulator)

    def tally(self, responses: Array) -> Array:
        options = np.arange(1, self.options + 1, dtype=np.int32)
        return (responses.reshape(-1, 1) == options[None]).astype(jnp.int32)

    def levels(self, model: Model, name: str, column: object) -> dict[Hashable, list[int]]:
        if column == "list" or (isinstance(column, tuple) and "list" in column):
            raise ValueError(f"lists are alike, so {name} cannot vary by 'list'; use several tasks")
        # A value that acts on one trial can change every later one.
        everything = list(range(self.lists * self.length))
        return dict.fromkeys(super().levels(model, name, column), everything)  # type: ignore[arg-type]
