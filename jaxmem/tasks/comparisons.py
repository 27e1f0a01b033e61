"""Tasks that set one stimulus against another."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, ClassVar, Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import Model
from jaxmem.core.checks import listed, one_of
from jaxmem.core.comparing import Summary
from jaxmem.ops.draws import single
from jaxmem.tasks.records import Predicted, Seen, one_hot
from jaxmem.tasks.stimuli import Stimuli, StimulusTask, no_and_yes, sizes_of

MAX_COMPARED = 300

type Which = Literal["ordered", "unordered", "all"] | Sequence[Sequence]


class PairTask(StimulusTask):
    """A row for each of the ``pairs`` of indices. Any measure is normal, or lognormal if it is a
    latency, and responses then have a last axis of two: the choice, and the measure.
    """

    names: ClassVar[tuple[str, str]] = "first", "second"
    is_known: ClassVar[bool] = False

    pairs: tuple[tuple[int, int], ...] = eqx.field(static=True)
    measured: str | None = eqx.field(static=True)

    def _pair(
        self, stimuli: Any, coordinates: Any, pairs: Which, trials: Any, measure: str | None
    ) -> None:
        stimuli = 8 if stimuli is None and coordinates is None else stimuli
        self.stimuli, self.measured = Stimuli.of(stimuli, coordinates, MAX_COMPARED), measure
        every = list(np.ndindex(len(self.stimuli), len(self.stimuli)))
        if isinstance(pairs, str):
            one_of("pairs", pairs, ("ordered", "unordered", "all"))
            found = [
                (i, j)
                for i, j in every
                if i < j or pairs == "all" or (i > j and pairs == "ordered")
            ]
        else:
            index = {label: number for number, label in enumerate(self.stimuli.labels)}
            given: Any = pairs
            for pair in given:
                if np.shape(pair) != (2,):
                    raise ValueError(f"each pair needs two stimuli, got {pair!r}")
                if problem := StimulusTask.unknown(self, dict(zip(self.names, pair, strict=True))):
                    raise ValueError(problem)
            found = [(index[first], index[second]) for first, second in given]
        if len(self.stimuli) < 2 or not found or len(set(found)) < len(found):
            raise ValueError("there must be two or more stimuli, and some pairs, each listed once")
        self.pairs, self.sizes = tuple(found), sizes_of(trials, len(found))

    @property
    def first(self) -> np.ndarray:
        return np.array([first for first, _ in self.pairs], np.int32)

    @property
    def second(self) -> np.ndarray:
        return np.array([second for _, second in self.pairs], np.int32)

    @property
    def measure(self) -> str | None:
        return self.measured

    @property
    def fields(self) -> int:
        return 2 if self.measure else 0

    @property
    def can_measure(self) -> np.ndarray:
        return np.ones(len(self.pairs), bool)

    def rows(self) -> list[dict[str, Hashable]]:
        (one, other), labels = self.names, self.stimuli.labels
        return [{one: labels[first], other: labels[second]} for first, second in self.pairs]

    def unknown(self, row: Mapping[str, Hashable]) -> str:
        return super().unknown(row) or (
            f"the task lacks the pair {listed(row.get(name) for name in self.names)}; "
            "give it pairs='all'"
        )

    def outcomes(self, responses: np.ndarray) -> dict[str, np.ndarray]:
        return super().outcomes(responses) if self.responses > 1 else {}

    def ask(self, model: Any) -> Array:
        return jnp.ones((len(self.pairs), 1))

    def normal(self, model: Any) -> tuple[Array, Array]:
        """The mean and SD ``[rows, responses]`` of the measure, or of a latency's log."""
        raise TypeError(f"{type(self).__name__} has no measure")

    def separations(self, data: Summary) -> np.ndarray:
        """``[groups, rows]``: about the negative log of each pair's similarity, for a start."""
        return -np.log(rates(data) / np.nanmax(rates(data)))

    def cell_measures(self, model: Model) -> Array:
        """The mean measure ``[rows, responses]``."""
        location, scale = self.by_level(self._single(model), self.normal)
        return location if self.is_signed else jnp.exp(location + scale**2 / 2)

    def mean_measure(self, model: Model) -> Array:
        return (self.cell_measures(model) * self.probabilities(model)).sum(1)

    def draw(self, bound: Any, key: Array) -> Array:
        if not self.measure:
            return super().draw(bound, key)
        rows, (for_choice, for_measure) = self.trials()[0][0], jax.random.split(key)
        responses = super().draw(bound, for_choice)[0] if self.responses > 1 else 0 * rows + 1

        def measures(model: Any) -> Array:
            if hasattr(model, "judged"):
                return model.judged(self, rows, for_measure)
            location, scale = (x[rows, responses - 1] for x in self.normal(model))
            values = location + scale * jax.random.normal(for_measure, rows.shape, jnp.float32)
            return values if self.is_signed else jnp.exp(values)

        return jnp.stack([single(responses), single(self.by_level(bound, measures, rows))], -1)[
            None
        ]

    def seen(self, records: Array) -> Seen:
        chosen, values = one_hot(records[..., 0], self.responses), records[..., 1].T
        measured = chosen.any(0) & ~jnp.isnan(values)
        values = jnp.where(measured, values, 1)
        if self.is_signed:
            return Seen(chosen, values, measured)
        return Seen(chosen, jnp.log(values), measured, -jnp.log(values))

    def predicted(self, model: Model, seen: Seen) -> Predicted:
        bound: Any = self._single(model)
        location, scale = self.by_level(bound, self.normal)
        if self.responses > 1:
            own = (jnp.where(seen.chosen[1], x[:, 1:], x[:, :1]) for x in (location, scale))
            return Predicted(self.table(bound).T[..., None], *own)
        if not hasattr(bound, "log_density"):
            return Predicted(None, location, scale)
        density = self.by_level(bound, lambda own: own.log_density(self, seen.value))
        return Predicted(None, location, scale, density)

    def faults(self, records: Array) -> dict[str, Array]:
        bad = jnp.isinf(records[..., 1])
        if not self.is_signed:
            bad |= (records[..., 1] <= 0) & (records[..., 0] > 0)
        kind = "finite" if self.is_signed else "positive"
        return super().faults(records) | {f"a {self.measure} is not {kind}": bad.any()}


