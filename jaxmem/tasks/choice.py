"""Forced choice: pick the one studied item from among some lures."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from jaxmem.core import EvidenceModel, Items, Model, StudyList
from jaxmem.core.capabilities import ChoiceModel
from jaxmem.core.checks import listed, whole_number
from jaxmem.core.decision import FLOOR
from jaxmem.tasks.axes import Axes
from jaxmem.tasks.building import Builder
from jaxmem.tasks.cycles import ListTask, classes_of
from jaxmem.tasks.emulation import ChoiceEmulator, Emulator
from jaxmem.tasks.leads import Choices, splined

MAX_ALTERNATIVES = 16
# What probes share counts for more among more alternatives.
_FEW = 4


class ForcedChoice(ListTask):
    """Each trial offers one target among lures, and the one with most evidence is chosen.

    Targets and lures meet at random within their classes, and ties fall at random. There are no
    criteria or position biases. In tables, ``correct`` is 0 or 1; the pure functions number those
    responses 1 and 2.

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
        vectors = {name for name, spec in model.specs().items() if spec.support.vector}
        return super().ignores(model) | vectors

    def free_by_default(self, model: Model, vary: Mapping[str, str]) -> set[str]:
        # One rate pins down one parameter.
        usual, only = super().free_by_default(model, vary), getattr(model, "sensitivity", "")
        return usual & {only, "similarity"} if only else usual

    def rows_using(self, model: Model, name: str) -> list[int]:
        return list(range(len(self.rows())))

    def has_transform(self, model: EvidenceModel) -> bool:
        few = self.choices.alternatives <= _FEW
        return few and model.has_cdf(self.study) and model.has_independent_probes(self.study)

    def draw(self, bound: Any, key: Array) -> Array:
        if isinstance(bound, EvidenceModel):
            leads = self._evidence(bound, key)
            return self._flagged(bound, 1 + (leads > 0).astype(jnp.int32), leads)
        kinds, offered = self.choices.probes, self.choices.alternatives
        correct = [
            bound.at(row).draw_choices(own, offered, self.lists * kind.size).reshape(self.lists, -1)
            for row, kind, own in zip(
                self.rows(), kinds, jax.random.split(key, len(kinds)), strict=True
            )
        ]
        return 1 + jnp.concatenate(correct, axis=1).astype(jnp.int32)

    def table(self, bound: Any) -> Array:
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
        return splined(axes, self.memory, self.choices, builder)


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
