"""Tests of scaled stimuli after some of them were studied."""

from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core.checks import listed, whole_number
from jaxmem.tasks.stimuli import (
    MAX_RESPONSES,
    Stimuli,
    StimulusTask,
    check_each,
    fresh,
    no_and_yes,
    sizes_of,
    whole_numbers,
)

MAX_PAIRS, MAX_EXPOSURE = 10**11, 10**6

_PATTERNS = "1110 1010 1011 1101 0111 1100 0110 0001 0000 1001 1000 1111 0010 0101 0011 0100"
FIVE_FOUR = (
    np.array([list(map(float, own)) for own in _PATTERNS.split()]),
    (1,) * 5 + (2,) * 4 + (0,) * 7,
)


class StudiedTask(StimulusTask):
    """``stored`` has the index of each studied stimulus, and ``frequencies`` its weight."""

    categories: Any
    stored: Any
    frequencies: Any
    options: int = eqx.field(static=True)

    def _study(
        self,
        coordinates: Any,
        categories: Any,
        frequencies: Any,
        stimuli: Any,
        responses: int | None,
    ) -> None:
        if coordinates is None and categories is None:
            coordinates, categories = FIVE_FOUR
        if coordinates is None:
            raise ValueError(f"{type(self).__name__} needs the coordinates of its stimuli")
        if stimuli is None and np.ndim(categories) == 1 and len(categories) > len(coordinates):
            stimuli = len(categories)
        _check_order(coordinates, categories, frequencies)
        self.stimuli = Stimuli.of(stimuli, coordinates)
        labels = self.stimuli.labels
        if categories is None and responses is None:
            raise ValueError(
                "give each stimulus's category, or if none was trained give responses="
            )
        if np.ndim(categories) == 1:
            check_each(labels, len(categories), "categories")
        given = whole_numbers("categories", 0 if categories is None else categories, len(labels))
        if responses is None and given.max() < 2:
            raise ValueError(
                "there must be at least two categories. They are numbered from 1, and 0 marks a "
                "transfer item"
            )
        options = int(given.max()) if responses is None else responses
        self.options = whole_number(
            "the number of responses", options, max(given.max(), 2), MAX_RESPONSES
        )
        times = np.ones(len(labels)) if frequencies is None else np.array(frequencies, float)
        if times.shape != given.shape or not (np.isfinite(times) & (times > 0))[given > 0].all():
            raise ValueError(
                f"frequencies needs a number for each of the {len(labels)} stimuli, above 0 for "
                "each that is studied"
            )
        self.categories, self.stored = (
            given.astype(np.int32),
            np.flatnonzero(given).astype(np.int32),
        )
        self.frequencies = times[given > 0]

    @property
    def responses(self) -> int:
        return self.options

    @property
    def exemplars(self) -> Any:
        """The coordinates of the studied stimuli."""
        return self.take(self.coordinates, self.stored)

    @property
    def members(self) -> Any:
        """``[exemplars, categories]``: each one's frequency, under its own category."""
        own = (
            self.take(self.categories, self.stored)[:, None] == np.arange(1, self.options + 1)[None]
        )
        return own * fresh(self.frequencies)[:, None]

    @staticmethod
    def take(array: Any, index: Any) -> Any:
        return (array if isinstance(index, np.ndarray) else jnp.asarray(fresh(array)))[fresh(index)]


def _check_order(*tables: Any) -> None:
    """Columns of a DataFrame are read by position, so their rows must agree."""
    orders = [own.index.tolist() for own in tables if hasattr(own, "iloc")]
    if any(own != orders[0] and set(own) == set(orders[0]) for own in orders):
        raise ValueError(
            "the coordinates and the other columns have their rows in different orders"
        )


class TransferTask(StudiedTask):
    """``tested`` has the index of each row's stimulus."""

    tested: Sequence[int] = eqx.field(static=True)

    def _test(self, trials: Any) -> None:
        sizes = whole_numbers("trials", trials, len(self.stimuli))
        self.tested = range(len(sizes)) if sizes.all() else tuple(np.flatnonzero(sizes).tolist())
        self.sizes = sizes_of(sizes[sizes > 0], len(self.tested))
        if (pairs := len(self.tested) * len(self.stored)) > MAX_PAIRS:
            raise ValueError(
                f"{pairs:.1e} pairs of a probe and an exemplar exceed the limit of "
                f"{MAX_PAIRS:.0e}; give 0 trials to stimuli that are not tested"
            )

    @property
    def probes(self) -> Any:
        return self.of_probes(self.coordinates)

    def of_probes(self, array: Any) -> Any:
        """The rows of ``array[stimuli, ...]`` that are tested."""
        return fresh(array) if isinstance(self.tested, range) else array[np.array(self.tested)]

    def rows(self) -> list[dict[str, Hashable]]:
        return _rows(self.stimuli.labels, self.tested)

    def unknown(self, row: Mapping[str, Hashable]) -> str:
        return super().unknown(row) or f"stimulus {listed(row.values())} has 0 trials in the task"