def rates(data: Summary) -> np.ndarray:
    """The smoothed share of each row's responses that are the last; NaN if it has none."""
    trials = data.counts.sum(-1)
    return np.where(trials > 0, (data.counts[..., -1] + 0.5) / (trials + 1), np.nan)


def means(data: Summary) -> np.ndarray:
    return np.asarray(np.ma.masked_invalid(data.values).mean(1).filled(np.nan))


class Judgement(PairTask):
    """Each pair is rated for its similarity, or for its distance.

    Tables have the columns ``first``, ``second``, and ``similarity`` or ``distance``. A row is one
    judgement, or one mean of them.

    Parameters
    ----------
    stimuli
        How many, which are then numbered from 1, or their labels. By default eight.
    trials
        Judgements of each pair: one number, or one for each pair.
    measure
        ``similarity`` or ``distance``.
    pairs
        ``ordered`` for both orders of any two stimuli; ``unordered`` for one; ``all`` to add each
        stimulus with itself; or a list of pairs.
    coordinates
        ``[stimuli, dimensions]``, if they are known. Otherwise a spatial model estimates them.
    """

    method: ClassVar[str] = "judge"
    is_signed: ClassVar[bool] = True

    def __init__(
        self, stimuli: int | Sequence | None = None, trials: Any = 1, *,
        measure: Literal["similarity", "distance"] = "distance", pairs: Which = "ordered",
        coordinates: Any = None,
    ) -> None:  # fmt: skip
        one_of("measure", measure, ("similarity", "distance"))
        self._pair(stimuli, coordinates, pairs, trials, measure)

    @property
    def responses(self) -> int:
        return 1

    @property
    def sign(self) -> int:
        """How a judgement moves with distance."""
        return 1 if self.measure == "distance" else -1

    def normal(self, model: Any) -> tuple[Array, Array]:
        mean, sd = jnp.broadcast_arrays(*model.judge(self))
        return mean[:, None], sd[:, None]


class VisualSearch(PairTask):
    """A target is sought among copies of a distractor.

    Tables have the columns ``target``, ``distractor`` and ``latency``, in seconds. Trials whose
    ``correct`` is 0 are left out. The arguments are those of `Judgement`.
    """

    method: ClassVar[str] = "search"
    names: ClassVar[tuple[str, str]] = "target", "distractor"
    is_known: ClassVar[bool] = True

    def __init__(
        self, stimuli: int | Sequence | None = None, trials: Any = 20, *, pairs: Which = "ordered",
        coordinates: Any = None,
    ) -> None:  # fmt: skip
        self._pair(stimuli, coordinates, pairs, trials, "latency")

    @property
    def responses(self) -> int:
        return 1

    def normal(self, model: Any) -> tuple[Array, Array]:
        mean = model.search(self)[:, None]
        return jnp.log(mean) - model.scatter**2 / 2, model.scatter + 0 * mean

    def separations(self, data: Summary) -> np.ndarray:
        extra = means(data) - 0.9 * np.nanmin(means(data))
        return np.asarray(-np.log(extra / (2 * np.nanmax(extra))))


class SameDifferent(PairTask):
    """Two stimuli are judged the same or different.

    Tables have the columns ``first``, ``second`` and ``same`` (0 or 1), and with ``latency=True``
    the ``latency`` of either response, in seconds. The other arguments are those of `Judgement`.
    """

    method: ClassVar[str] = "match"
    response_column: ClassVar[str] = "same"
    first_response: ClassVar[int] = 0
    times_every_response: ClassVar[bool] = True

    def __init__(
        self, stimuli: int | Sequence | None = None, trials: Any = 20, *, latency: bool = False,
        pairs: Which = "all", coordinates: Any = None,
    ) -> None:  # fmt: skip
        self._pair(stimuli, coordinates, pairs, trials, "latency" if latency else None)

    def ask(self, model: Any) -> Array:
        return model.match(self)

    def normal(self, model: Any) -> tuple[Array, Array]:
        location = model.log_latencies(self)
        return location, model.scatter + 0 * location


class Triangle(PairTask):
    """The triangular test: the odd one is picked from two samples of ``first`` and one of
    ``second``.

    Tables have those columns and ``correct`` (0 or 1). By default there are two stimuli, one unit
    apart on one dimension. The arguments are those of `Judgement`.
    """

    method: ClassVar[str] = "discriminate"
    response_column: ClassVar[str] = "correct"
    first_response: ClassVar[int] = 0

    def __init__(
        self, stimuli: int | Sequence | None = None, trials: Any = 100, *, pairs: Which = "ordered",
        coordinates: Any = None,
    ) -> None:  # fmt: skip
        if coordinates is None and len(Stimuli.of(2 if stimuli is None else stimuli, None)) == 2:
            coordinates = [0.0, 1.0]
        self._pair(stimuli, coordinates, pairs, trials, None)

    def ask(self, model: Any) -> Array:
        return no_and_yes(model.discriminate(self))

    def separations(self, data: Summary) -> np.ndarray:
        return np.asarray(3.6 * np.sqrt(np.maximum(rates(data) - 1 / 3, 0.01)))
