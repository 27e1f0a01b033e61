"""Naming a stimulus, or its level on each of two dimensions."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

import equinox as eqx
import numpy as np
from jax import Array

from jaxmem.core.checks import whole_number
from jaxmem.tasks.stimuli import MAX_RESPONSES, Stimuli, StimulusTask, sizes_of

MAX_LEVELS = 12


class Identification(StimulusTask):
    """Each stimulus has a response of its own. Tables have the columns ``stimulus`` and
    ``response``, and counted they are a confusion matrix.

    Parameters
    ----------
    stimuli
        How many, which are then numbered from 1, or their labels. By default eight.
    trials
        Presentations of each stimulus: one number, or one for each.
    coordinates
        ``[stimuli, dimensions]``, if they are known. Otherwise a spatial model estimates them.
    """

    method: ClassVar[str] = "identify"

    def __init__(
        self, stimuli: int | Sequence | None = None, trials: Any = 100, *, coordinates: Any = None
    ) -> None:
        stimuli = 8 if stimuli is None and coordinates is None else stimuli
        self.stimuli = Stimuli.of(stimuli, coordinates, MAX_RESPONSES)
        whole_number("the number of stimuli", len(self.stimuli), 2, MAX_RESPONSES)
        self.sizes = sizes_of(trials, len(self.stimuli))

    @property
    def responses(self) -> int:
        return len(self.stimuli)

    def rows(self) -> list[dict[str, Hashable]]:
        return [{"stimulus": label} for label in self.stimuli.labels]

    def outcomes(self, responses: np.ndarray) -> dict[str, np.ndarray]:
        labels = self.stimuli.labels
        if isinstance(labels, range):
            return {"response": responses}
        is_mixed = len(set(map(type, labels))) > 1
        return {"response": np.array(labels, object if is_mixed else None)[responses - 1]}

    def ask(self, model: Any) -> Array:
        return model.identify(self)


class FactorialIdentification(StimulusTask):
    """Each stimulus has a level of a and of b, and the subject reports both.

    Tables have the columns ``stimulus_a``, ``stimulus_b``, ``response_a`` and ``response_b``,
    numbered from 1. Stimuli and responses are in the order a1b1, a1b2, ..., a2b1, and so on.

    Parameters
    ----------
    levels
        The numbers of levels of a and of b.
    trials
        Presentations of each stimulus: one number, or one for each.
    ratings
        The numbers of responses on a and on b, if they are not those of the levels.
    """

    method: ClassVar[str] = "identify_levels"

    factors: tuple[int, int] = eqx.field(static=True)
    ratings: tuple[int, int] = eqx.field(static=True)

    def __init__(
        self, levels: Sequence[int] = (2, 2), trials: Any = 250, *,
        ratings: Sequence[int] | None = None,
    ) -> None:  # fmt: skip
        self.factors = _two("levels", levels)
        self.ratings = _two("ratings", levels if ratings is None else ratings)
        codes = np.indices(self.factors, np.int32).reshape(2, -1).T
        self.stimuli = Stimuli(range(1, len(codes) + 1), None, codes, self.factors)
        self.sizes = sizes_of(trials, len(codes))

    def __repr__(self) -> str:
        return f"FactorialIdentification(levels={self.factors}, ratings={self.ratings})"

    @property
    def responses(self) -> int:
        return self.ratings[0] * self.ratings[1]

    def rows(self) -> list[dict[str, Hashable]]:
        return [{"stimulus_a": a + 1, "stimulus_b": b + 1} for a, b in np.ndindex(self.factors)]

    def outcomes(self, responses: np.ndarray) -> dict[str, np.ndarray]:
        a, b = np.divmod(responses - 1, self.ratings[1])
        return {"response_a": a + 1, "response_b": b + 1}

    def ask(self, model: Any) -> Array:
        return model.identify_levels(self)


def _two(name: str, sizes: Any) -> tuple[int, int]:
    if np.shape(sizes) != (2,):
        raise ValueError(f"{name} needs a number for a and one for b, such as (2, 2)")
    return whole_number(name, sizes[0], 2, MAX_LEVELS), whole_number(name, sizes[1], 2, MAX_LEVELS)
