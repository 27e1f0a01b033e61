"""Forced choice: pick the one studied item from among some lures."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import product
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import ndtr, ndtri, roots_sh_legendre

from jaxmem.core import EvidenceModel, Items, Model, StudyList
from jaxmem.core.capabilities import ChoiceModel
from jaxmem.core.checks import listed, whole_number
from jaxmem.core.decision import FLOOR
from jaxmem.core.study import Probes, Trials
from jaxmem.ops.draws import fine_uniform, secrets
from jaxmem.ops.splines import fit_spline, spline_on_grid
from jaxmem.tasks.axes import Axes, Storage, nodes
from jaxmem.tasks.building import Arrays, Builder
from jaxmem.tasks.cycles import ListTask, classes_of
from jaxmem.tasks.emulation import GRIDS, ChoiceEmulator, Emulator

MAX_ALTERNATIVES = 16
# What probes share counts for more among more alternatives.
_FEW = 4
_POINTS = 2049
_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Choices(Trials):
    """For each kind of trial: the target's class, the lures' class, and how many a list has."""

    study: StudyList
    comparisons: tuple[tuple[int, int, int], ...]
    alternatives: int

    @property
    def probes(self) -> tuple[Probes, ...]:
        return tuple(Probes(target, True, size) for target, _, size in self.comparisons)

    def evidence(self, model: EvidenceModel, key: Array) -> Array:
        """The target's lead over its best lure."""
        key, for_ties = jax.random.split(key)
        x = model.evidence(key, self.study).clip(-1e20, 1e20)
        # Ties must fall at random, not as float32 rounds them.
        x += fine_uniform(secrets(for_ties, 1)[0], x.shape) * (3e-5 * abs(x) + 1e-20)
        left, leads = dict(zip(self._rows(), self.study.split(x), strict=True)), []
        for target, lure, size in self.comparisons:
            targets, left[target, True] = jnp.split(left[target, True], [size])
            lures, left[lure, False] = jnp.split(
                left[lure, False], [size * (self.alternatives - 1)]
            )
            leads.append(targets - lures.reshape(-1, size).max(0))
        return jnp.concatenate(leads)

    def correct(self, model: EvidenceModel) -> Array:
        """``∫ F_lure^(m − 1) dF_target``, with the ties inside each step of the grid split."""
        rows, (scale, low, high) = self._rows(), model.evidence_range(self.study)
        x = scale * np.sinh(np.linspace(np.arcsinh(low / scale), np.arcsinh(high / scale), _POINTS))
        cdf = model.evidence_cdf(jnp.asarray(np.tile(x, (len(rows), 1))), self.study)
        cdf = jnp.pad(cdf, ((0, 0), (1, 1)), constant_values=(0, 1))
        places, weights = (x[:, None] for x in roots_sh_legendre(-(-self.alternatives // 2)))
        rates = []
        for target, lure, _ in self.comparisons:
            above, below = cdf[rows.index((target, True))], cdf[None, rows.index((lure, False))]
            beaten = (below[:, :-1] + places * jnp.diff(below)) ** (self.alternatives - 1)
            rates.append((jnp.diff(above) * (weights * beaten).sum(0)).sum())
        return jnp.stack(rates)

    def _rows(self) -> list[tuple[int, bool]]:
        return [kind[:2] for kind in self.study.probes]


class ForcedChoice(ListTask):
    """Each trial offers one target among lures, and the one with most evidence is chosen.

    Ties fall at random, and there are no criteria or position biases. In tables, ``correct`` is 0
    or 1; the pure functions number those responses 1 and 2.

    Parameters
    ----------
    list_length, lists, classes, column
        As in `Recognition`. The lures follow from the trials, whatever `Items` says.
    alternatives
        The items offered on each trial, the target included.
    comparisons
        ``(target's label, lures' label)`` for each kind of trial. A class's targets are shared
        evenly between its comparisons, and the lures' labels go in ``lure_<column>``. By default
        a target meets lures of its own class.
    targets, repetitions, seconds, frequency, categories, vectors
        As in `Items`, for a list with one class of items.

    Examples
    --------
    >>> words = {kind: Items(16, frequency=kind) for kind in ("high", "low")}
    >>> ForcedChoice(classes=words, column="frequency", comparisons=[("low", "high")]).rows()
    [{'frequency': 'low', 'lure_frequency': 'high'}]
    """

    response_column: ClassVar[str] = "correct"
    first_response: ClassVar[int] = 0
    emulator_kind: ClassVar[type[Emulator]] = ChoiceEmulator
    ratings: ClassVar[int] = 2

    choices: Choices = eqx.field(static=True)
    crossed: bool = eqx.field(static=True)

    def __init__(
        self,
        list_length: int | None = None,
        alternatives: int = 2,
        lists: int = 1,
        *,
        classes: Mapping[Any, Items] | None = None,
        column: str | tuple[str, ...] = "item_class",
        comparisons: Iterable[tuple[Any, Any]] | None = None,
        **items: Any,
    ) -> None:
        if "lures" in items:
            raise TypeError("the lures follow from targets and alternatives; leave lures out")
        found, self.columns, self.labels = classes_of(Items, list_length, classes, column, items)
        alternatives = whole_number("alternatives", alternatives, 2, MAX_ALTERNATIVES)
        kinds = _compared(found, list(classes or ()), comparisons)
        self.study = StudyList(
            tuple(
                replace(
                    own,
                    targets=sum(size for target, _, size in kinds if target == index),
                    lures=sum(size for _, lure, size in kinds if lure == index)
                    * (alternatives - 1),
                )
                for index, own in enumerate(found)
            )
        )
        self.choices = Choices(self.study, kinds, alternatives)
        self.crossed, self.lists = comparisons is not None, lists

    def __repr__(self) -> str:
        return self._described(list_length=self.list_length, alternatives=self.choices.alternatives)

    @property
    def responses(self) -> int:
        return 2

    @property
    def scored(self) -> Choices:
        return self.choices

    def rows(self) -> list[dict[str, Hashable]]:
        names = [*self.columns, *(f"lure_{column}" for column in self.columns if self.crossed)]
        return [
            dict(zip(names, self.labels[target] + self.labels[lure], strict=False))
            for target, lure, _ in self.choices.comparisons
        ]

    def accepts(self, model: Model) -> bool:
        if isinstance(model, EvidenceModel):
            return model.can_store(self.study)
        return isinstance(model, ChoiceModel)

    def ignores(self, model: Model) -> set[str]:
        return {name for name, spec in model.specs().items() if spec.support.vector}

    def free_by_default(self, model: Model, vary: Mapping[str, str]) -> set[str]:
        # One rate pins down one parameter.
        usual, only = super().free_by_default(model, vary), getattr(model, "sensitivity", "")
        return usual & {only, "similarity"} if only else usual

    def rows_using(self, model: Model, name: str) -> list[int]:
        return list(range(len(self.rows())))

    def has_transform(self, model: EvidenceModel) -> bool:
        few = self.choices.alternatives <= _FEW
        return few and model.has_cdf(self.study) and model.has_independent_probes(self.study)

    def simulate(self, model: Model, key: Array) -> Array:
        bound: Any = self._single(model)
        if isinstance(bound, EvidenceModel):
            return 1 + (self._evidence(bound, key) > 0).astype(jnp.int32)
        kinds, offered = self.choices.probes, self.choices.alternatives
        correct = [
            bound.at(row).draw_choices(own, offered, self.lists * kind.size).reshape(self.lists, -1)
            for row, kind, own in zip(
                self.rows(), kinds, jax.random.split(key, len(kinds)), strict=True
            )
        ]
        return 1 + jnp.concatenate(correct, axis=1).astype(jnp.int32)

    def probabilities(self, model: Model) -> Array:
        bound: Any = self._single(model)
        if isinstance(bound, EvidenceModel):
            return self._by_evidence(bound)
        offered = self.choices.alternatives
        return _both(jnp.stack([bound.at(row).choice_probability(offered) for row in self.rows()]))

    def evidence_probabilities(self, model: EvidenceModel, source: Any) -> Array:
        if source is None:
            return _both(self.choices.correct(self.memory(model)))
        return _both(source.correct(model))

    def tabulated(self, model: EvidenceModel, free: Collection[str], builder: Builder) -> Any:
        axes = Axes.of(model, free)
        if len(axes.specs) > 2 or any(spec.tabulated is None for spec in axes.specs):
            return None
        return _splined(axes, self.memory, self.choices, builder)


def _compared(
    classes: tuple[Items, ...], labels: list, comparisons: Iterable[tuple[Any, Any]] | None
) -> tuple[tuple[int, int, int], ...]:
    if comparisons is None:
        return tuple((n, n, items.targets) for n, items in enumerate(classes) if items.targets)
    given = [tuple(pair) for pair in comparisons]
    for pair in given:
        if len(pair) != 2 or not all(label in labels for label in pair) or given.count(pair) > 1:
            raise ValueError(
                f"each comparison must be a different pair of the labels {listed(labels)}, "
                f"got {pair!r}"
            )
    pairs = [(labels.index(target), labels.index(lure)) for target, lure in given]
    uses = Counter(target for target, _ in pairs)
    for target, times in uses.items():
        if not classes[target].targets or classes[target].targets % times:
            raise ValueError(
                f"the {classes[target].targets} targets of {labels[target]!r} cannot be shared "
                f"evenly between {times} comparisons"
            )
    return tuple((target, lure, classes[target].targets // uses[target]) for target, lure in pairs)


def _both(correct: Array) -> Array:
    correct = jnp.clip(correct, FLOOR, 1 - max(FLOOR, float(jnp.finfo(correct.dtype).eps)))
    return jnp.stack([1 - correct, correct], axis=1)


@lru_cache(maxsize=64)
def _splined(axes: Axes, storage: Storage, choices: Choices, builder: Builder) -> Emulator | None:
    """A spline through the transform's rates, unless it misses them."""
    count = len(axes.specs)
    size, terms = GRIDS[count][0], GRIDS[count][1] + 2 * count

    def build() -> Arrays:
        grid = list(product(*(nodes(spec, size, gentle=True) for spec in axes.specs)))
        jobs = np.split(np.array(grid), 7 if count == 1 else size)
        parts = builder.map("Tabulating", partial(_rates, axes, storage, choices), jobs)
        rates = np.concatenate(parts).reshape(*[size] * count, -1)
        coefficients = fit_spline(ndtri(rates.clip(1e-6, 1 - 1e-6)), count, terms)
        error = np.abs(ndtr(spline_on_grid(coefficients, count, size)) - rates).max()
        return {"coefficients": coefficients} if error < _TOLERANCE else {}

    kept = builder.stored(axes.held.thawed(), ("spline", axes.names, storage, choices), build)
    return ChoiceEmulator(choices, storage, axes, 0, kept["coefficients"]) if kept else None


@jax.jit(static_argnums=(0, 1, 2))
def _rates(axes: Axes, storage: Storage, choices: Choices, points: Array) -> Array:
    return jax.lax.map(lambda point: choices.correct(storage(axes.at(point))), points)