@lru_cache(maxsize=8, typed=True)
def _rows(labels: Sequence[Hashable], tested: Sequence[int]) -> list[dict[str, Hashable]]:
    return [{"stimulus": labels[index]} for index in tested]


class Categorization(TransferTask):
    """After training, each stimulus is put into a category.

    Tables have the columns ``stimulus`` and ``response``, both numbered from 1. With no arguments
    it is Medin and Schaffer's 5-4 structure: five of A, four of B, and seven transfer items.

    Parameters
    ----------
    coordinates
        ``[stimuli, dimensions]``. A DataFrame's index gives the labels, if it has a name or is
        text.
    categories
        Each stimulus's category in training, from 1. A transfer item has 0.
    trials
        Tests of each stimulus: one number, or one for each, with 0 for one that is only studied.
    frequencies
        How often each stimulus was shown in training, relative to the others.
    stimuli
        Labels, in place of numbers.
    responses
        The number of categories, where some have no trained stimulus.

    Examples
    --------
    >>> Categorization([[0, 0], [0, 1], [1, 1]], [1, 0, 2], trials=10)
    Categorization(3 stimuli in 2 dimensions, 30 trials)
    """

    method: ClassVar[str] = "categorize"

    def __init__(
        self, coordinates: Any = None, categories: Any = None, trials: Any = 32, *,
        frequencies: Any = None, stimuli: Sequence | None = None, responses: int | None = None,
    ) -> None:  # fmt: skip
        self._study(coordinates, categories, frequencies, stimuli, responses)
        self._test(trials)

    def ask(self, model: Any) -> Array:
        return model.categorize(self)


class OldNew(TransferTask):
    """Recognition of scaled stimuli. Tables have the columns ``stimulus`` and ``old`` (0 or 1).

    ``studied`` is true, or any category's number, for each stimulus that was studied. The other
    arguments are those of `Categorization`.
    """

    method: ClassVar[str] = "recognize"
    response_column: ClassVar[str] = "old"
    first_response: ClassVar[int] = 0

    def __init__(
        self, coordinates: Any = None, studied: Any = None, trials: Any = 32, *,
        frequencies: Any = None, stimuli: Sequence | None = None,
    ) -> None:  # fmt: skip
        coordinates, studied = (
            FIVE_FOUR if coordinates is None and studied is None else (coordinates, studied)
        )
        if np.ndim(studied) != 1 or not np.any(studied):
            raise ValueError("studied needs a true or false for each stimulus, and some true")
        _check_order(coordinates, studied)
        was = whole_numbers("studied", studied, len(studied)) > 0
        self._study(coordinates, was, frequencies, stimuli, 2)
        self._test(trials)

    def ask(self, model: Any) -> Array:
        odds = model.recognize(self)
        return jax.nn.sigmoid(jnp.stack([-odds, odds], -1))


class Generalization(StimulusTask):
    """One stimulus is trained, and others are tested for the same response.

    Tables have the columns ``stimulus`` and ``responded`` (0 or 1).

    Parameters
    ----------
    coordinates
        ``[stimuli, dimensions]``, or a value for each. By default they run from −10 to 10, around
        0.
    trained
        The trained stimulus's coordinates.
    trials, stimuli
        As in `Categorization`.
    exposure, delay
        For trace diffusion: the steps for which the trained stimulus is on, and from then to the
        test.
    """

    method: ClassVar[str] = "generalize"
    response_column: ClassVar[str] = "responded"
    first_response: ClassVar[int] = 0

    trained: Any
    exposure: int = eqx.field(static=True)
    delay: int = eqx.field(static=True)

    def __init__(
        self, coordinates: Any = None, trained: Any = None, trials: Any = 40, *,
        stimuli: Sequence | None = None, exposure: int = 500, delay: int = 0,
    ) -> None:  # fmt: skip
        self.stimuli = Stimuli.of(
            stimuli, np.arange(-10, 11) if coordinates is None else coordinates
        )
        if trained is None and coordinates is not None:
            raise ValueError(
                "say where the trained stimulus lies among the coordinates, with trained="
            )
        point, dimensions = (
            np.array(0 if trained is None else trained, float),
            self.coordinates.shape[1],
        )
        if point.shape not in ((), (dimensions,)) or not np.isfinite(point).all():
            raise ValueError(f"trained needs {dimensions} coordinates, got {trained!r}")
        self.trained = point + np.zeros(dimensions)
        self.sizes = sizes_of(trials, len(self.stimuli))
        self.exposure = whole_number("exposure", exposure, 1, MAX_EXPOSURE)
        self.delay = whole_number("delay", delay, 0, MAX_EXPOSURE)

    @property
    def gaps(self) -> Any:
        """``[stimuli, dimensions]``: how far each lies from the trained one."""
        return abs(self.coordinates - fresh(self.trained)[None])

    def rows(self) -> list[dict[str, Hashable]]:
        return [{"stimulus": label} for label in self.stimuli.labels]

    def ask(self, model: Any) -> Array:
        return no_and_yes(model.generalize(self))
