"""What the tasks share in which a cue calls for one response, which may be timed."""

from collections.abc import Hashable, Iterable, Mapping
from functools import lru_cache
from itertools import product
from math import isfinite
from numbers import Real
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import Model
from jaxmem.core.checks import listed, whole_number
from jaxmem.core.histories import Histories, Probe
from jaxmem.core.parameter import level_of
from jaxmem.core.recalling import Retrieval, TraceModel
from jaxmem.ops.draws import fine_uniform, secrets, single
from jaxmem.tasks.base import Task
from jaxmem.tasks.cycles import MAX_TRIALS, counted
from jaxmem.tasks.records import Predicted, Seen, one_hot

MAX_KINDS, MAX_PRESENTATIONS = 1000, 200
_LEAST = 1e-12

type Kind = tuple[tuple[str, Hashable], ...]


class CuedTask(Task):
    """Each of ``kinds`` has ``sizes`` trials in a list, and one or two ``probes`` of memory.

    Responses have the shape ``[lists, trials]``, and are 1 (wrong) or 2 (right). With a ``measure``
    they have a last axis of two: that response, and the measure, which is NaN for an error. Its
    observation model is lognormal, with the model's prediction as its mean.
    """

    response_column: ClassVar[str] = "correct"
    first_response: ClassVar[int] = 0
    is_recall: ClassVar[bool] = True
    is_known: ClassVar[bool] = False
    is_spaced: ClassVar[bool] = False
    has_fan: ClassVar[bool] = False

    kinds: tuple[Kind, ...] = eqx.field(static=True)
    probes: tuple[tuple[Probe, ...], ...] = eqx.field(static=True)
    sizes: tuple[int, ...] = eqx.field(static=True)
    lists: int = eqx.field(static=True, converter=counted("lists", 1, MAX_TRIALS))
    measured: str | None = eqx.field(static=True)
    alternatives: int | None = eqx.field(static=True)

    def __check_init__(self) -> None:
        whole_number("the number of test trials", self.lists * sum(self.sizes), 1, MAX_TRIALS)
        if self.alternatives is not None:
            whole_number("alternatives", self.alternatives, 2, 10**9)

    def __repr__(self) -> str:
        rows = self.rows()
        shown: dict[str, Any] = {c: list(dict.fromkeys(row[c] for row in rows)) for c in rows[0]}
        shown |= {"trials": sum(self.sizes), "lists": self.lists}
        shown |= {"measure": repr(self.measure)} if self.measure else {}
        return f"{type(self).__name__}({', '.join(f'{k}={v}' for k, v in shown.items())})"

    @property
    def measure(self) -> str | None:
        return self.measured

    @property
    def is_timed(self) -> bool:
        return self.measure == "latency"

    @property
    def responses(self) -> int:
        return 1 if self.is_known or (self.measure and not self.is_timed) else 2

    @property
    def fields(self) -> int:
        return 2 if self.measure else 0

    @property
    def histories(self) -> Histories:
        return _histories(self.probes, self.is_known, self.is_spaced)

    @property
    def can_measure(self) -> np.ndarray:
        """Which rows have anything to retrieve."""
        return np.array([bool(own[0].target.ages) for own in self.probes])

    def rows(self) -> list[dict[str, Hashable]]:
        return [dict(kind) for kind in self.kinds]

    def outcomes(self, responses: np.ndarray) -> dict[str, np.ndarray]:
        return super().outcomes(responses) if self.responses > 1 else {}

    def trials(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        kinds = np.repeat(np.arange(len(self.sizes)), self.sizes)
        lists, rows = np.meshgrid(np.arange(1, self.lists + 1), kinds, indexing="ij")
        return rows, {"list": lists}

    def accepts(self, model: Model) -> bool:
        able = isinstance(model, TraceModel) and model.can_retrieve(self.histories)
        return able and (not self.is_timed or model.is_timed)  # type: ignore[attr-defined]

    def likelihood(self, model: Model) -> str:
        return "learned" if self.is_black_box(model) else "exact"

    def working_set(self, model: Model) -> int:
        return self.lists * sum(self.sizes) + 100 * self.histories.ages.size

    def uses(self, identified: Mapping[str, bool], timing: Mapping[str, bool]) -> dict[str, bool]:
        """For `Recaller.uses`: adds the parameters of any latency or measure."""
        return {**identified, **(timing if self.is_timed else {})} | (
            {"scatter": True} if self.measure else {}
        )

    def retrieval(self, bound: TraceModel) -> Retrieval:
        """Arrays ``[rows, probes]``. The model is run once for each set of values that it has."""
        rows, varied = self.rows(), bound.varied().values()
        alike: dict[tuple, list[int]] = {}
        for index, row in enumerate(rows):
            alike.setdefault(tuple(level_of(x.column, row) for x in varied), []).append(index)
        parts = []
        for own in alike.values():
            probes = tuple(self.probes[index] for index in own)
            histories = _histories(probes, self.is_known, self.is_spaced)
            found = bound.at(rows[own[0]]).retrieval(histories)
            found = found if self.is_timed else found._replace(latency=1.0)
            parts.append(
                [jnp.broadcast_to(x, len(histories.cues)).reshape(len(own), -1) for x in found]
            )
        back = np.argsort(np.concatenate(list(alike.values())))
        return Retrieval(*(jnp.concatenate(x)[back] for x in zip(*parts, strict=True)))

    def recalled(self, found: Retrieval) -> Array:
        """``[rows, probes]``: the probability of a right response, guesses included."""
        shown = self.histories.presentations[:, 0].reshape(len(self.kinds), -1)
        lost = jnp.where(found.formation < 1, 1 - found.formation, 1) ** shown.astype(np.float32)
        formed = jnp.where(found.formation < 1, 1 - lost, shown > 0)
        return self.with_guesses(formed * found.probability)

    def with_guesses(self, probability: Array) -> Array:
        guess = 1 / self.alternatives if self.alternatives else 0
        most = 1 - max(_LEAST, float(jnp.finfo(probability.dtype).eps))
        return jnp.clip(guess + (1 - guess) * probability, _LEAST, most)

    def table(self, bound: Any) -> Array:
        if self.responses == 1:
            return jnp.ones((len(self.kinds), 1))
        right = self.recalled(self.retrieval(bound))
        return jnp.hstack([1 - right, right])

    def mean_measure(self, model: Model) -> Array:
        found = self.retrieval(self._single(model))  # type: ignore[type-var,arg-type]
        if self.is_timed:
            return found.latency.mean(1)
        return jnp.maximum(found.probability * found.formation, _LEAST)[:, 0]

    def draw(self, bound: Any, key: Array) -> Array:
        rows, (for_responses, for_measures) = self.trials()[0], jax.random.split(key)
        responses = self.draw_responses(bound, secrets(for_responses, 1)[0])
        if not self.measure:
            return responses
        location, scale = (single(x)[rows] for x in self._lognormal(bound))
        values = jnp.exp(
            location + scale * jax.random.normal(for_measures, rows.shape, jnp.float32)
        )
        kept = (responses == self.responses) & self.can_measure[rows]
        return jnp.stack([single(responses), jnp.where(kept, values, jnp.nan)], axis=-1)

    def draw_responses(self, bound: Any, secret: Array) -> Array:
        rows = self.trials()[0]
        below, draws = single(jnp.cumsum(self.table(bound), 1)), fine_uniform(secret, rows.shape)
        passed = (draws > below[rows[0], k][None] for k in range(self.responses - 1))
        return jnp.asarray(sum(passed, jnp.ones(rows.shape, jnp.int32)))

    def seen(self, records: Array) -> Seen:
        chosen = one_hot(records[..., 0], self.responses)
        if not self.measure:
            return Seen(chosen)
        values = records[..., 1].T
        measured = chosen[-1] & ~jnp.isnan(values) & self.can_measure[:, None]
        logs = jnp.log(jnp.where(measured, values, 1))
        return Seen(chosen, logs, measured, -logs)

    def predicted(self, model: Model, seen: Seen) -> Predicted:
        bound = self._single(model)
        table = self.table_by_case(bound, seen) if self.responses > 1 else None
        if not self.measure:
            return Predicted(table)
        return Predicted(table, *(x[:, None] for x in self._lognormal(bound)))

    def table_by_case(self, bound: Any, seen: Seen) -> Array:
        return self.table(bound).T[..., None]

    def faults(self, records: Array) -> dict[str, Array]:
        found = super().faults(records)
        if self.measure:
            values = records[..., 1]
            found[f"a {self.measure} is not positive"] = ((values <= 0) | jnp.isinf(values)).any()
        return found

    def _lognormal(self, bound: Any) -> tuple[Array, Array]:
        if "scatter" in bound.varied():
            scale = jnp.stack([bound.at(row).scatter for row in self.rows()])
        else:
            scale = jnp.broadcast_to(bound.scatter, len(self.kinds))
        means = jnp.where(self.can_measure, self.mean_measure(bound), 1)
        return jnp.log(means) - scale**2 / 2, scale


def crossed(**factors: Any) -> list[tuple[Kind, dict[str, Any]]]:
    """Each combination's column values, and all its values. A sequence makes a column."""
    levels = {}
    for name, given in factors.items():
        many = isinstance(given, Iterable) and not isinstance(given, str)
        levels[name] = [np.asarray(x).item() for x in given] if many else [given], many
        if not levels[name][0] or len(set(levels[name][0])) < len(levels[name][0]):
            raise ValueError(
                f"{name} needs one or more different values, got {listed(levels[name][0])}"
            )
    whole_number(
        "the number of conditions", int(np.prod([len(x) for x, _ in levels.values()])), 1, MAX_KINDS
    )
    rows = [
        dict(zip(levels, own, strict=True)) for own in product(*(x for x, _ in levels.values()))
    ]
    return [(tuple((c, x) for c, x in row.items() if levels[c][1]), row) for row in rows]


def duration(name: str, value: Any, may_be_zero: bool = False) -> float:
    number = float(value) if isinstance(value, Real) else np.nan
    if not (isfinite(number) and (number > 0 or (may_be_zero and number == 0))):
        raise ValueError(f"{name} must be a number {'≥' if may_be_zero else '>'} 0, got {value!r}")
    return number


def cycled(times: int, cycle: float, last: float) -> tuple[float, ...]:
    """The ages of presentations that come once in each cycle."""
    return tuple(last + cycle * n for n in reversed(range(times)))


def _histories(probes: tuple[tuple[Probe, ...], ...], is_known: bool, is_spaced: bool) -> Histories:
    # JAX ties a NumPy constant to the precision it was first traced at; a view is new.
    found = _arrays(probes, is_known, is_spaced)
    return Histories._make(x.view() if isinstance(x, np.ndarray) else x for x in found)


@lru_cache(maxsize=256)
def _arrays(probes: tuple[tuple[Probe, ...], ...], is_known: bool, is_spaced: bool) -> Histories:
    return Histories.of([probe for own in probes for probe in own], is_known, is_spaced)
